package dev.muster.stories;

import static dev.muster.api.v1.DeployOutcome.DEPLOY_OUTCOME_DONE;
import static dev.muster.api.v1.DeployOutcome.DEPLOY_OUTCOME_FAILED;
import static dev.muster.api.v1.DeployOutcome.DEPLOY_OUTCOME_RUNNING;
import static dev.muster.api.v1.DeployOutcome.DEPLOY_OUTCOME_SUPERSEDED;
import static dev.muster.api.v1.EventKind.EVENT_KIND_DEPLOY;
import static dev.muster.api.v1.Outcome.OUTCOME_FAILED;
import static dev.muster.stories.ModelCluster.done;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.Event;
import dev.muster.api.v1.ServiceDiff;
import dev.muster.api.v1.StackDeploy;
import dev.muster.model.access.CallerScope;
import dev.muster.model.change.Revisions;
import dev.muster.model.command.DeployHistoryRecorder;
import dev.muster.model.command.StackRollback;
import dev.muster.model.query.DeployQueries;
import dev.muster.model.status.DeployOutcomeRecorder;
import dev.muster.model.status.RolloutWaiter;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.store.v1.RevisionRecord;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** A stack's history: what it says of each deploy, and the way back to one. */
class HistoryStoriesTest {
  private static final String WEB = "services: {web: {image: 'app:%s'}}";

  private final ModelCluster cluster = new ModelCluster(1, 2);

  @Test
  void eachDeploySaysWhoChangedWhatAndHowItEnded() {
    done(cluster.await(deploy(WEB.formatted("v1"))));
    assertThat(deploy(WEB.formatted("v1")).getDeploy()).isZero();
    cluster.await(deploy(WEB.formatted("crash")));
    deploy(WEB.formatted("hang"));
    cluster.pass(Duration.ofSeconds(5));
    assertThat(history().get(2).getOutcome()).isEqualTo(DEPLOY_OUTCOME_RUNNING);
    assertThat(deploy(WEB.formatted("v2")).getDeploy()).isEqualTo(4);
    // No client waits, and another manager takes over.
    cluster.outcomes = new DeployOutcomeRecorder();
    cluster.pass(Duration.ofSeconds(30));
    done(cluster.await(deploy(WEB.formatted("v3"))));
    done(cluster.await(undo()));

    assertThat(history())
        .extracting(StackDeploy::getNumber, StackDeploy::getAction, StackDeploy::getOutcome)
        .containsExactly(
            tuple(1L, "deploy", DEPLOY_OUTCOME_DONE),
            tuple(2L, "deploy", DEPLOY_OUTCOME_FAILED),
            tuple(3L, "deploy", DEPLOY_OUTCOME_SUPERSEDED),
            tuple(4L, "deploy", DEPLOY_OUTCOME_DONE),
            tuple(5L, "deploy", DEPLOY_OUTCOME_DONE),
            tuple(6L, "rollback of 5", DEPLOY_OUTCOME_DONE));
    StackDeploy failed = history().get(1);
    assertThat(failed.getActor()).isEqualTo("ada");
    assertThat(failed.getChangesList()).containsExactly("shop_web: image: app:v1 -> app:crash");
    assertThat(failed.getMessage()).contains("exited with code 3");
    assertThat(cluster.ledger.events())
        .filteredOn(event -> event.getKind() == EVENT_KIND_DEPLOY)
        .extracting(Event::getAction)
        .startsWith("began", "done", "began", "failed");
  }

  @Test
  void aDeployThatItsClientSawFailIsFailedThoughTheNextFollowsAtOnce() {
    assertThat(cluster.await(deploy(WEB.formatted("missing"))).getOutcome())
        .isEqualTo(OUTCOME_FAILED);
    assertThat(history().get(0).getOutcome())
        .as("not recorded yet")
        .isEqualTo(DEPLOY_OUTCOME_RUNNING);

    done(cluster.await(deploy(WEB.formatted("v1"))));

    assertThat(history())
        .extracting(StackDeploy::getOutcome)
        .containsExactly(DEPLOY_OUTCOME_FAILED, DEPLOY_OUTCOME_DONE);
  }

  @Test
  void aClientsWaitHandsItsFailureToTheHistory() {
    var waiter =
        new RolloutWaiter(cluster.view, deploy(WEB.formatted("missing")).getWait(), cluster.now);
    while (waiter.poll(cluster.view, cluster.now).getOutcome() != OUTCOME_FAILED) cluster.tick();

    cluster.edit(DeployOutcomeRecorder.continuing(waiter)::decide);

    assertThat(history().get(0).getOutcome()).isEqualTo(DEPLOY_OUTCOME_FAILED);
  }

  @Test
  void aReturnBringsBackServicesReplicasNetworksAndContentsAndCanBeUndone() {
    String file =
        """
        services:
          web: {image: 'app:v%1$d', deploy: {replicas: %1$d}}
          old: {image: 'app:v%1$d', networks: [back%1$d], configs: [site]}
          same: {image: 'app:v1'}
        networks: {back%1$d: {}}
        configs: {site: {content: 'hello %1$d'}}
        """;
    done(cluster.await(deploy(file.formatted(1))));
    Map<String, String> contents =
        cluster.view.service("shop_old").orElseThrow().current().getContentsMap();
    ModelTask untouched = cluster.containersOf("shop_same").get(0);
    done(cluster.await(deploy(file.formatted(2))));
    done(
        cluster.await(
            deploy(
                "services: {web: {image: 'app:v3'}, same: {image: 'app:v1'}, new: {image: 'app:v3'}}")));
    cluster.pass(Duration.ofSeconds(10));
    assertThat(queries().diff(1, 2).getServicesList())
        .flatExtracting(ServiceDiff::getDetailsList)
        .contains("replicas: 1 -> 2", "config shop_site changed");
    assertThat(queries().diff(2, 0).getServicesList())
        .extracting(ServiceDiff::getService, ServiceDiff::hasFrom, ServiceDiff::hasTo)
        .containsExactly(
            tuple("shop_new", false, true),
            tuple("shop_old", true, false),
            tuple("shop_web", true, true));

    done(cluster.await(returnTo(1), () -> ModelInvariants.always(cluster)));

    assertThat(queries().diff(1, 0).getServicesList()).isEmpty();
    assertThat(images()).containsExactly("app:v1", "app:v1", "app:v1");
    assertThat(cluster.containersOf("shop_same")).containsExactly(untouched);
    assertThat(cluster.view.find(RecordKind.CONTENT, contents.get("config/shop_site"))).isPresent();
    assertThat(returnTo(1).getDeploy()).isZero();

    done(cluster.await(returnTo(2), () -> ModelInvariants.always(cluster)));
    assertThat(queries().diff(2, 0).getServicesList()).isEmpty();
    done(cluster.await(undo()));
    assertThat(queries().diff(1, 0).getServicesList()).isEmpty();

    done(cluster.await(cluster.change(changes -> changes.removeStack("shop"))));
    cluster.pass(Duration.ofSeconds(10));
    ModelInvariants.nothingLeft(cluster);
  }

  @Test
  void theHistoryIsBoundedAndARefusalSaysWhatIsGone() {
    for (int version = 1; version <= 35; version++)
      done(cluster.await(deploy(WEB.formatted("v" + version))));

    assertThat(history()).hasSize(30);
    assertThatThrownBy(() -> returnTo(5)).hasMessageContaining("its history goes from 6 to 35");
    assertThat(history().get(0).getObstacle())
        .isEqualTo("revision 6 of shop_web is no longer kept");
    assertThatThrownBy(() -> returnTo(6)).hasMessageContaining(history().get(0).getObstacle());
    assertThatThrownBy(() -> queries().diff(6, 0)).hasMessageContaining("no longer kept");
    done(cluster.await(returnTo(26)));
    assertThat(images()).containsExactly("app:v26");
  }

  @Test
  void aReturnNeverStartsWhatAFailedMigrationHeldBack() {
    String file =
        """
        services:
          migrate:
            image: app:v%1$d
            command: exit %2$d
            deploy: {mode: replicated-job, restart_policy: {condition: none}}
          web:
            image: app:v%1$d
            depends_on: {migrate: {condition: service_completed_successfully}}
        """;
    done(cluster.await(deploy(file.formatted(1, 0))));
    cluster.await(deploy(file.formatted(2, 1)));

    assertThatThrownBy(() -> returnTo(2))
        .hasMessageContaining("revision 2 of shop_web failed or never went live");
  }

  @Test
  void theCallsOfOneDockerConnectionAreOneDeploy() {
    done(cluster.await(deploy("services: {a: {image: 'app:v1'}, b: {image: 'app:v1'}}")));

    for (String name : List.of("shop_a", "shop_b")) {
      cluster.edit(
          proposal -> {
            ServiceView service = proposal.service(name);
            RevisionRecord.Builder draft = service.current().toBuilder();
            draft
                .getSpecBuilder()
                .getTemplateBuilder()
                .setImage(name.equals("shop_a") ? "app:v2" : "app:crash");
            Revisions.append(proposal, service.record(), draft);
            DeployHistoryRecorder.record(proposal, "connection", name);
          });
      cluster.pass(Duration.ofSeconds(20));
    }

    assertThat(history()).hasSize(2);
    assertThat(history().get(1).getChangesList()).hasSize(2);
    assertThat(history().get(1).getOutcome()).isEqualTo(DEPLOY_OUTCOME_FAILED);
  }

  private ChangeResponse deploy(String file) {
    return cluster.deploy(ModelCluster.request("shop", file).setPrune(true).build(), Map.of());
  }

  private ChangeResponse undo() {
    return cluster.commit(proposal -> new StackRollback(proposal, "shop").decide(cluster.context));
  }

  private ChangeResponse returnTo(long deploy) {
    return cluster.commit(
        proposal -> new StackRollback(proposal, "shop").returnTo(deploy, cluster.context));
  }

  private DeployQueries queries() {
    return new DeployQueries(CallerScope.unlimited(cluster.view), "shop");
  }

  private List<StackDeploy> history() {
    return queries().list(cluster.now).getDeploysList();
  }

  private List<String> images() {
    return cluster.containers().stream().map(task -> task.template.getTask().getImage()).toList();
  }
}
