package dev.muster.stories;

import static dev.muster.stories.ModelCluster.done;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.Outcome;
import dev.muster.api.v1.ScaleServiceRequest;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Whenever the manager's clock jumps, everything happens at the step at which it would have. */
class ClockJumpStoriesTest {
  private static final String FILE =
      "services: {web: {image: 'app:%s', deploy: {replicas: 3, %s}}}";
  private static final int TICKS_BETWEEN_TRIES = 3;

  @ParameterizedTest
  @ValueSource(ints = {1, -1})
  void anUpdateKeepsItsMonitorPeriodsAndDelays(int hours) {
    String policy = "update_config: {monitor: 8s, delay: 3s}";

    requireSameCourse(hours, cluster -> cluster.deploy("shop", FILE.formatted("v2", policy)));
  }

  @ParameterizedTest
  @ValueSource(ints = {1, -1})
  void aCanaryKeepsItsTime(int hours) {
    String labels = "labels: {muster.canary: '1', muster.promote-after: 10s}";

    requireSameCourse(hours, cluster -> cluster.deploy("shop", FILE.formatted("v2", labels)));
  }

  @ParameterizedTest
  @ValueSource(ints = {1, -1})
  void aTaskThatNeverStartsIsKilledNeitherEarlyNorLate(int hours) {
    var cluster = new ModelCluster(1, 1);
    cluster.deploy("shop", FILE.formatted("hang", ""));
    cluster.pass(Duration.ofSeconds(10));

    cluster.jumpClock(Duration.ofHours(hours));
    cluster.reaper.sweep();

    cluster.pass(ModelCluster.REAPER_CONFIG.stuckAfter().minusSeconds(15));
    assertThat(cluster.view.tasksOf("shop_web")).noneMatch(task -> task.record().hasStuck());
    cluster.pass(Duration.ofSeconds(15));
    assertThat(cluster.view.tasksOf("shop_web")).anyMatch(task -> task.record().hasStuck());
  }

  @ParameterizedTest
  @ValueSource(ints = {1, -1})
  void aStopThatWasNeverConfirmedStaysUnknown(int hours) {
    var cluster = new ModelCluster(1, 1);
    done(cluster.await(cluster.deploy("shop", FILE.formatted("v1", ""))));
    cluster.nodes.get(0).hung = true;
    var none = ScaleServiceRequest.newBuilder().setService("shop_web").setReplicas(0).build();
    ChangeResponse scaled = cluster.change(changes -> changes.scale(none));
    cluster.tick();
    cluster.cutOff(cluster.nodes.get(0));

    cluster.jumpClock(Duration.ofHours(hours));

    assertThat(cluster.await(scaled).getOutcome()).isEqualTo(Outcome.OUTCOME_UNKNOWN);
  }

  private static void requireSameCourse(int hours, Function<ModelCluster, ChangeResponse> change) {
    List<Integer> usual = course(change, Duration.ZERO, 0);
    for (int tick = 1; tick < usual.size(); tick += TICKS_BETWEEN_TRIES)
      assertThat(course(change, Duration.ofHours(hours), tick))
          .as("with a jump at tick %d", tick)
          .isEqualTo(usual);
  }

  /** How many events there are after each tick, until the change is done. */
  private static List<Integer> course(
      Function<ModelCluster, ChangeResponse> change, Duration jump, int jumpTick) {
    var cluster = new ModelCluster(1, 2);
    done(cluster.await(cluster.deploy("shop", FILE.formatted("v1", ""))));
    List<Integer> events = new ArrayList<>();
    var ticks = new AtomicInteger();
    done(
        cluster.await(
            change.apply(cluster),
            () -> {
              events.add(cluster.ledger.events().size());
              if (ticks.incrementAndGet() == jumpTick) cluster.jumpClock(jump);
            }));
    return events;
  }
}
