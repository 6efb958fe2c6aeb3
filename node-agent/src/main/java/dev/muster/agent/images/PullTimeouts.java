package dev.muster.agent.images;

import java.time.Duration;

/**
 * The timeouts and intervals for pulling and cleaning up images.
 *
 * @param budget how long to keep retrying an image that is not found or is refused
 * @param stall how long a pull may go without progress
 * @param firstRetry short, because an image is often only moments from being pushed
 * @param steadyRetry the delay that the back-off grows to, which any registry tolerates
 * @param look between checks of the node's local images, which cost the registry nothing
 * @param pause how long pulls from a failing registry are suspended
 * @param progress between reports of a pull's progress
 * @param answer for one request to the engine. A deploy waits this long for a silent registry
 * @param disk between checks of the engine's disk usage
 */
record PullTimeouts(
    Duration budget,
    Duration stall,
    Duration firstRetry,
    Duration steadyRetry,
    Duration look,
    Duration pause,
    Duration progress,
    Duration answer,
    Duration disk) {

  static PullTimeouts of(Duration budget, Duration stall) {
    return new PullTimeouts(
        budget,
        stall,
        Duration.ofSeconds(1),
        Duration.ofMinutes(1),
        Duration.ofSeconds(2),
        Duration.ofSeconds(10),
        Duration.ofMillis(250),
        Duration.ofSeconds(5),
        Duration.ofSeconds(10));
  }
}
