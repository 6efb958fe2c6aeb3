package dev.muster.time;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Ticker;
import java.time.Duration;
import java.time.Instant;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SteadyClockTest {
  private static final Instant START = Instant.parse("2030-01-01T00:00:00Z");

  private Duration passed = Duration.ZERO;
  private Duration setBy = Duration.ZERO;
  private Duration pauseAtEachRead = Duration.ZERO;
  private final SteadyClock clock =
      new SteadyClock(
          () -> START.plus(passed).plus(setBy),
          new Ticker() {
            @Override
            public long read() {
              passed = passed.plus(pauseAtEachRead);
              return passed.toNanos();
            }
          });

  @ParameterizedTest
  @ValueSource(ints = {1, -1})
  void aJumpIsMeasuredAndDoesNotCountAsTimeThatHasPassed(int hours) {
    passed = Duration.ofSeconds(5);
    setBy = Duration.ofHours(hours);

    assertThat(clock.instant()).isEqualTo(START.plusSeconds(5));
    assertThat(clock.fromHostTime(clock.read().hostTime())).isEqualTo(clock.instant());
    setBy = setBy.plusMillis(3);
    assertThat(clock.read().jumps()).isEqualTo(Duration.ofHours(hours));
  }

  @Test
  void aPauseBetweenReadingTheTwoClocksIsNoJump() {
    pauseAtEachRead = Duration.ofSeconds(5);

    assertThat(clock.read().jumps()).isZero();
  }
}
