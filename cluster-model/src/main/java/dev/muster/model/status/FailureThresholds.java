package dev.muster.model.status;

import java.time.Duration;

/** How often, or for how long, something must go wrong before it counts as a failure. */
final class FailureThresholds {
  /** Failures in a row that {@code muster ls} shows, even while the task is running. */
  static final int FLAPPING = 2;

  /** Failed health checks in a row that fail a wait. The engine has retried each one already. */
  static final int UNHEALTHY = 2;

  /** Failures in a row after which an optional dependency is no longer waited for. */
  static final int OPTIONAL_DEPENDENCY = 3;

  /** Failures after which a task is tried on another node, if the fault seems to be its node's. */
  static final int NODE_LOCAL = 3;

  /** Crashes that fail a wait or a job. */
  static final int CRASH_LOOP = 5;

  /** How long after a crash a replica does not count as stable, though it runs again. */
  static final Duration RECENT_CRASH = Duration.ofMinutes(5);

  /** How long a replica must run to clear the spec of blame: a failing one also runs briefly. */
  static final Duration MIN_HEALTHY_TIME = Duration.ofSeconds(2);

  /** How long an agent or the scheduler gets to react to a change, or to report a new volume. */
  static final Duration GRACE_PERIOD = Duration.ofSeconds(2);

  /** How long after a rollout's end a problem still counts against it. */
  static final Duration BLAME_WINDOW = Duration.ofMinutes(1);

  /** How long a change may go without progress, unless its wait says otherwise. */
  static final Duration DEFAULT_TIMEOUT = Duration.ofMinutes(10);

  private FailureThresholds() {}
}
