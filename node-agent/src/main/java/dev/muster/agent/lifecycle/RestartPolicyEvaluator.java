package dev.muster.agent.lifecycle;

import com.google.protobuf.Timestamp;
import dev.muster.api.v1.RestartPolicy;
import dev.muster.rules.ProtoTimes;
import java.time.Duration;
import java.time.Instant;
import java.util.List;

/**
 * Decides whether and when a task's restart policy allows another attempt.
 */
final class RestartPolicyEvaluator {
  /**
   * A container that runs this long resets the task's failure count.
   */
  static final Duration GOOD_RUN = Duration.ofSeconds(30);

  private static final Duration FIRST_WAIT = Duration.ofSeconds(1);
  private static final Duration LONGEST_WAIT = Duration.ofMinutes(1);

  private RestartPolicyEvaluator() {}

  /**
   * Whether the policy's condition calls for a restart after this kind of exit.
   */
  static boolean wanted(RestartPolicy policy, boolean success) {
    return switch (policy.getCondition()) {
      case RESTART_CONDITION_UNSPECIFIED, RESTART_CONDITION_ANY, UNRECOGNIZED -> true;
      case RESTART_CONDITION_ON_FAILURE -> !success;
      case RESTART_CONDITION_NONE -> false;
    };
  }

  /**
   * Counts a restart against the policy's max_attempts. Returns false if none is left.
   */
  static boolean claim(TaskStateBuilder task, RestartPolicy policy) {
    if (policy.getMaxAttempts() == 0) return true;
    Duration window = ProtoTimes.duration(policy.getWindow());
    Instant opening = window.isZero() ? Instant.MIN : task.now.minus(window);
    List<Timestamp> counted =
        task.memory.getRestartTimesList().stream()
            .filter(time -> ProtoTimes.instant(time).isAfter(opening))
            .toList();
    if (counted.size() >= Integer.toUnsignedLong(policy.getMaxAttempts())) return false;
    task.memory.clearRestartTimes().addAllRestartTimes(counted).addRestartTimes(task.stamp());
    return true;
  }

  /**
   * The delay before a restart, after this many failures in a row.
   */
  static Duration delay(RestartPolicy policy, int failures) {
    if (policy.hasDelay()) return ProtoTimes.duration(policy.getDelay());
    if (failures <= 1) return Duration.ZERO;
    Duration wait = FIRST_WAIT.multipliedBy(1L << Math.min(failures - 2, Integer.SIZE));
    return wait.compareTo(LONGEST_WAIT) < 0 ? wait : LONGEST_WAIT;
  }
}
