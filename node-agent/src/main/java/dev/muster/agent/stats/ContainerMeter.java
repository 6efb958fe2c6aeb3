package dev.muster.agent.stats;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.muster.agent.engine.UsageReading;
import dev.muster.agent.engine.UsageReading.Traffic;
import dev.muster.api.v1.Usage;
import dev.muster.protocol.v1.TaskSample;
import dev.muster.protocol.v1.UsageCounters;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Turns one container's readings into rates. Times are those of {@link System#nanoTime}. */
final class ContainerMeter {
  /** A rate over less time than this would be mostly noise. */
  static final long MIN_SPAN = Duration.ofSeconds(1).toNanos();

  /** No reading that is older, and no rate over a longer time, is given as current. */
  static final long MAX_AGE = Duration.ofSeconds(30).toNanos();

  private static final double NANOS_PER_SECOND = 1e9;

  private @Nullable UsageReading previous;

  /** Becomes the start of the rate once a reading comes that is far enough from it. */
  private @Nullable UsageReading nextPrevious;

  private @Nullable UsageReading latest;
  private @Nullable UsageReading lastInHistory;
  private String error = "";

  /** For a container from before the agent's start. What it has used so far is not counted. */
  ContainerMeter() {}

  /** For a container that is known to have started at this time, with its counters at zero. */
  ContainerMeter(long startTime) {
    previous = new UsageReading(startTime, 0, 0, Optional.empty());
    lastInHistory = previous;
  }

  /** Returns what the container has used since the reading before. */
  @CanIgnoreReturnValue
  UsageCounters add(UsageReading reading) {
    error = "";
    UsageReading from = latest == null ? previous : latest;
    // A slow answer of the engine has been overtaken.
    if (latest != null && reading.nanoTime() - latest.nanoTime() < 0)
      return UsageCounters.getDefaultInstance();
    if (nextPrevious == null) {
      nextPrevious = reading;
    } else if (reading.nanoTime() - nextPrevious.nanoTime() >= MIN_SPAN) {
      previous = nextPrevious;
      nextPrevious = reading;
    }
    latest = reading;
    return growth(from == null ? reading : from, reading);
  }

  void fail(String reason) {
    error = reason;
  }

  /** Whether it has too few readings for a rate, and no failure says that more would not help. */
  boolean needsReading() {
    return error.isEmpty()
        && (latest == null
            || previous == null
            || latest.nanoTime() - previous.nanoTime() > MAX_AGE);
  }

  TaskSample.Builder sample(long now) {
    TaskSample.Builder sample = TaskSample.newBuilder();
    if (!error.isEmpty()) return sample.setError(error);
    if (latest == null) return sample.setError("it has not been sampled yet");
    if (now - latest.nanoTime() > MAX_AGE) return sample.setError("its last sample is too old");
    if (previous == null || latest.nanoTime() - previous.nanoTime() > MAX_AGE)
      return sample.setError("it has only one recent sample so far");
    Usage.Builder usage = rates(previous, latest);
    latest
        .traffic()
        .ifPresent(
            total ->
                usage
                    .getNetworkBuilder()
                    .setReceivedBytes(total.received())
                    .setSentBytes(total.sent()));
    return sample.setUsage(usage);
  }

  /** The average since the last call, however many readings requests have caused in between. */
  Optional<Usage> takeHistoryStep(long now) {
    UsageReading from = lastInHistory;
    if (latest == null) return Optional.empty();
    lastInHistory = latest;
    if (previous == null || !sample(now).hasUsage()) return Optional.empty();
    long span = from == null ? 0 : latest.nanoTime() - from.nanoTime();
    if (from == null || span < MIN_SPAN || span > MAX_AGE) from = previous;
    return Optional.of(rates(from, latest).build());
  }

  private static Usage.Builder rates(UsageReading from, UsageReading to) {
    double seconds = Math.max(MIN_SPAN, to.nanoTime() - from.nanoTime()) / NANOS_PER_SECOND;
    UsageCounters grown = growth(from, to);
    Usage.Builder usage =
        Usage.newBuilder()
            .setCpus(grown.getCpuNanos() / NANOS_PER_SECOND / seconds)
            .setMemoryBytes(to.memoryBytes());
    if (to.traffic().isPresent())
      usage
          .getNetworkBuilder()
          .setReceivedBytesPerSecond(grown.getReceivedBytes() / seconds)
          .setSentBytesPerSecond(grown.getSentBytes() / seconds);
    return usage;
  }

  /** A sum of devices falls when the container is disconnected from a network. */
  private static UsageCounters growth(UsageReading from, UsageReading to) {
    Traffic before = from.traffic().orElse(Traffic.NONE);
    Traffic after = to.traffic().orElse(Traffic.NONE);
    return UsageCounters.newBuilder()
        .setCpuNanos(Math.max(0, to.cpuNanos() - from.cpuNanos()))
        .setReceivedBytes(Math.max(0, after.received() - before.received()))
        .setSentBytes(Math.max(0, after.sent() - before.sent()))
        .build();
  }
}
