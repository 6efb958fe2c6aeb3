package dev.muster.stories;

import static dev.muster.api.v1.Availability.AVAILABILITY_DRAIN;
import static dev.muster.api.v1.Availability.AVAILABILITY_PAUSE;
import static dev.muster.api.v1.Outcome.OUTCOME_CANARY;
import static dev.muster.api.v1.RestartCondition.RESTART_CONDITION_NONE;
import static dev.muster.api.v1.RunState.RUN_STATE_FAILED;
import static dev.muster.api.v1.RunState.RUN_STATE_RUNNING;
import static dev.muster.protocol.v1.Serving.SERVING_NO;
import static dev.muster.protocol.v1.Serving.SERVING_YES;
import static dev.muster.stories.ModelCluster.done;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.ExecStart;
import dev.muster.api.v1.Run;
import dev.muster.api.v1.ScaleServiceRequest;
import dev.muster.model.access.CallerScope;
import dev.muster.model.assignment.NodeAssignments;
import dev.muster.model.command.HandoverChanges;
import dev.muster.model.command.StopAndStart;
import dev.muster.model.query.ClusterQueries;
import dev.muster.model.restore.RestoreReconciler;
import dev.muster.model.run.OneOffRuns;
import dev.muster.model.run.RunHistory;
import dev.muster.model.status.ServiceStatus;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.protocol.v1.Endpoint;
import dev.muster.protocol.v1.NodeInventory;
import dev.muster.protocol.v1.Template;
import dev.muster.rules.ObjectNames;
import dev.muster.trust.CertificateRole;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** One-off commands beside a service's replicas. */
class OneOffStoriesTest {
  private static final Duration MOMENT = Duration.ofSeconds(5);
  private static final String WEB =
      """
      services:
        web:
          image: app:%s
          environment: {A: a, B: b}
          healthcheck: {test: check}
          ports: ["80:80", {target: 81, published: 81, mode: host}]
          deploy: {placement: {max_replicas_per_node: 1}}
      """;
  private static final String DB =
      """
      services:
        db: {image: "app:v1", volumes: ["data:/data"]}
      volumes: {data: {}}
      """;

  private final ModelCluster cluster = new ModelCluster(1, 1);

  @Test
  void aCommandHasTheServicesSettingsButNeitherItsTrafficNorItsSlot() {
    done(cluster.await(cluster.deploy("shop", WEB.formatted("v1"))));

    String id = run(command("shop_web", "sh").putEnvironment("B", "mine"));

    Template template = container(id).orElseThrow().template;
    assertThat(template.getTask().getEnvironmentMap()).isEqualTo(Map.of("A", "a", "B", "mine"));
    assertThat(template.getTask().getCommand().getValuesList()).containsExactly("sh");
    assertThat(template.getTask().getHealthCheck().getTestList()).containsExactly("NONE");
    assertThat(template.getRestartPolicy().getCondition()).isEqualTo(RESTART_CONDITION_NONE);
    assertThat(template.getHostPortsList()).isEmpty();
    assertThat(template.getRoutesList()).isEmpty();
    assertThat(cluster.nodes.get(0).assignments.getDirectory(0).getEndpointsList())
        .extracting(endpoint -> endpoint.getTaskId().equals(id), Endpoint::getServing)
        .containsExactlyInAnyOrder(tuple(true, SERVING_NO), tuple(false, SERVING_YES));
    assertThat(status("shop_web").replicas().running()).isEqualTo(1);
  }

  @Test
  void aDeployLeavesItAloneAndARemovalDoesNot() {
    done(cluster.await(cluster.deploy("shop", WEB.formatted("v1"))));
    String id = run(command("shop_web", "sh"));

    done(cluster.await(cluster.deploy("shop", WEB.formatted("v2"))));
    assertThat(container(id).orElseThrow().template.getTask().getImage()).isEqualTo("app:v1");

    done(cluster.await(cluster.change(changes -> changes.removeStack("shop"))));
    cluster.pass(MOMENT);
    ModelInvariants.nothingLeft(cluster);
  }

  @Test
  void aWriterThatHasNoNodeIsNotSaidToWrite() {
    cluster.deploy(
        "shop",
        "{services: {db: {image: app, volumes: ['data:/data'], deploy: {placement: {constraints: [node.hostname==none]}}}}, volumes: {data: {}}}");
    cluster.pass(MOMENT);

    assertThatThrownBy(() -> run(command("shop_db", "sh")))
        .hasMessageContaining("waits for a node");
  }

  @Test
  void itWritesDataOnlyWhileNoOtherTaskDoes() {
    cluster.join(facts -> {});
    done(cluster.await(cluster.deploy("shop", DB)));
    String home = cluster.nodeOf("shop_db").id;

    assertThatThrownBy(() -> run(command("shop_db", "sh"))).hasMessageContaining("one writer");
    String reader = run(command("shop_db", "sh").setReadOnly(true));
    assertThat(container(reader).orElseThrow().template.getTask().getMounts(0).getReadOnly())
        .isTrue();

    done(cluster.await(scale(0)));
    String first = run(command("shop_db", "sh"));
    String second = run(command("shop_db", "sh"));
    assertThat(container(second)).isEmpty();
    container(first).orElseThrow().complete(cluster.now);
    cluster.pass(MOMENT);
    ChangeResponse back = scale(1);
    cluster.pass(MOMENT);
    assertThat(cluster.view.replicasOf("shop_db"))
        .filteredOn(TaskView::wanted)
        .extracting(task -> task.record().getAwaitedTask())
        .containsExactly(second);

    container(second).orElseThrow().complete(cluster.now);
    done(cluster.await(back));
    assertThat(cluster.places("shop_db")).containsExactly(home, home);
  }

  @Test
  void itIsStoppedOnceItsClientHasGone() {
    done(cluster.await(cluster.deploy("shop", WEB.formatted("v1"))));
    String kept = run(command("shop_web", "sh"));
    String left = run(command("shop_web", "sh"));

    cluster.edit(proposal -> OneOffRuns.stopAbandoned(proposal, Set.of(kept)));
    cluster.pass(MOMENT);

    assertThat(container(left)).isEmpty();
    assertThat(history())
        .extracting(Run::getState, Run::getReason)
        .containsExactly(
            tuple(RUN_STATE_RUNNING, ""), tuple(RUN_STATE_FAILED, "its client has gone"));
  }

  @Test
  void aDrainStopsItAndNothingStartsItAgain() {
    done(cluster.await(cluster.deploy("shop", WEB.formatted("v1"))));
    String id = run(command("shop_web", "sh"));
    cluster.join(facts -> {});

    done(cluster.await(cluster.setAvailability(cluster.nodes.get(0), AVAILABILITY_DRAIN)));

    assertThat(container(id)).isEmpty();
    assertThat(history()).extracting(Run::getReason).containsExactly("node node1 was drained");
  }

  @Test
  void failedCommandsAreBoundedHistoryAndNoProblemOfTheService() {
    done(cluster.await(cluster.deploy("shop", WEB.formatted("v1"))));

    for (int count = 0; count < 12; count++) run(command("shop_web", "exit", "1"));

    assertThat(history()).hasSize(10).allMatch(run -> run.getState() == RUN_STATE_FAILED);
    assertThat(status("shop_web").problems()).isEmpty();
    assertThat(status("shop_web").summary()).isEmpty();
  }

  @Test
  void anAgentOfTheLastReleaseGetsNone() {
    cluster.join(facts -> facts.setProtocol(1));
    cluster.setAvailability(cluster.nodes.get(0), AVAILABILITY_PAUSE);
    cluster.deploy("shop", "services: {web: {image: 'app:v1', network_mode: host}}");

    run(command("shop_web", "sh"));

    assertThat(history().get(0).getReason()).contains("its agent must be upgraded");
  }

  @Test
  void aReadOnlyCallerIsNotShownItsLastOutput() {
    done(cluster.await(cluster.deploy("shop", WEB.formatted("v1"))));
    String id = run(command("shop_web", "exit", "1"));
    var viewer = new CallerScope(cluster.view, CertificateRole.READ_ONLY, "viewer");

    assertThatThrownBy(() -> new ClusterQueries(viewer).problems(id, cluster.now))
        .hasMessageContaining("may not read");
  }

  @Test
  void aStoppedDatabaseTakesARestoreAndItsStartWaitsForThat() {
    cluster.join(facts -> {});
    done(cluster.await(cluster.deploy("shop", DB)));
    List<String> home = cluster.places("shop_db");
    run(command("shop_db", "sh").setReadOnly(true));
    done(cluster.await(cluster.commit(proposal -> StopAndStart.stop(proposal, shop()))));
    assertThat(cluster.containers()).isEmpty();

    String restore = run(command("shop_db", "restore"));
    assertThat(cluster.places("shop_db")).isEqualTo(home);
    assertThat(status("shop_db").summary())
        .startsWith("stopped (replicas: 1), but a one-off command");
    done(cluster.await(cluster.commit(proposal -> StopAndStart.stop(proposal, shop()))));
    ChangeResponse start = cluster.commit(proposal -> StopAndStart.start(proposal, shop()));
    cluster.pass(MOMENT.multipliedBy(6));
    assertThat(cluster.containers()).containsExactly(container(restore).orElseThrow());

    container(restore).orElseThrow().complete(cluster.now);
    done(cluster.await(start));
    assertThat(cluster.places("shop_db")).isEqualTo(home);
    assertThat(status("shop_db").replicas().running()).isEqualTo(1);
  }

  @Test
  void duringACanaryItHasTheNewRevisionAndIsNoCanary() {
    String file =
        "services: {web: {image: 'app:%s', deploy: {replicas: 3, labels: {muster.canary: 1}}}}";
    done(cluster.await(cluster.deploy("shop", file.formatted("v1"))));
    assertThat(cluster.await(cluster.deploy("shop", file.formatted("v2"))).getOutcome())
        .isEqualTo(OUTCOME_CANARY);

    String id = run(command("shop_web", "sh"));

    assertThat(container(id).orElseThrow().template.getTask().getImage()).isEqualTo("app:v2");
    assertThat(status("shop_web").summary())
        .isEqualTo("canary waits: revision 2 on 1, revision 1 on 2");
  }

  @Test
  void afterARestoreTheNextWriterWaitsForACommandThatTheBackupLacks() {
    done(cluster.await(cluster.deploy("shop", DB)));
    done(cluster.await(scale(0)));
    String id = run(command("shop_db", "sh"));
    ModelNode node = cluster.nodes.get(0);
    var inventory =
        NodeInventory.newBuilder()
            .setAssignments(
                node.assignments.toBuilder().setPosition(NodeAssignments.position(cluster.view)))
            .build();
    cluster.edit(proposal -> proposal.delete(RecordKind.TASK, id));
    node.hung = true;

    cluster.edit(proposal -> RestoreReconciler.reconcile(proposal, node.id, inventory));
    ChangeResponse back = scale(1);
    cluster.pass(MOMENT);

    assertThat(cluster.view.replicasOf("shop_db"))
        .filteredOn(TaskView::wanted)
        .extracting(task -> task.record().getAwaitedTask())
        .containsExactly(id);
    node.hung = false;
    done(cluster.await(back, () -> ModelInvariants.always(cluster)));
  }

  @Test
  void aServiceThatIsBeingImportedRefusesIt() {
    cluster.deploy("shop", DB);
    cluster.edit(proposal -> HandoverChanges.begin(proposal, "shop_db", "source"));

    assertThatThrownBy(() -> run(command("shop_db", "sh"))).hasMessageContaining("being imported");
  }

  private List<ServiceView> shop() {
    return cluster.view.liveServices().toList();
  }

  private static ExecStart.Builder command(String service, String... words) {
    return ExecStart.newBuilder().setTarget(service).addAllCommand(List.of(words));
  }

  @CanIgnoreReturnValue
  private String run(ExecStart.Builder start) {
    String id = ObjectNames.newId(cluster.random);
    cluster.edit(
        proposal ->
            OneOffRuns.create(proposal, CallerScope.unlimited(cluster.view), id, start.build()));
    cluster.pass(MOMENT);
    return id;
  }

  private ChangeResponse scale(int replicas) {
    var request = ScaleServiceRequest.newBuilder().setService("shop_db").setReplicas(replicas);
    return cluster.change(changes -> changes.scale(request.build()));
  }

  private Optional<ModelTask> container(String id) {
    return cluster.containers().stream()
        .filter(task -> task.assignment.getId().equals(id))
        .findAny();
  }

  private ServiceStatus status(String service) {
    return ServiceStatus.of(cluster.view, cluster.view.service(service).orElseThrow());
  }

  private List<Run> history() {
    return RunHistory.list(CallerScope.unlimited(cluster.view), "").getRunsList();
  }
}
