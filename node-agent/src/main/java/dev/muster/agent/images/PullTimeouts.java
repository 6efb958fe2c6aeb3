package dev.muster.agent.images;

import java.time.Duration;

/**
 * Every length of time that concerns images.
 *
 * @param budget how long an image that is not found, or refused, is tried for
 * @param stall how long a pull may go without progress
 * @param firstRetry short, because an image is often only moments from being pushed
 * @param steadyRetry what the back-off grows to: a pace that no registry minds
 * @param look between looks at the node's own images, which cost the registry nothing
 * @param pause how long a registry that keeps failing is left alone
 * @param progress between reports of a pull's progress
 * @param answer for a question to the engine. A deploy waits this long for a silent registry
 * @param disk between looks at how full the engine's disk is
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
