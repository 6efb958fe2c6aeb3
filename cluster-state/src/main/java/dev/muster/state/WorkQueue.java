package dev.muster.state;

import io.vertx.core.Vertx;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;

/**
 * The subjects that a controller has to reconcile, now or after a delay. There are three
 * priorities: subjects whose records changed, then subjects with new reports, then subjects from
 * the periodic sweep. A subject that waits too long is promoted to the first.
 */
final class WorkQueue<S> {
  // In a flood of reports, a pause lets each decision cover more reports.
  private static final Duration PAUSE_PER_REPORT = Duration.ofNanos(100_000);

  private final Vertx vertx;
  private final Duration maxReportDelay;
  private final Runnable wake;
  private final Set<S> urgent = new LinkedHashSet<>();
  private final Set<S> reported = new LinkedHashSet<>();
  private final Set<S> sweepPending = new LinkedHashSet<>();
  private final List<Set<S>> priorities = List.of(urgent, reported, sweepPending);
  private final Map<S, Long> timers = new HashMap<>();
  private boolean promotionScheduled;
  private boolean yielding;
  private boolean backingOff;

  WorkQueue(Vertx vertx, Duration maxReportDelay, Runnable wake) {
    this.maxReportDelay = maxReportDelay;
    this.vertx = vertx;
    this.wake = wake;
  }

  void add(Collection<S> subjects) {
    if (urgent.addAll(subjects)) wake.run();
  }

  void addReported(Collection<S> subjects) {
    if (!reported.addAll(subjects)) return;
    wake.run();
    if (promotionScheduled) return;
    promotionScheduled = true;
    vertx.setTimer(
        maxReportDelay.toMillis(),
        id -> {
          promotionScheduled = false;
          add(reported);
        });
  }

  /** Queues the subjects at the lowest priority, and promotes any left over from the last sweep. */
  void sweep(Collection<S> subjects) {
    urgent.addAll(sweepPending);
    sweepPending.addAll(subjects);
    wake.run();
  }

  /** Adds the subject after the delay, unless the subject is taken from the queue before then. */
  void addLater(S subject, Duration delay) {
    cancelTimer(subject);
    // Rounded up, or the subject would be decided just before its time.
    long millis = Math.max(0, TimeUnit.MILLISECONDS.convert(delay)) + 1;
    timers.put(
        subject,
        vertx.setTimer(
            millis,
            id -> {
              timers.remove(subject);
              add(List.of(subject));
            }));
  }

  /**
   * Yields the event loop briefly. Subjects that are not urgent wait longer if many have reports.
   */
  void pause() {
    // A timer, because the event loop runs queued tasks ahead of its I/O and its other timers.
    yielding = true;
    vertx.setTimer(
        1,
        id -> {
          yielding = false;
          wake.run();
        });
    long millis = PAUSE_PER_REPORT.multipliedBy(reported.size()).toMillis();
    if (backingOff || millis == 0) return;
    backingOff = true;
    vertx.setTimer(
        millis,
        id -> {
          backingOff = false;
          wake.run();
        });
  }

  /** Whether a subject may be taken now. */
  boolean hasNext() {
    return hasWoken() || (!yielding && !backingOff && !sweepPending.isEmpty());
  }

  /** Like {@link #hasNext}, but ignores subjects that only the sweep has queued. */
  boolean hasWoken() {
    return !yielding && (!urgent.isEmpty() || (!backingOff && !reported.isEmpty()));
  }

  boolean hasUrgent() {
    return !urgent.isEmpty();
  }

  S take() {
    Set<S> first = !urgent.isEmpty() ? urgent : !reported.isEmpty() ? reported : sweepPending;
    S subject = first.iterator().next();
    priorities.forEach(priority -> priority.remove(subject));
    cancelTimer(subject);
    return subject;
  }

  private void cancelTimer(S subject) {
    Long timer = timers.remove(subject);
    if (timer != null) vertx.cancelTimer(timer);
  }
}
