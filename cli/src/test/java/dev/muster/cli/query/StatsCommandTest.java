package dev.muster.cli.query;

import static dev.muster.cli.ScriptedCluster.message;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.Cluster;
import dev.muster.api.v1.GetStatsRequest;
import dev.muster.api.v1.Stats;
import dev.muster.cli.ClientTest;
import dev.muster.cli.ScriptedCluster.Run;
import dev.muster.model.ErrorCode;
import java.util.List;
import org.junit.jupiter.api.Test;

class StatsCommandTest extends ClientTest {
  private static final Stats STATS =
      message(
          Stats.getDefaultInstance(),
          """
          {'time': '2030-01-31T12:00:00Z',
           'total': {'measuredTasks': 3, 'unmeasuredTasks': 2, 'usage': {'cpus': 1.25}},
           'services': [
            {'name': 'db', 'summary': {'unmeasuredTasks': 1, 'limits': {'memoryBytes': 2048}}},
            {'name': 'proxy', 'summary': {'measuredTasks': 1, 'usage': {'memoryBytes': 1024}}},
            {'name': 'web', 'summary': {'measuredTasks': 2, 'unmeasuredTasks': 1, 'restarts': 4,
              'usage': {'cpus': 1.25, 'memoryBytes': 1048576, 'network': {'sentBytesPerSecond': 2048}},
              'limits': {'memoryBytes': 4194304}, 'highestMemoryRatio': 0.4}}],
           'nodes': [{'name': 'one', 'summary': {'measuredTasks': 1, 'usage': {'cpus': 0.1, 'memoryBytes': 1024}},
             'reserved': {'nanoCpus': 500000000}, 'capacity': {'nanoCpus': 2000000000, 'memoryBytes': 4096}}],
           'history': [{'usage': {}}, {'time': '2030-01-31T11:59:30Z', 'partial': true},
             {'time': '2030-01-31T11:59:40Z', 'usage': {'memoryBytes': 1024}}],
           'missingNodes': [{'name': 'two', 'reason': 'its agent is silent'}]}""");

  @Test
  void unknownPartialAndAbsentFiguresEachLookDifferent() {
    Run run = cluster.answers(STATS).run("stats");

    assertThat(rows(run))
        .containsExactly(
            "SERVICE|TASKS|CPU|MEMORY|LIMIT|FULLEST|NET IN|NET OUT|RESTARTS|NOTE",
            "db|1|?|?|2 KiB|?|?|?|0|1 of 1 not measured",
            "proxy|1|0.0%|1 KiB|-|-|-|-|0",
            "web|3|>=125.0%|>=1 MiB|>=4 MiB|>=40%|>=0 B/s|>=2 KiB/s|4|1 of 3 not measured");
    assertThat(run.err()).isEqualTo("warning: no figures from two: its agent is silent\n");
    assertThat(run.exit()).isZero();
  }

  @Test
  void itFailsIfItHasMeasuredNothing() {
    Stats.Builder unknown = STATS.toBuilder();
    unknown.getTotalBuilder().clearUsage().clearMeasuredTasks();

    Run run = cluster.answers(unknown.build()).run("stats");

    assertThat(run.exit()).isEqualTo(1);
    assertThat(run.out()).startsWith("SERVICE");
    assertThat(run.err()).contains("its agent is silent", "none of the running tasks");
  }

  @Test
  void rowsCanBeNodesOrTimes() {
    cluster.answers(STATS).answers(STATS);

    assertThat(rows(cluster.run("stats", "--by", "node")))
        .contains("one|1|10.0%|50%|200%|1 KiB|0 B|4 KiB|-|-|0");
    assertThat(rows(cluster.run("stats", "shop", "--by", "time", "--node", "one")))
        .containsExactly(
            "TIME|CPU|MEMORY|NET IN|NET OUT",
            "2030-01-31T11:59:30Z|?|?|?|?",
            "2030-01-31T11:59:40Z|0.0%|1 KiB|-|-");
    assertThat(cluster.requests.get(1))
        .isEqualTo(
            GetStatsRequest.newBuilder().setTarget("shop").setNode("one").setHistory(true).build());
    assertThat(cluster.run("stats", "--by", "pod").exit()).isEqualTo(2);
  }

  @Test
  void aWatchOutlastsAnElectionAndEndsWithItsTarget() {
    cluster
        .answers(Cluster.getDefaultInstance())
        .refuses(ErrorCode.UNAVAILABLE, "no leader")
        .answers(STATS)
        .refuses(ErrorCode.NOT_FOUND, "there is no shop");

    Run run = cluster.run("stats", "--watch", "shop");

    assertThat(run.out()).startsWith("At 2030-01-31T12:00:00Z\nSERVICE");
    assertThat(run.err()).contains("trying again", "there is no shop");
    assertThat(run.exit()).isEqualTo(1);
  }

  private static List<String> rows(Run run) {
    return run.out().lines().map(line -> line.replaceAll(" {2,}", "|")).toList();
  }
}
