package dev.muster.stories;

import static dev.muster.api.v1.Outcome.OUTCOME_FAILED;
import static dev.muster.api.v1.Outcome.OUTCOME_TIMED_OUT;
import static dev.muster.stories.ModelCluster.done;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.Progress;
import dev.muster.api.v1.RollbackServiceRequest;
import dev.muster.api.v1.ScaleServiceRequest;
import dev.muster.api.v1.Service;
import dev.muster.api.v1.ServiceProblem;
import dev.muster.model.command.StackRollback;
import dev.muster.model.query.ClusterQueries;
import dev.muster.model.view.RecordKind;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** A release with a migration that goes wrong, and the ways back. */
class ReleaseStoriesTest {
  private static final String WEB = "shop_web";
  private static final String MIGRATE = "shop_migrate";
  private static final String SHOP =
      """
      services:
        migrate:
          image: app:v%1$d
          command: exit %2$d
          deploy:
            mode: replicated-job
            restart_policy: {condition: none}
            update_config: {failure_action: %3$s}
        web:
          image: app:v%1$d
          deploy: {replicas: 2}
          depends_on: {migrate: {condition: service_completed_successfully}}
      """;

  private final ModelCluster cluster = new ModelCluster(1, 1);

  @Test
  void rollingAFailedJobBackNeitherRunsItAgainNorReleasesItsDependant() {
    done(cluster.await(release(1, 0)));
    Progress end = cluster.await(release(2, 1), this::onlyVersion1Serves);
    assertThat(end.getOutcome()).isEqualTo(OUTCOME_FAILED);
    assertThat(end.getMessage()).contains("revision 2 was cancelled", "waiting for shop_migrate");

    done(cluster.await(rollBack(MIGRATE), this::onlyVersion1Serves));
    cluster.pass(Duration.ofMinutes(2));

    onlyVersion1Serves();
    assertThat(shown(MIGRATE).getAttempts()).isEqualTo(2);
    assertThat(shown(MIGRATE).getCompleted()).isEqualTo(1);
  }

  @Test
  void norDoesAnAutomaticRollback() {
    done(cluster.await(release(1, 0)));

    Progress end =
        cluster.await(
            cluster.deploy("shop", SHOP.formatted(2, 1, "rollback")), this::onlyVersion1Serves);
    cluster.pass(Duration.ofMinutes(2));

    assertThat(end.getMessage()).contains("shop_migrate: revision 2 failed", "rolled back");
    onlyVersion1Serves();
    assertThat(shown(MIGRATE).getAttempts()).isEqualTo(2);
  }

  @Test
  void norDoesRemovingOrRollingBackAJobThatHasNotFailedYet() {
    done(cluster.await(release(1, 0)));
    release(2, 0);
    done(cluster.await(rollBack(MIGRATE), this::onlyVersion1Serves));
    release(3, 0);
    done(
        cluster.await(
            cluster.change(changes -> changes.removeService(MIGRATE)), this::onlyVersion1Serves));
    cluster.pass(Duration.ofMinutes(1));

    onlyVersion1Serves();
    assertThat(shown(WEB).getReason()).isEqualTo("rolled back");
  }

  @Test
  void aServiceThatWasHeldBackCanStillBeScaledAndShipsWithTheNextDeploy() {
    done(cluster.await(release(1, 0)));
    cluster.await(release(2, 1));

    var scale = ScaleServiceRequest.newBuilder().setService(WEB).setReplicas(3).build();
    done(cluster.await(cluster.change(changes -> changes.scale(scale))));
    assertThat(images(WEB)).containsExactly("app:v1", "app:v1", "app:v1");

    done(cluster.await(release(2, 0)));
    assertThat(images(WEB)).containsExactly("app:v2", "app:v2");
  }

  @Test
  void aDependencyThatRecoversAfterTheDeployFailedStartsNothingUntilItIsDeployedAgain() {
    String file =
        """
        services:
          db: {image: 'app:v1', deploy: {placement: {constraints: [node.hostname==node2]}}}
          web: {image: 'app:v1', depends_on: [db]}
        """;
    assertThat(cluster.await(cluster.deploy("shop", file)).getOutcome()).isEqualTo(OUTCOME_FAILED);

    cluster.join(facts -> {});
    cluster.pass(Duration.ofMinutes(1));
    assertThat(images("shop_db")).hasSize(1);
    assertThat(images(WEB)).isEmpty();
    assertThat(why(WEB)).extracting(ServiceProblem::getSummary).contains("cancelled");

    done(cluster.await(cluster.deploy("shop", file)));
    assertThat(images(WEB)).hasSize(1);
  }

  @Test
  void theListShowsWhatRunsWhileAnUpdateWaits() {
    String file =
        "services: {db: {image: 'app:%s'}, web: {image: 'app:%s', depends_on: {db: {condition: service_healthy}}}}";
    done(cluster.await(cluster.deploy("shop", file.formatted("v1", "v1"))));

    cluster.deploy("shop", file.formatted("hang", "v2"));
    cluster.pass(Duration.ofSeconds(10));

    assertThat(shown(WEB).getRunningImagesList()).containsExactly("app:v1");
    assertThat(shown(WEB).getOutdated()).isEqualTo(1);
  }

  @Test
  void whyExplainsAWaitThatTimedOutWithoutAFailure() {
    ChangeResponse.Builder deploy =
        cluster.deploy("shop", "services: {web: {image: 'app:hang'}}").toBuilder();
    deploy.getWaitBuilder().getTimeoutBuilder().setSeconds(5);

    assertThat(cluster.await(deploy.build()).getOutcome()).isEqualTo(OUTCOME_TIMED_OUT);

    assertThat(why("shop"))
        .filteredOn(ServiceProblem::getCurrent)
        .extracting(found -> found.getProblem().getMessage())
        .containsExactly("starting its container");
  }

  @Test
  void rollingAStackBackUndoesUpdatesScalingAdditionsAndRemovals() {
    done(
        cluster.await(
            cluster.deploy(
                "shop",
                """
        services:
          web: {image: 'app:v1', ports: ['8001:80']}
          old: {image: 'app:v1', ports: ['8002:80'], networks: [back], configs: [site]}
          same: {image: 'app:v1'}
        networks: {back: {}}
        configs: {site: {content: hello}}
        """)));
    ModelTask untouched = cluster.containersOf("shop_same").get(0);
    String second =
        """
        services:
          web: {image: 'app:v2', ports: ['8002:80'], deploy: {replicas: 3}}
          new: {image: 'app:v2', ports: ['8001:80']}
          same: {image: 'app:v1'}
        """;
    done(
        cluster.await(
            cluster.deploy(ModelCluster.request("shop", second).setPrune(true).build(), Map.of())));
    cluster.pass(Duration.ofSeconds(10));
    assertThat(cluster.view.find(RecordKind.NETWORK, "shop_back")).isEmpty();

    done(cluster.await(rollBackStack(), () -> ModelInvariants.always(cluster)));

    assertThat(images(WEB)).containsExactly("app:v1");
    assertThat(images("shop_old")).containsExactly("app:v1");
    assertThat(cluster.view.all(RecordKind.CONTENT)).hasSize(1);
    assertThat(cluster.view.service("shop_new")).isEmpty();
    assertThat(cluster.containersOf("shop_same")).containsExactly(untouched);
    assertThatThrownBy(this::rollBackStack).hasMessageContaining("its last deploy created it");
    done(cluster.await(cluster.change(changes -> changes.removeStack("shop"))));
    cluster.pass(Duration.ofSeconds(10));
    ModelInvariants.nothingLeft(cluster);
  }

  @Test
  void rollingAStackBackPassesOverADeployThatFailed() {
    done(cluster.await(release(1, 0)));
    cluster.await(release(2, 1));
    done(cluster.await(release(3, 0)));

    done(cluster.await(rollBackStack()));

    onlyVersion1Serves();
    assertThat(shown(MIGRATE).getSpec().getTemplate().getImage()).isEqualTo("app:v1");
    assertThat(shown(MIGRATE).getAttempts()).isEqualTo(3);
  }

  @Test
  void anotherStacksOldRevisionKeepsNoNetworkAndItsRollbackNamesWhatIsMissing() {
    done(cluster.await(cluster.deploy("shop", "services: {web: {image: 'app:v1'}}")));
    String proxy =
        "services: {proxy: {image: 'app:v1', networks: [%s]}}\nnetworks: {shop_default: {external: true}}";
    done(cluster.await(cluster.deploy("edge", proxy.formatted("default, shop_default"))));
    done(cluster.await(cluster.deploy("edge", proxy.formatted("default"))));

    done(cluster.await(cluster.change(changes -> changes.removeStack("shop"))));

    assertThat(cluster.view.find(RecordKind.NETWORK, "shop_default")).isEmpty();
    assertThatThrownBy(() -> rollBack("edge_proxy"))
        .hasMessageContaining("network shop_default has been removed");
  }

  @Test
  void aStacksRollbackUndoesAFailedDeployThatWasTriedTwice() {
    String withWorker = SHOP + "  worker: {image: 'app:v%1$d'}\n";
    done(cluster.await(cluster.deploy("shop", withWorker.formatted(1, 0, "pause"))));
    for (int tries = 0; tries < 2; tries++)
      assertThat(
              cluster
                  .await(cluster.deploy("shop", withWorker.formatted(2, 1, "pause")))
                  .getOutcome())
          .isEqualTo(OUTCOME_FAILED);

    done(cluster.await(rollBackStack()));

    assertThat(images("shop_worker")).containsExactly("app:v1");
    onlyVersion1Serves();
  }

  @Test
  void aRollbackRunsAServerThatOnceExitedAndWasRestarted() {
    String server =
        "services: {web: {image: 'app:v%d', deploy: {restart_policy: {condition: on-failure}}}}";
    done(cluster.await(cluster.deploy("shop", server.formatted(1))));
    cluster.containersOf(WEB).get(0).complete(cluster.now);
    cluster.report(cluster.nodes.get(0));
    cluster.pass(Duration.ofSeconds(10));
    done(cluster.await(cluster.change(changes -> changes.restart(WEB))));
    done(cluster.await(cluster.deploy("shop", server.formatted(2))));

    done(cluster.await(rollBack(WEB)));

    assertThat(images(WEB)).containsExactly("app:v1");
  }

  private ChangeResponse release(int version, int exitCode) {
    return cluster.deploy("shop", SHOP.formatted(version, exitCode, "pause"));
  }

  private ChangeResponse rollBack(String service) {
    var request = RollbackServiceRequest.newBuilder().setService(service).build();
    return cluster.change(changes -> changes.rollBack(request));
  }

  private ChangeResponse rollBackStack() {
    return cluster.commit(proposal -> new StackRollback(proposal, "shop").decide(cluster.context));
  }

  private void onlyVersion1Serves() {
    assertThat(images(WEB)).containsExactly("app:v1", "app:v1");
  }

  private List<String> images(String service) {
    return cluster.containersOf(service).stream()
        .map(task -> task.template.getTask().getImage())
        .toList();
  }

  private Service shown(String service) {
    return new ClusterQueries(cluster.view).inspect(service).getService();
  }

  private List<ServiceProblem> why(String target) {
    return new ClusterQueries(cluster.view).problems(target, cluster.now).getProblemsList();
  }
}
