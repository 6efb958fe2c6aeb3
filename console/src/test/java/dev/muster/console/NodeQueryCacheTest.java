package dev.muster.console;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.GetStatsRequest;
import dev.muster.api.v1.Stats;
import dev.muster.console.client.CallException;
import dev.muster.console.client.NodeQueryCache;
import dev.muster.console.client.NodeQueryResult;
import dev.muster.rest.ApiRoute;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class NodeQueryCacheTest {
  private static final Duration INTERVAL = Duration.ofSeconds(5);

  private final FakeCluster cluster = new FakeCluster();
  private final List<Runnable> calls = new ArrayList<>();
  private Instant now = Instant.EPOCH;
  private final NodeQueryCache nodeQueries =
      new NodeQueryCache(cluster, calls::add, () -> {}, () -> now);

  @Test
  void theNodesAreAskedOnceAnIntervalAndAnOldOrFailedAnswerIsNotShown() {
    assertThat(stats().value()).isEmpty();
    assertThat(stats().value()).isEmpty();
    assertThat(calls).hasSize(1);
    calls.remove(0).run();
    assertThat(stats().value()).isPresent();
    assertThat(calls).isEmpty();

    now = now.plus(INTERVAL);
    assertThat(stats().value()).as("while it asks again").isPresent();
    now = now.plus(INTERVAL.multipliedBy(10));
    assertThat(stats().value()).isEmpty();

    cluster.fail(ApiRoute.GET_STATS, CallException.Kind.UNREACHABLE, "no leader");
    calls.remove(0).run();
    assertThat(stats().absence()).contains("no leader");
  }

  private NodeQueryResult<Stats> stats() {
    return nodeQueries.get(
        ApiRoute.GET_STATS,
        GetStatsRequest.getDefaultInstance(),
        Stats.getDefaultInstance(),
        INTERVAL);
  }
}
