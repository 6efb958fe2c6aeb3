package dev.muster.simulation;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.LongSupplier;

/**
 * One simulated process, from start to death. Its scheduled steps are delayed while it is paused,
 * and dropped once it has died.
 */
final class SimProcess {
  private final SimClock time;
  private final List<Runnable> held = new ArrayList<>();
  private int pauses;
  private boolean over;

  SimProcess(SimClock time) {
    this.time = time;
  }

  boolean awake() {
    return !over && pauses == 0;
  }

  void after(long delay, Runnable step) {
    time.after(delay, () -> take(step));
  }

  void every(long period, Runnable step) {
    after(
        period,
        () -> {
          every(period, step);
          step.run();
        });
  }

  /** Something to call for the step. Calls that come before it is taken share it. */
  Runnable merging(LongSupplier delay, Runnable step) {
    var due = new AtomicBoolean();
    return () -> {
      if (due.getAndSet(true)) return;
      after(
          delay.getAsLong(),
          () -> {
            due.set(false);
            step.run();
          });
    };
  }

  void pause() {
    pauses++;
  }

  void resume() {
    if (--pauses > 0) return;
    List<Runnable> waiting = List.copyOf(held);
    held.clear();
    waiting.forEach(this::take);
  }

  void end() {
    over = true;
  }

  private void take(Runnable step) {
    if (awake()) step.run();
    else if (!over) held.add(step);
  }
}
