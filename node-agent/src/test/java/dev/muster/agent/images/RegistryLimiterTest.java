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

class RegistryLimiterTest {
  private final RegistryLimiter gate = new RegistryLimiter("r.test", Duration.ofHours(1));

  @Test
  void aRegistryThatKeepsFailingIsLeftAloneUntilReopened() throws PullException {
    failRepeatedly(gate, Cause.CAUSE_REGISTRY_UNREACHABLE);

    assertThatThrownBy(() -> gate.tryAcquire(() -> {}))
        .hasMessage("not tried, because pulls from r.test keep failing: its words");
    gate.resetBreaker();
    assertThat(gate.tryAcquire(() -> {})).isPresent();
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
    failRepeatedly(gate, cause);

    assertThat(gate.tryAcquire(() -> {})).isPresent();
  }

  @Test
  void aFullGateWakesThoseWhoWait() throws PullException {
    List<RegistryLimiter.Permit> passes = new ArrayList<>();
    for (int i = 0; i < RegistryLimiter.MAX_CONCURRENT_PULLS; i++)
      passes.add(gate.tryAcquire(() -> {}).orElseThrow());
    var woken = new AtomicInteger();

    assertThat(gate.tryAcquire(woken::incrementAndGet)).isEmpty();
    passes.get(0).release();

    assertThat(woken).hasValue(1);
    assertThat(gate.tryAcquire(() -> {})).isPresent();
  }

  private static void failRepeatedly(RegistryLimiter gate, Cause cause) throws PullException {
    for (int i = 0; i < RegistryLimiter.FAILURES_TO_PAUSE; i++) {
      RegistryLimiter.Permit pass = gate.tryAcquire(() -> {}).orElseThrow();
      pass.recordFailure(new PullException(cause, "its words"));
      pass.release();
    }
  }
}
