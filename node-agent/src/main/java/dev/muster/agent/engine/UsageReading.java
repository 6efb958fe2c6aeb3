package dev.muster.agent.engine;

import java.util.Optional;

/**
 * One container's counters at one moment.
 *
 * @param nanoTime when they were read, by {@link System#nanoTime}
 * @param cpuNanos the processor time since the container started
 * @param memoryBytes without inactive file cache
 * @param traffic empty unless the container has a network of its own
 */
public record UsageReading(
    long nanoTime, long cpuNanos, long memoryBytes, Optional<Traffic> traffic) {
  /** The bytes since the container started. */
  public record Traffic(long received, long sent) {
    public static final Traffic NONE = new Traffic(0, 0);

    public Traffic plus(Traffic other) {
      return new Traffic(received + other.received, sent + other.sent);
    }
  }
}
