package dev.muster.agent.images;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.api.v1.Cause;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class RegistryPullLimiterTest {
  private final RegistryPullLimiter limiter =
      new RegistryPullLimiter("r.test", Duration.ofHours(1));

  @Test
  void aRegistryThatKeepsFailingIsLeftAloneUntilReopened() throws PullException {
    failRepeatedly(limiter, Cause.CAUSE_REGISTRY_UNREACHABLE);

    assertThatThrownBy(() -> limiter.tryAcquire(() -> {}))
        .hasMessage("not tried, because pulls from r.test keep failing: its words");
    limiter.resetBreaker();
    assertThat(limiter.tryAcquire(() -> {})).isPresent();
  }

  @ParameterizedTest
  @EnumSource(
      names = {
        "CAUSE_IMAGE_NOT_FOUND",
        "CAUSE_PULL_STALLED",
        "CAUSE_DISK_FULL",
        "CAUSE_ENGINE_UNAVAILABLE"
      })
  void otherFailuresAreNotHeldAgainstIt(Cause cause) throws PullException {
    failRepeatedly(limiter, cause);

    assertThat(limiter.tryAcquire(() -> {})).isPresent();
  }

  @Test
  void aFullLimiterWakesThoseWhoWait() throws PullException {
    List<RegistryPullLimiter.Permit> permits = new ArrayList<>();
    for (int i = 0; i < RegistryPullLimiter.MAX_CONCURRENT_PULLS; i++)
      permits.add(limiter.tryAcquire(() -> {}).orElseThrow());
    var woken = new AtomicInteger();

    assertThat(limiter.tryAcquire(woken::incrementAndGet)).isEmpty();
    permits.get(0).release();

    assertThat(woken).hasValue(1);
    assertThat(limiter.tryAcquire(() -> {})).isPresent();
  }

  private static void failRepeatedly(RegistryPullLimiter limiter, Cause cause)
      throws PullException {
    for (int i = 0; i < RegistryPullLimiter.FAILURES_TO_PAUSE; i++) {
      RegistryPullLimiter.Permit permit = limiter.tryAcquire(() -> {}).orElseThrow();
      permit.recordFailure(new PullException(cause, "its words"));
      permit.release();
    }
  }
}
