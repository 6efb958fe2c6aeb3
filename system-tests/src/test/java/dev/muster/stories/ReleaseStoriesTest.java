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
import dev.muster.dockerapi.mapper.DockerServiceMapper;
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

  private final ModelCluster world = new ModelCluster(1, 1);

  @Test
  void rollingAFailedJobBackNeitherRunsItAgainNorReleasesItsDependant() {
    done(world.await(release(1, 0)));
    Progress end = world.await(release(2, 1), this::onlyVersion1Serves);
    assertThat(end.getOutcome()).isEqualTo(OUTCOME_FAILED);
    assertThat(end.getMessage()).contains("revision 2 was cancelled", "waiting for shop_migrate");

    done(world.await(rollBack(MIGRATE), this::onlyVersion1Serves));
    world.pass(Duration.ofMinutes(2));

    onlyVersion1Serves();
    assertThat(shown(MIGRATE).getAttempts()).isEqualTo(2);
    assertThat(shown(MIGRATE).getCompleted()).isEqualTo(1);
  }

  @Test
  void norDoesAnAutomaticRollback() {
    done(world.await(release(1, 0)));

    Progress end =
        world.await(
            world.deploy("shop", SHOP.formatted(2, 1, "rollback")), this::onlyVersion1Serves);
    world.pass(Duration.ofMinutes(2));

    assertThat(end.getMessage()).contains("shop_migrate: revision 2 failed", "rolled back");
    onlyVersion1Serves();
    assertThat(shown(MIGRATE).getAttempts()).isEqualTo(2);
  }

  @Test
  void norDoesRemovingOrRollingBackAJobThatHasNotFailedYet() {
    done(world.await(release(1, 0)));
    release(2, 0);
    done(world.await(rollBack(MIGRATE), this::onlyVersion1Serves));
    release(3, 0);
    done(
        world.await(
            world.change(changes -> changes.removeService(MIGRATE)), this::onlyVersion1Serves));
    world.pass(Duration.ofMinutes(1));

    onlyVersion1Serves();
    assertThat(shown(WEB).getReason()).isEqualTo("rolled back");
  }

  @Test
  void aServiceThatWasHeldBackCanStillBeScaledAndShipsWithTheNextDeploy() {
    done(world.await(release(1, 0)));
    world.await(release(2, 1));

    var scale = ScaleServiceRequest.newBuilder().setService(WEB).setReplicas(3).build();
    done(world.await(world.change(changes -> changes.scale(scale))));
    assertThat(images(WEB)).containsExactly("app:v1", "app:v1", "app:v1");

    done(world.await(release(2, 0)));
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
    assertThat(world.await(world.deploy("shop", file)).getOutcome()).isEqualTo(OUTCOME_FAILED);

    world.join(facts -> {});
    world.pass(Duration.ofMinutes(1));
    assertThat(images("shop_db")).hasSize(1);
    assertThat(images(WEB)).isEmpty();
    assertThat(why(WEB)).extracting(ServiceProblem::getSummary).contains("cancelled");

    done(world.await(world.deploy("shop", file)));
    assertThat(images(WEB)).hasSize(1);
  }

  @Test
  void theListShowsWhatRunsWhileAnUpdateWaits() {
    String file =
        "services: {db: {image: 'app:%s'}, web: {image: 'app:%s', depends_on: {db: {condition: service_healthy}}}}";
    done(world.await(world.deploy("shop", file.formatted("v1", "v1"))));

    world.deploy("shop", file.formatted("hang", "v2"));
    world.pass(Duration.ofSeconds(10));

    assertThat(shown(WEB).getRunningImagesList()).containsExactly("app:v1");
    assertThat(shown(WEB).getOutdated()).isEqualTo(1);
  }

  @Test
  void whyExplainsAWaitThatTimedOutWithoutAFailure() {
    ChangeResponse.Builder deploy =
        world.deploy("shop", "services: {web: {image: 'app:hang'}}").toBuilder();
    deploy.getWaitBuilder().getTimeoutBuilder().setSeconds(5);

    assertThat(world.await(deploy.build()).getOutcome()).isEqualTo(OUTCOME_TIMED_OUT);

    assertThat(why("shop"))
        .filteredOn(ServiceProblem::getCurrent)
        .extracting(found -> found.getProblem().getMessage())
        .containsExactly("starting its container");
  }

  @Test
  void aJobsIterationOnlyGrows() {
    done(world.await(release(1, 0)));
    done(world.await(release(2, 0)));
    long second = iteration();

    done(world.await(release(1, 0)));
    long third = iteration();
    done(world.await(rollBack(MIGRATE)));

    assertThat(third).isGreaterThan(second);
    assertThat(iteration()).isGreaterThan(third);
  }

  @Test
  void rollingAStackBackUndoesUpdatesScalingAdditionsAndRemovals() {
    done(
        world.await(
            world.deploy(
                "shop",
                """
        services:
          web: {image: 'app:v1', ports: ['8001:80']}
          old: {image: 'app:v1', ports: ['8002:80'], networks: [back], configs: [site]}
          same: {image: 'app:v1'}
        networks: {back: {}}
        configs: {site: {content: hello}}
        """)));
    ModelTask untouched = world.containersOf("shop_same").get(0);
    String second =
        """
        services:
          web: {image: 'app:v2', ports: ['8002:80'], deploy: {replicas: 3}}
          new: {image: 'app:v2', ports: ['8001:80']}
          same: {image: 'app:v1'}
        """;
    done(
        world.await(
            world.deploy(ModelCluster.request("shop", second).setPrune(true).build(), Map.of())));
    world.pass(Duration.ofSeconds(10));
    assertThat(world.view.find(RecordKind.NETWORK, "shop_back")).isEmpty();

    done(world.await(rollBackStack(), () -> ModelInvariants.always(world)));

    assertThat(images(WEB)).containsExactly("app:v1");
    assertThat(images("shop_old")).containsExactly("app:v1");
    assertThat(world.view.all(RecordKind.CONTENT)).hasSize(1);
    assertThat(world.view.service("shop_new")).isEmpty();
    assertThat(world.containersOf("shop_same")).containsExactly(untouched);
    assertThatThrownBy(this::rollBackStack).hasMessageContaining("its last deploy created it");
    done(world.await(world.change(changes -> changes.removeStack("shop"))));
    world.pass(Duration.ofSeconds(10));
    ModelInvariants.nothingLeft(world);
  }

  @Test
  void rollingAStackBackPassesOverADeployThatFailed() {
    done(world.await(release(1, 0)));
    world.await(release(2, 1));
    done(world.await(release(3, 0)));

    done(world.await(rollBackStack()));

    onlyVersion1Serves();
    assertThat(shown(MIGRATE).getSpec().getTemplate().getImage()).isEqualTo("app:v1");
    assertThat(shown(MIGRATE).getAttempts()).isEqualTo(3);
  }

  @Test
  void anotherStacksOldRevisionKeepsNoNetworkAndItsRollbackNamesWhatIsMissing() {
    done(world.await(world.deploy("shop", "services: {web: {image: 'app:v1'}}")));
    String proxy =
        "services: {proxy: {image: 'app:v1', networks: [%s]}}\nnetworks: {shop_default: {external: true}}";
    done(world.await(world.deploy("edge", proxy.formatted("default, shop_default"))));
    done(world.await(world.deploy("edge", proxy.formatted("default"))));

    done(world.await(world.change(changes -> changes.removeStack("shop"))));

    assertThat(world.view.find(RecordKind.NETWORK, "shop_default")).isEmpty();
    assertThatThrownBy(() -> rollBack("edge_proxy"))
        .hasMessageContaining("network shop_default has been removed");
  }

  @Test
  void aStacksRollbackUndoesAFailedDeployThatWasTriedTwice() {
    String withWorker = SHOP + "  worker: {image: 'app:v%1$d'}\n";
    done(world.await(world.deploy("shop", withWorker.formatted(1, 0, "pause"))));
    for (int tries = 0; tries < 2; tries++)
      assertThat(
              world.await(world.deploy("shop", withWorker.formatted(2, 1, "pause"))).getOutcome())
          .isEqualTo(OUTCOME_FAILED);

    done(world.await(rollBackStack()));

    assertThat(images("shop_worker")).containsExactly("app:v1");
    onlyVersion1Serves();
  }

  @Test
  void aRollbackRunsAServerThatOnceExitedAndWasRestarted() {
    String server =
        "services: {web: {image: 'app:v%d', deploy: {restart_policy: {condition: on-failure}}}}";
    done(world.await(world.deploy("shop", server.formatted(1))));
    world.containersOf(WEB).get(0).complete(world.now);
    world.report(world.nodes.get(0));
    world.pass(Duration.ofSeconds(10));
    done(world.await(world.change(changes -> changes.restart(WEB))));
    done(world.await(world.deploy("shop", server.formatted(2))));

    done(world.await(rollBack(WEB)));

    assertThat(images(WEB)).containsExactly("app:v1");
  }

  private ChangeResponse release(int version, int exitCode) {
    return world.deploy("shop", SHOP.formatted(version, exitCode, "pause"));
  }

  private ChangeResponse rollBack(String service) {
    var request = RollbackServiceRequest.newBuilder().setService(service).build();
    return world.change(changes -> changes.rollBack(request));
  }

  private ChangeResponse rollBackStack() {
    return world.commit(proposal -> new StackRollback(proposal, "shop").decide(world.provisions));
  }

  private void onlyVersion1Serves() {
    assertThat(images(WEB)).containsExactly("app:v1", "app:v1");
  }

  private List<String> images(String service) {
    return world.containersOf(service).stream()
        .map(task -> task.template.getTask().getImage())
        .toList();
  }

  private Service shown(String service) {
    return new ClusterQueries(world.view).inspect(service).getService();
  }

  private List<ServiceProblem> why(String target) {
    return new ClusterQueries(world.view).problems(target, world.now).getProblemsList();
  }

  private long iteration() {
    return new DockerServiceMapper(world.view, world.view.service(MIGRATE).orElseThrow(), world.now)
        .json(false, false)
        .getJsonObject("JobStatus")
        .getJsonObject("JobIteration")
        .getLong("Index");
  }
}
