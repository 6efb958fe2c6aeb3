package dev.muster.stories;

import static dev.muster.api.v1.Cause.CAUSE_STOPPED;
import static dev.muster.api.v1.ChangeKind.CHANGE_KIND_STARTED;
import static dev.muster.api.v1.Outcome.OUTCOME_UNKNOWN;
import static dev.muster.api.v1.TaskState.TASK_STATE_RUNNING;
import static dev.muster.stories.ModelCluster.done;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.Port;
import dev.muster.api.v1.RollbackServiceRequest;
import dev.muster.api.v1.Service;
import dev.muster.api.v1.ServiceChange;
import dev.muster.model.access.CallerScope;
import dev.muster.model.change.Revisions;
import dev.muster.model.command.StackRollback;
import dev.muster.model.command.StopAndStart;
import dev.muster.model.query.ClusterQueries;
import dev.muster.model.query.QueryTarget;
import dev.muster.model.view.ServiceView;
import dev.muster.store.v1.RevisionRecord;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Stopping a stack or a service, and starting it again. */
class StopStoriesTest {
  private static final String WEB = "shop_web";
  private static final String DB = "shop_db";
  private static final String SHOP =
      """
      services:
        db: {image: 'app:v1', volumes: ['data:/data']}
        migrate:
          image: app:v1
          command: exit 0
          deploy: {mode: replicated-job}
          depends_on: {db: {condition: service_healthy}}
        web:
          image: app:%s
          ports: ['80']
          deploy: {replicas: 2}
          depends_on: {migrate: {condition: service_completed_successfully}}
        agent: {image: 'app:v1', deploy: {mode: global}, depends_on: {db: {condition: service_healthy}}}
      volumes: {data: {}}
      """;

  private final ModelCluster cluster = new ModelCluster(1, 3);

  StopStoriesTest() {
    done(cluster.await(deploy("v1")));
  }

  @Test
  void aStackStopsAndStartsInOrderAndKeepsItsCountsPortsAndData() {
    List<String> data = cluster.places(DB);
    List<Port> ports = shown(WEB).getPortsList();

    done(cluster.await(stop("shop"), this::nothingRunsWithoutTheDatabase));
    cluster.pass(Duration.ofMinutes(2));
    assertThat(cluster.containers()).isEmpty();
    assertThat(shown(WEB).getReason()).isEqualTo("stopped (replicas: 2)");
    assertThat(new ClusterQueries(cluster.view).problems("shop", cluster.now).getProblemsList())
        .extracting(found -> found.getProblem().getCause())
        .containsOnly(CAUSE_STOPPED);
    long index = cluster.view.index();
    done(cluster.await(stop("shop")));
    assertThat(cluster.view.index()).isEqualTo(index);
    cluster.join(facts -> {});

    done(cluster.await(start("shop"), this::nothingRunsWithoutTheDatabase));
    assertThat(cluster.places(DB)).isEqualTo(data);
    assertThat(cluster.places(WEB)).hasSize(2);
    assertThat(cluster.places("shop_agent")).hasSize(4);
    assertThat(shown(WEB).getPortsList()).isEqualTo(ports);
    assertThat(shown("shop_migrate").getAttempts()).isEqualTo(1);
  }

  @Test
  void oneServiceStopsAloneAndStartsWithWhatItNeeds() {
    ChangeResponse stop = stop(DB);
    done(cluster.await(stop));
    assertThat(stop.getWarningsList())
        .contains("shop_agent depends on shop_db, and is not stopped");
    assertThat(cluster.places(WEB)).hasSize(2);
    done(cluster.await(stop("shop")));

    done(cluster.await(start(WEB), this::nothingRunsWithoutTheDatabase));

    assertThat(cluster.places(WEB)).hasSize(2);
    assertThat(cluster.places("shop_agent")).isEmpty();
  }

  @Test
  void onlyADeployStartsItBesides() {
    done(cluster.await(deploy("v2")));
    done(cluster.await(stop("shop")));

    ChangeResponse rollback = rollBack();
    done(cluster.await(rollback));
    assertThat(rollback.getWarningsList())
        .anyMatch(warning -> warning.contains("shop_web is stopped"));
    assertThatThrownBy(() -> cluster.change(changes -> changes.restart(WEB)))
        .hasMessageContaining("is stopped");
    assertThat(cluster.containers()).isEmpty();

    ChangeResponse deploy = deploy("v1");
    assertThat(deploy.getChangesList())
        .extracting(ServiceChange::getKind)
        .containsOnly(CHANGE_KIND_STARTED);
    done(cluster.await(deploy, this::nothingRunsWithoutTheDatabase));
    assertThat(cluster.places(WEB)).hasSize(2);
  }

  @Test
  void aDeployThatOnlyStartsIsNoStepForARollback() {
    done(cluster.await(deploy("v2")));
    done(cluster.await(stop("shop")));
    done(cluster.await(deploy("v2")));

    done(
        cluster.await(
            cluster.commit(
                proposal -> new StackRollback(proposal, "shop").decide(cluster.context))));

    assertThat(shown(WEB).getRunningImagesList()).containsExactly("app:v1");
  }

  @Test
  void aRollbackSkipsWhatWasOnlyStoredWhileStopped() {
    done(cluster.await(stop("shop")));
    for (String image : List.of("app:v2", "app:v3")) {
      cluster.edit(
          proposal -> {
            ServiceView web = proposal.service(WEB);
            RevisionRecord.Builder draft = web.current().toBuilder();
            draft.getSpecBuilder().getTemplateBuilder().setImage(image);
            Revisions.append(proposal, web.record(), draft);
          });
    }

    rollBack();

    assertThat(shown(WEB).getSpec().getTemplate().getImage()).isEqualTo("app:v1");
  }

  @Test
  void aRollbackBringsAServiceBackStoppedIfItsStackIs() {
    var pruning =
        ModelCluster.request("shop", "services: {other: {image: 'app:v1'}}").setPrune(true);
    done(cluster.await(cluster.deploy(pruning.build(), Map.of())));
    done(cluster.await(stop("shop")));

    done(
        cluster.await(
            cluster.commit(
                proposal -> new StackRollback(proposal, "shop").decide(cluster.context))));

    assertThat(shown(WEB).getStopped()).isTrue();
    assertThat(cluster.containers()).isEmpty();
  }

  @Test
  void aWaitNeverTakesTheOppositeStateForDone() {
    ChangeResponse deploy = deploy("v2");
    ChangeResponse stop = stop("shop");
    assertThat(cluster.await(deploy).getMessage()).contains("it has been stopped");
    start("shop");
    assertThat(cluster.await(stop).getMessage()).contains("it has been started again");
  }

  @Test
  void aSilentNodeHoldsNothingUpAndLeavesTheOutcomeUnknown() {
    cluster.cutOff(
        cluster.nodes.stream()
            .filter(node -> node != cluster.nodeOf(DB))
            .findFirst()
            .orElseThrow());

    assertThat(cluster.await(stop("shop")).getOutcome()).isEqualTo(OUTCOME_UNKNOWN);
    assertThat(cluster.places(DB)).isEmpty();
  }

  @Test
  void aStartDoesNotSpreadAFailedUpdate() {
    cluster.await(deploy("crash"));
    done(cluster.await(stop("shop")));

    assertThatThrownBy(() -> start("shop"))
        .hasMessageContaining("the last update of shop_web is paused");
    assertThatThrownBy(() -> deploy("crash")).hasMessageContaining("shop_web is paused");

    rollBack();
    done(cluster.await(start("shop")));
    assertThat(shown(WEB).getRunningImagesList()).containsExactly("app:v1");
  }

  @Test
  void aCanaryStartsAsItWasStopped() {
    String file =
        "services: {web: {image: 'app:%s', deploy: {replicas: 3, labels: {muster.canary: 1}}}}";
    done(cluster.await(cluster.deploy("blog", file.formatted("v1"))));
    cluster.await(cluster.deploy("blog", file.formatted("v2")));
    done(cluster.await(stop("blog")));

    assertThat(cluster.await(start("blog")).getMessage())
        .contains("revision 2 on 1, revision 1 on 2");
  }

  private void nothingRunsWithoutTheDatabase() {
    ModelInvariants.always(cluster);
    if (cluster.containersOf(DB).stream()
        .noneMatch(task -> task.status.getState() == TASK_STATE_RUNNING))
      assertThat(cluster.containers()).isEqualTo(cluster.containersOf(DB));
  }

  private ChangeResponse deploy(String tag) {
    return cluster.deploy("shop", SHOP.formatted(tag));
  }

  private ChangeResponse rollBack() {
    var request = RollbackServiceRequest.newBuilder().setService(WEB).build();
    return cluster.change(changes -> changes.rollBack(request));
  }

  private ChangeResponse stop(String name) {
    return cluster.commit(proposal -> StopAndStart.stop(proposal, services(name)));
  }

  private ChangeResponse start(String name) {
    return cluster.commit(proposal -> StopAndStart.start(proposal, services(name)));
  }

  private List<ServiceView> services(String name) {
    return QueryTarget.liveServices(CallerScope.unlimited(cluster.view), name);
  }

  private Service shown(String service) {
    return new ClusterQueries(cluster.view).inspect(service).getService();
  }
}
