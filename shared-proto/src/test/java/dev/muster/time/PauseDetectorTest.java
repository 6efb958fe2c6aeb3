package dev.muster.time;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.time.Instant;
import org.junit.jupiter.api.Test;

class PauseDetectorTest {
  private static final Duration THRESHOLD = Duration.ofSeconds(2);
  private static final Duration WHILE = Duration.ofSeconds(3);

  private long nanos;
  private final PauseDetector pauses =
      new PauseDetector(() -> Instant.EPOCH.plusNanos(nanos), THRESHOLD);

  @Test
  void aPauseShowsBeforeTheJobRunsAgainAndForAWhileAfterwards() {
    runSteadily();
    assertThat(pauses.hasRunSteadilyFor(WHILE)).isTrue();

    nanos += THRESHOLD.toNanos();
    assertThat(pauses.hasRunSteadilyFor(WHILE)).isFalse();
    assertThat(pauses.recordRun()).isTrue();
    assertThat(pauses.hasRunSteadilyFor(WHILE)).isFalse();

    runSteadily();
    assertThat(pauses.hasRunSteadilyFor(WHILE)).isTrue();
  }

  private void runSteadily() {
    for (long run = 0; run < WHILE.toSeconds(); run++) {
      nanos += Duration.ofSeconds(1).toNanos();
      assertThat(pauses.recordRun()).isFalse();
    }
  }
}
