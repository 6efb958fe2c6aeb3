package dev.muster.stories;

import static dev.muster.api.v1.Availability.AVAILABILITY_DRAIN;
import static dev.muster.api.v1.ChangeKind.CHANGE_KIND_UNCHANGED;
import static dev.muster.api.v1.DeployOutcome.DEPLOY_OUTCOME_CANARY;
import static dev.muster.api.v1.DeployOutcome.DEPLOY_OUTCOME_DONE;
import static dev.muster.api.v1.Outcome.OUTCOME_CANARY;
import static dev.muster.api.v1.Outcome.OUTCOME_FAILED;
import static dev.muster.api.v1.RolloutState.ROLLOUT_STATE_CANARY;
import static dev.muster.stories.ModelCluster.done;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.collect.Iterables;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.DeployOutcome;
import dev.muster.api.v1.Event;
import dev.muster.api.v1.Progress;
import dev.muster.api.v1.RollbackServiceRequest;
import dev.muster.api.v1.ScaleServiceRequest;
import dev.muster.api.v1.Service;
import dev.muster.model.ApiException;
import dev.muster.model.access.CallerScope;
import dev.muster.model.command.CanaryPromotion;
import dev.muster.model.query.ClusterQueries;
import dev.muster.model.query.DeployQueries;
import dev.muster.model.status.LastChangeStatus;
import dev.muster.rules.ProtoTimes;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Rollouts that replace a few replicas and then wait. */
class CanaryStoriesTest {
  private static final String WEB = "shop_web";
  private static final String MANUAL = "labels: {muster.canary: 1}";
  private static final String TIMED = "labels: {muster.canary: 25%, muster.promote-after: 15m}";

  private final ModelCluster cluster = new ModelCluster(1, 3);

  @Test
  void aCanaryWaitsAndSaysSoUntilItIsPromoted() {
    done(cluster.await(deploy("v1", MANUAL)));
    ChangeResponse update = deploy("v2", MANUAL);
    assertThat(update.getChanges(0).getDetailsList())
        .contains("canary: replaces 1 of 3 first, then waits for `muster promote`");
    assertThatThrownBy(this::promote).hasMessageContaining("is not up");

    assertThat(awaitCanary(update).getMessage())
        .contains("the canary waits (revision 2 on 1, revision 1 on 2)", "muster promote shop_web");
    cluster.pass(Duration.ofMinutes(20));
    assertThat(tags()).containsExactly("v1", "v1", "v2");
    assertThat(shown().getReason()).isEqualTo("canary waits: revision 2 on 1, revision 1 on 2");
    assertThat(shown().getRollout().getState()).isEqualTo(ROLLOUT_STATE_CANARY);
    assertThat(why()).contains("the canary waits");
    assertThat(lastOutcome()).isEqualTo(DEPLOY_OUTCOME_CANARY);
    assertThat(
            LastChangeStatus.of(cluster.view, cluster.view.service(WEB).orElseThrow(), cluster.now)
                .phase())
        .isEqualTo(LastChangeStatus.Phase.AWAITING_PROMOTION);
    awaitCanary(deploy("v2", MANUAL));

    promote();
    ChangeResponse again = promote();
    assertThat(again.getChanges(0).getKind()).isEqualTo(CHANGE_KIND_UNCHANGED);
    done(cluster.await(again));
    assertThat(tags()).containsExactly("v2", "v2", "v2");
    assertThat(lastOutcome()).isEqualTo(DEPLOY_OUTCOME_DONE);
    done(cluster.await(cluster.change(changes -> changes.restart(WEB))));
    assertThat(cluster.ledger.events())
        .extracting(Event::getAction)
        .containsOnlyOnce("canary", "promoted");
  }

  @Test
  void aSetTimePromotesItAndTheCommandWaitsUnlessItHasATimeout() {
    done(cluster.await(deploy("v1", TIMED)));
    ChangeResponse update = deploy("v2", TIMED);
    ChangeResponse.Builder impatient = update.toBuilder();
    impatient.getWaitBuilder().getTimeoutBuilder().setSeconds(60);

    assertThat(awaitCanary(impatient.build()).getMessage())
        .contains("it is promoted at 2030-01-01T00:15:");
    Instant due = ProtoTimes.instant(shown().getRollout().getPromoteTime());

    done(
        cluster.await(
            update,
            () ->
                assertThat(cluster.now.isAfter(due) || tags().equals(List.of("v1", "v1", "v2")))
                    .isTrue()));
    assertThat(tags()).containsExactly("v2", "v2", "v2");
  }

  @ParameterizedTest
  @CsvSource({"rollback, v1", "pause, v2", "continue, v2"})
  void aFailureLongAfterTheMonitorPeriodEndsIt(String action, String left) {
    String settings = TIMED + ", update_config: {failure_action: " + action + "}";
    done(cluster.await(deploy("v1", settings)));
    ChangeResponse update = deploy("v2", settings);
    cluster.pass(Duration.ofMinutes(5));

    canaryTask().crash(cluster.now);

    assertThat(cluster.await(update).getOutcome()).isEqualTo(OUTCOME_FAILED);
    cluster.pass(Duration.ofMinutes(20));
    assertThat(tags()).containsExactly("v1", "v1", left);
    assertThatThrownBy(this::promote).isInstanceOf(ApiException.class);
  }

  @Test
  void itDoesNotPromoteItselfOnceItsDeployHasFailed() {
    String file =
        "services: {web: {image: 'app:%s', deploy: {replicas: 3, %s}}, job: {image: 'app:%s'}}";
    done(cluster.await(cluster.deploy("shop", file.formatted("v1", TIMED, "v1"))));

    cluster.await(cluster.deploy("shop", file.formatted("v2", TIMED, "crash")));
    done(cluster.await(rollBack("shop_job")));
    done(cluster.await(cluster.deploy("shop", "services: {job: {image: 'app:v3'}}")));
    cluster.pass(Duration.ofMinutes(20));
    assertThat(tags()).containsExactly("v1", "v1", "v2");
    assertThat(why()).contains("Its deploy has failed");

    for (int more = 0; more < 30; more++) {
      String other = "services: {job: {image: 'app:v3', environment: {N: %d}}}".formatted(more);
      done(cluster.await(cluster.deploy("shop", other)));
    }
    cluster.pass(Duration.ofMinutes(20));
    assertThat(tags()).containsExactly("v1", "v1", "v2");
    assertThat(why()).contains("no longer in the history");

    done(cluster.await(cluster.deploy("shop", file.formatted("v2", TIMED, "v2"))));
    assertThat(tags()).containsExactly("v2", "v2", "v2");
  }

  @Test
  void norWhileItsDeployHasFailedInOneServiceAndGoesOnInAnother() {
    String file =
        """
        services:
          web: {image: 'app:%s', deploy: {replicas: 3, labels: {muster.canary: 1, muster.promote-after: 10s}}}
          job: {image: 'app:%s'}
          slow: {image: 'app:%1$s', deploy: {update_config: {monitor: 2m}}}
        """;
    done(cluster.await(cluster.deploy("shop", file.formatted("v1", "v1"))));

    cluster.await(cluster.deploy("shop", file.formatted("v2", "crash")));

    assertThat(tags()).containsExactly("v1", "v1", "v2");
  }

  @ParameterizedTest
  @CsvSource({"crash, v1", "missing, v1", "v2, v2"})
  void itPromotesItselfOnlyOnceTheRestOfItsDeployHasRolledOut(String added, String others) {
    String file =
        """
        services:
          web: {image: 'app:%s', deploy: {replicas: 3, labels: {muster.canary: 1, muster.promote-after: 10s}}}
          slow: {image: 'app:%1$s', deploy: {update_config: {monitor: 2m}}}
        """;
    done(cluster.await(cluster.deploy("shop", file.formatted("v1"))));

    ChangeResponse update =
        cluster.deploy("shop", file.formatted("v2") + "  added: {image: 'app:" + added + "'}");
    cluster.pass(Duration.ofMinutes(1));
    assertThat(why()).contains("It is not promoted until shop_");
    cluster.await(update);
    cluster.pass(Duration.ofMinutes(5));

    assertThat(tags()).containsExactly(others, others, "v2");
  }

  @Test
  void aFailedCanaryDoesNotGrowWithItsService() {
    done(cluster.await(deploy("v1", TIMED)));
    cluster.await(deploy("crash", TIMED));

    var scale = ScaleServiceRequest.newBuilder().setService(WEB).setReplicas(8).build();
    cluster.change(changes -> changes.scale(scale));
    cluster.pass(Duration.ofSeconds(30));

    assertThat(tags()).filteredOn("v1"::equals).hasSize(7);
  }

  @Test
  void scalingDrainingAndALostNodeAddNoCanaries() {
    done(cluster.await(deploy("v1", MANUAL)));
    awaitCanary(deploy("v2", MANUAL));
    Runnable check = () -> ModelInvariants.always(cluster);

    var scale = ScaleServiceRequest.newBuilder().setService(WEB).setReplicas(5).build();
    Progress scaled = cluster.await(cluster.change(changes -> changes.scale(scale)), check);
    done(scaled);
    assertThat(scaled.getServices(0).getActivity()).contains("the canary waits");
    assertThat(tags()).containsExactly("v1", "v1", "v1", "v1", "v2");

    awaitCanary(cluster.change(changes -> changes.restart(WEB)));
    done(cluster.await(cluster.setAvailability(cluster.nodes.get(1), AVAILABILITY_DRAIN), check));
    assertThat(cluster.places(WEB)).doesNotContain("node2");
    assertThat(tags()).containsExactly("v1", "v1", "v1", "v1", "v2");

    cluster.cutOff(cluster.nodes.get(2));
    cluster.pass(Duration.ofMinutes(1));
    assertThat(shown().getReason()).startsWith("canary waits: revision 2 on 1, revision 1 on 4");
  }

  @Test
  void aSecondDeployReplacesTheCanaryAndARollbackSkipsBoth() {
    done(cluster.await(deploy("v1", MANUAL)));
    awaitCanary(deploy("v2", MANUAL));
    List<ModelTask> stable = new ArrayList<>(cluster.containersOf(WEB));
    stable.remove(canaryTask());

    awaitCanary(deploy("v3", MANUAL));
    assertThat(tags()).containsExactly("v1", "v1", "v3");

    done(cluster.await(rollBack(WEB)));
    assertThat(tags()).containsExactly("v1", "v1", "v1");
    assertThat(cluster.containersOf(WEB)).containsAll(stable);
    assertThatThrownBy(this::promote).hasMessageContaining("has no canary to promote");
  }

  @Test
  void aNewSizeWidensItAndRemovingTheLabelPromotesIt() {
    done(cluster.await(deploy("v1", MANUAL)));
    awaitCanary(deploy("v2", MANUAL));

    awaitCanary(deploy("v2", "labels: {muster.canary: 2}"));
    assertThat(tags()).containsExactly("v1", "v2", "v2");

    done(cluster.await(deploy("v2", "labels: {}")));
    assertThat(tags()).containsExactly("v2", "v2", "v2");
  }

  @Test
  void aGlobalServiceHasCanariesTooAndANewNodeGetsTheStableRevision() {
    String file = "services: {web: {image: 'app:%s', deploy: {mode: global, " + MANUAL + "}}}";
    done(cluster.await(cluster.deploy("shop", file.formatted("v1"))));
    awaitCanary(cluster.deploy("shop", file.formatted("v2")));

    cluster.join(facts -> {});
    cluster.pass(Duration.ofSeconds(30));

    assertThat(tags()).containsExactly("v1", "v1", "v1", "v2");
  }

  private ChangeResponse deploy(String tag, String settings) {
    return cluster.deploy(
        "shop",
        "services: {web: {image: 'app:%s', deploy: {replicas: 3, %s}}}".formatted(tag, settings));
  }

  @CanIgnoreReturnValue
  private Progress awaitCanary(ChangeResponse change) {
    Progress end = cluster.await(change);
    assertThat(end.getOutcome()).as(end.getMessage()).isEqualTo(OUTCOME_CANARY);
    return end;
  }

  private ChangeResponse promote() {
    return cluster.commit(proposal -> CanaryPromotion.decide(proposal, cluster.view.services()));
  }

  private ChangeResponse rollBack(String service) {
    var request = RollbackServiceRequest.newBuilder().setService(service).build();
    return cluster.change(changes -> changes.rollBack(request));
  }

  private ModelTask canaryTask() {
    return cluster.containersOf(WEB).stream()
        .filter(task -> tag(task).equals("v2"))
        .findFirst()
        .orElseThrow();
  }

  private List<String> tags() {
    return cluster.containersOf(WEB).stream().map(CanaryStoriesTest::tag).sorted().toList();
  }

  private static String tag(ModelTask task) {
    return task.template.getTask().getImage().replace("app:", "");
  }

  private Service shown() {
    return new ClusterQueries(cluster.view).inspect(WEB).getService();
  }

  private String why() {
    return new ClusterQueries(cluster.view).problems(WEB, cluster.now).toString();
  }

  private DeployOutcome lastOutcome() {
    var queries = new DeployQueries(CallerScope.unlimited(cluster.view), "shop");
    return Iterables.getLast(queries.list(cluster.now).getDeploysList()).getOutcome();
  }
}
