package dev.muster.gateway.agents;

import static dev.muster.rules.ProtoTimes.timestamp;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.store.v1.TaskStatus;
import java.time.Duration;
import java.time.Instant;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class NodeClockOffsetTest {
  private static final Instant NOW = Instant.parse("2030-01-01T00:00:00Z");
  private static final Duration HOUR = Duration.ofHours(1);

  private final NodeClockOffset offset = new NodeClockOffset();

  @ParameterizedTest
  @ValueSource(ints = {1, -1})
  void theTimesOfANodeWhoseClockIsOffKeepTheirAge(int hours) {
    Instant onNode = NOW.plus(Duration.ofHours(hours));
    offset.record(timestamp(onNode), NOW);

    assertThat(offset.toHostTime(Duration.ZERO).apply(status(onNode))).isEqualTo(status(NOW));
    assertThat(offset.toHostTime(HOUR).apply(status(onNode))).isEqualTo(status(NOW.plus(HOUR)));
  }

  @Test
  void aDelayedReportIsNoSkewButASuspendedNodeIs() {
    assertThat(offset.toHostTime(HOUR).by()).isZero();
    offset.record(timestamp(NOW), NOW.plusMillis(5));

    offset.record(timestamp(NOW), NOW.plusSeconds(10));
    assertThat(offset.toHostTime(Duration.ZERO).by()).isZero();

    offset.record(timestamp(NOW), NOW.plus(HOUR));
    assertThat(offset.toHostTime(Duration.ZERO).by()).isEqualTo(HOUR);
  }

  private static TaskStatus status(Instant now) {
    TaskStatus.Builder status =
        TaskStatus.newBuilder()
            .setSince(timestamp(now.minusSeconds(2)))
            .setDue(timestamp(now.plusSeconds(30)))
            .setQueryTime(timestamp(NOW));
    status.addProblemReportsBuilder().getProblemBuilder().setLastTime(timestamp(now));
    return status.build();
  }
}
