package dev.muster.simulation;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.time.Duration;
import java.time.Instant;
import java.util.PriorityQueue;
import java.util.function.BooleanSupplier;

/**
 * The simulated clock, in milliseconds, and its queue of scheduled steps. Time jumps to the next
 * step, so waiting takes no real time.
 */
final class SimClock {
  private static final Instant BEGINNING = Instant.parse("2030-01-01T00:00:00Z");

  private record Step(long time, long order, Runnable action) implements Comparable<Step> {
    @Override
    public int compareTo(Step other) {
      return time == other.time ? Long.compare(order, other.order) : Long.compare(time, other.time);
    }
  }

  private final PriorityQueue<Step> steps = new PriorityQueue<>();
  private long millis;
  private long planned;
  private long taken;

  long millis() {
    return millis;
  }

  Instant now() {
    return BEGINNING.plusMillis(millis);
  }

  /** The delay after which the time has passed. */
  long until(Instant time) {
    return Math.max(0, Duration.between(now(), time).toMillis()) + 1;
  }

  long stepsTaken() {
    return taken;
  }

  /** Steps that are due in the same moment are taken in the order in which they were planned. */
  void after(long delay, Runnable action) {
    steps.add(new Step(millis + delay, planned++, action));
  }

  void pass(Duration time) {
    runUntil(() -> false, time);
  }

  /** Says whether the condition came true in time. */
  @CanIgnoreReturnValue
  boolean runUntil(BooleanSupplier condition, Duration patience) {
    long end = millis + patience.toMillis();
    while (!condition.getAsBoolean()) {
      if (steps.isEmpty() || steps.element().time > end) {
        millis = end;
        return false;
      }
      Step step = steps.remove();
      millis = step.time;
      taken++;
      step.action.run();
    }
    return true;
  }
}
