package dev.muster.agent.images;

import dev.muster.agent.docker.BlockingCallExecutor;
import java.time.Duration;

/**
 * The timeouts and intervals for pulling and cleaning up images.
 *
 * @param retryBudget how long to keep retrying an image that is not found or is refused
 * @param stall how long a pull may go without progress
 * @param firstRetry short, because an image is often only moments from being pushed
 * @param steadyRetry the delay that the back-off grows to, which any registry tolerates
 * @param localCheckInterval between checks of the node's local images, which cost the registry
 *     nothing
 * @param registryPause how long pulls from a failing registry are suspended
 * @param progressInterval between reports of a pull's progress
 * @param engineRequest for looking up one image, on the node or in its registry
 * @param diskCheckInterval between checks of the engine's disk usage
 */
record PullTimeouts(
    Duration retryBudget,
    Duration stall,
    Duration firstRetry,
    Duration steadyRetry,
    Duration localCheckInterval,
    Duration registryPause,
    Duration progressInterval,
    Duration engineRequest,
    Duration diskCheckInterval) {

  static PullTimeouts of(Duration retryBudget, Duration stall) {
    return new PullTimeouts(
        retryBudget,
        stall,
        Duration.ofSeconds(1),
        Duration.ofMinutes(1),
        Duration.ofSeconds(2),
        Duration.ofSeconds(10),
        Duration.ofMillis(250),
        BlockingCallExecutor.LOOKUP_DEADLINE,
        Duration.ofSeconds(10));
  }
}
