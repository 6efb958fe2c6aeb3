package dev.muster.agent.images;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.Cause;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class PullBackoffTest {
  private static final Duration MINUTE = Duration.ofMinutes(1);
  private static final Duration BUDGET = Duration.ofMinutes(30);
  private static final Duration HORIZON = Duration.ofHours(2);

  @RepeatedTest(10)
  void triesAtMostEightTimesInTheFirstMinuteAndThenOnceAMinute() {
    List<Duration> attempts = attempts(Cause.CAUSE_REGISTRY_UNREACHABLE);

    assertThat(attempts.stream().filter(at -> at.compareTo(MINUTE) <= 0)).hasSizeBetween(7, 8);
    for (int i = 8; i < attempts.size(); i++) {
      assertThat(attempts.get(i).minus(attempts.get(i - 1)))
          .isBetween(MINUTE, MINUTE.plusSeconds(7));
    }
  }

  @Test
  void nodesDoNotRetryInStep() {
    assertThat(attempts(Cause.CAUSE_PULL_STALLED)).isNotEqualTo(attempts(Cause.CAUSE_PULL_STALLED));
  }

  @ParameterizedTest
  @EnumSource(names = {"CAUSE_IMAGE_INVALID", "CAUSE_IMAGE_WRONG_PLATFORM"})
  void whatCannotMendIsTriedOnce(Cause cause) {
    assertThat(attempts(cause)).hasSize(1);
  }

  @ParameterizedTest
  @EnumSource(names = {"CAUSE_IMAGE_NOT_FOUND", "CAUSE_IMAGE_REFUSED"})
  void aDenialIsGivenUpAfterTheBudget(Cause cause) {
    assertThat(Collections.max(attempts(cause))).isBetween(BUDGET, BUDGET.plusSeconds(67));
  }

  @ParameterizedTest
  @EnumSource(
      names = {
        "CAUSE_REGISTRY_UNREACHABLE",
        "CAUSE_REGISTRY_RATE_LIMITED",
        "CAUSE_PULL_STALLED",
        "CAUSE_DISK_FULL",
        "CAUSE_PULL_FAILED"
      })
  void anythingElseIsNeverGivenUp(Cause cause) {
    assertThat(Collections.max(attempts(cause))).isGreaterThan(HORIZON);
  }

  @Test
  void anOutageDoesNotUseUpTheBudget() {
    var backoff = new PullBackoff(PullTimeouts.of(BUDGET, MINUTE));
    backoff.nextDelay(new PullException(Cause.CAUSE_REGISTRY_UNREACHABLE, "down"), Instant.EPOCH);

    assertThat(
            backoff.nextDelay(
                new PullException(Cause.CAUSE_IMAGE_NOT_FOUND, "unknown"),
                Instant.EPOCH.plus(HORIZON)))
        .isPresent();
  }

  /** When a pull that always fails is tried, up to just past the horizon. */
  private static List<Duration> attempts(Cause cause) {
    var backoff = new PullBackoff(PullTimeouts.of(BUDGET, MINUTE));
    Duration at = Duration.ZERO;
    List<Duration> attempts = new ArrayList<>(List.of(at));
    while (at.compareTo(HORIZON) <= 0) {
      Optional<Duration> wait =
          backoff.nextDelay(new PullException(cause, "failed"), Instant.EPOCH.plus(at));
      if (wait.isEmpty()) break;
      at = at.plus(wait.get());
      attempts.add(at);
    }
    return attempts;
  }
}
