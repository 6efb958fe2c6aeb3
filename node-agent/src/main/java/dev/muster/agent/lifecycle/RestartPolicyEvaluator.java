package dev.muster.agent.lifecycle;

import com.google.protobuf.Timestamp;
import dev.muster.api.v1.RestartPolicy;
import dev.muster.rules.ProtoTimes;
import java.time.Duration;
import java.time.Instant;
import java.util.List;

/** Decides whether and when a task's restart policy allows another attempt. */
final class RestartPolicyEvaluator {
  /** A container that runs this long resets the task's failure count. */
  static final Duration FAILURE_RESET_TIME = Duration.ofSeconds(30);

  private static final Duration INITIAL_BACKOFF = Duration.ofSeconds(1);
  private static final Duration MAX_BACKOFF = Duration.ofMinutes(1);

  private RestartPolicyEvaluator() {}

  /** Whether the policy's condition calls for a restart after this kind of exit. */
  static boolean wantsRestart(RestartPolicy policy, boolean success) {
    return switch (policy.getCondition()) {
      case RESTART_CONDITION_UNSPECIFIED, RESTART_CONDITION_ANY, UNRECOGNIZED -> true;
      case RESTART_CONDITION_ON_FAILURE -> !success;
      case RESTART_CONDITION_NONE -> false;
    };
  }

  /** Counts a restart against the policy's max_attempts. Returns false if none is left. */
  static boolean tryCountRestart(TaskStateBuilder task, RestartPolicy policy) {
    if (policy.getMaxAttempts() == 0) return true;
    Duration window = ProtoTimes.duration(policy.getWindow());
    Instant windowStart = window.isZero() ? Instant.MIN : task.now.minus(window);
    List<Timestamp> counted =
        task.checkpoint.getRestartTimesList().stream()
            .filter(time -> ProtoTimes.instant(time).isAfter(windowStart))
            .toList();
    if (counted.size() >= Integer.toUnsignedLong(policy.getMaxAttempts())) return false;
    task.checkpoint
        .clearRestartTimes()
        .addAllRestartTimes(counted)
        .addRestartTimes(task.timestamp());
    return true;
  }

  /** The delay before a restart, after this many failures in a row. */
  static Duration delay(RestartPolicy policy, int failures) {
    if (policy.hasDelay()) return ProtoTimes.duration(policy.getDelay());
    if (failures <= 1) return Duration.ZERO;
    Duration wait = INITIAL_BACKOFF.multipliedBy(1L << Math.min(failures - 2, Integer.SIZE));
    return wait.compareTo(MAX_BACKOFF) < 0 ? wait : MAX_BACKOFF;
  }
}
