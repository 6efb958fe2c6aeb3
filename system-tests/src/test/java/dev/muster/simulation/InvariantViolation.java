package dev.muster.simulation;

import com.google.errorprone.annotations.FormatMethod;
import java.util.Locale;

/** Thrown when a run violates one of the design's promises. */
final class InvariantViolation extends AssertionError {
  private static final long serialVersionUID = 1;

  /** What the design promises, and that it all comes to rest. */
  enum Promise {
    EVERY_WAIT_HAS_A_REASON,
    EXIT_0_MEANS_DONE,
    STOPPED_MEANS_SEEN_STOPPED,
    NOTHING_OUTLIVES_ITS_OWNER,
    THE_SAME_INPUT_CHANGES_NOTHING,
    ACKNOWLEDGED_MEANS_DURABLE,
    CONTAINERS_DO_NOT_DEPEND_ON_MUSTER,
    DATA_HAS_ONE_WRITER,
    DATA_IS_NOT_LEFT_BEHIND,
    NOTHING_IS_GIVEN_OUT_TWICE,
    A_TASK_ONLY_MOVES_FORWARD,
    A_PROBLEM_IS_TOLD_ONCE,
    THE_CLUSTER_CONVERGES;

    @FormatMethod
    void require(boolean kept, String breach, Object... details) {
      if (!kept) throw new InvariantViolation(this, breach.formatted(details));
    }
  }

  private InvariantViolation(Promise promise, String breach) {
    super(promise.name().toLowerCase(Locale.ROOT).replace('_', ' ') + ": " + breach);
  }
}
