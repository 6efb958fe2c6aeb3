package dev.muster.model.stats;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.protocol.v1.StatsReply;
import dev.muster.protocol.v1.UsageCounters;
import java.time.Instant;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;

class ServiceUsageCountersTest {
  private final ServiceUsageCounters counters = new ServiceUsageCounters();
  private Instant now = Instant.EPOCH;

  @Test
  void aNewLeaderCountsNothingOfThePast() {
    assertThat(scrape(Map.of("a", reply(1, 5000)))).isZero();
    assertThat(scrape(Map.of("a", reply(1, 5010)))).isEqualTo(10);

    counters.pause();

    assertThat(scrape(Map.of("a", reply(1, 9000)))).isEqualTo(10);
    assertThat(scrape(Map.of("a", reply(1, 9001)))).isEqualTo(11);
  }

  @Test
  void aMissedReplyOrARestartedAgentNeverLowersTheCount() {
    scrape(Map.of("a", reply(1, 100), "b", reply(1, 1)));

    assertThat(scrape(Map.of("b", reply(1, 2)))).isEqualTo(1);
    assertThat(scrape(Map.of("a", reply(1, 120), "b", reply(2, 5)))).isEqualTo(26);
  }

  @Test
  void aServiceThatComesToANodeCountsFromItsStartThere() {
    StatsReply without = StatsReply.newBuilder().setCountersEpoch(1).build();
    scrape(Map.of("a", without));

    assertThat(scrape(Map.of("a", reply(1, 7)))).isEqualTo(7);
    assertThat(scrape(Map.of("a", without))).isEqualTo(7);
    assertThat(scrape(Map.of("a", reply(1, 2)))).isEqualTo(9);
  }

  @Test
  void aNodeThatReturnsAfterLongMakesNoSpike() {
    scrape(Map.of("a", reply(1, 100)));
    for (int round = 0; round < 10; round++) scrape(Map.of());

    assertThat(scrape(Map.of("a", reply(1, 9000)))).isZero();
  }

  private long scrape(Map<String, StatsReply> replies) {
    now = now.plusSeconds(15);
    counters.add(replies, Set.of("web"), now);
    return counters.of("web").getCpuNanos();
  }

  private static StatsReply reply(long epoch, long cpu) {
    return StatsReply.newBuilder()
        .setCountersEpoch(epoch)
        .putCounters("web", UsageCounters.newBuilder().setCpuNanos(cpu).build())
        .build();
  }
}
