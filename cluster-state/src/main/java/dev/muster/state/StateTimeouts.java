package dev.muster.state;

import java.time.Duration;

/**
 * The timeouts and intervals of the shared state and its controllers.
 *
 * @param commit after which a commit's outcome counts as unknown; long enough to span an election
 * @param attempt the timeout of one call to a member in another process
 * @param retry the delay between attempts to reach a member
 * @param cachePoll how often the cache is polled, and so the longest that a lost event delays a
 *     view
 * @param feedRetention how long deltas are kept; longer than loading a large cluster takes
 * @param heartbeat how often a controller sends a heartbeat, and a standby checks the holder's
 * @param heartbeatExpiry how long after its last heartbeat a controller may be replaced
 * @param sweep how often every subject is reconciled, in case a change woke too few
 * @param decisionRetry the delay before a decision that threw is retried
 * @param timeSlice how long a controller decides before it yields the event loop
 * @param leaseRelease how long a stopping controller waits to remove its heartbeat from Hazelcast
 */
record StateTimeouts(
    Duration commit,
    Duration attempt,
    Duration retry,
    Duration cachePoll,
    Duration feedRetention,
    Duration heartbeat,
    Duration heartbeatExpiry,
    Duration sweep,
    Duration decisionRetry,
    Duration timeSlice,
    Duration leaseRelease) {

  static final StateTimeouts STANDARD =
      new StateTimeouts(
          /* commit= */ Duration.ofSeconds(10),
          /* attempt= */ Duration.ofSeconds(5),
          /* retry= */ Duration.ofMillis(250),
          /* cachePoll= */ Duration.ofMillis(500),
          /* feedRetention= */ Duration.ofSeconds(30),
          /* heartbeat= */ Duration.ofMillis(500),
          /* heartbeatExpiry= */ Duration.ofSeconds(3),
          /* sweep= */ Duration.ofSeconds(30),
          /* decisionRetry= */ Duration.ofSeconds(5),
          /* timeSlice= */ Duration.ofMillis(20),
          /* leaseRelease= */ Duration.ofMillis(500));
}
