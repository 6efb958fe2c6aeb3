package dev.muster.state;

import java.time.Duration;

/**
 * The durations of the shared state and its controllers.
 *
 * @param commit until a commit's outcome counts as unknown: long enough to span an election
 * @param attempt for one call to a member in another process
 * @param retry between attempts to reach a member
 * @param check between comparisons with Hazelcast's copy: the most that a lost event delays a view
 * @param feedRetention for which deltas are kept: longer than loading a large cluster takes
 * @param heartbeat between a controller's signs of life, and between a standby's looks at them
 * @param presence after its last sign of life, until a controller may be replaced
 * @param sweep between decisions about every subject, in case a change woke too few
 * @param failedDecision until a decision that threw is made again
 * @param slice of deciding, after which the event loop gets a turn
 * @param farewell that a stopping controller waits to tell Hazelcast so
 */
record StateTimeouts(
    Duration commit,
    Duration attempt,
    Duration retry,
    Duration check,
    Duration feedRetention,
    Duration heartbeat,
    Duration presence,
    Duration sweep,
    Duration failedDecision,
    Duration slice,
    Duration farewell) {

  static final StateTimeouts STANDARD =
      new StateTimeouts(
          /* commit= */ Duration.ofSeconds(10),
          /* attempt= */ Duration.ofSeconds(5),
          /* retry= */ Duration.ofMillis(250),
          /* check= */ Duration.ofMillis(500),
          /* feedRetention= */ Duration.ofSeconds(30),
          /* heartbeat= */ Duration.ofMillis(500),
          /* presence= */ Duration.ofSeconds(3),
          /* sweep= */ Duration.ofSeconds(30),
          /* failedDecision= */ Duration.ofSeconds(5),
          /* slice= */ Duration.ofMillis(20),
          /* farewell= */ Duration.ofMillis(500));
}
