package dev.muster.agent.stats;

import dev.muster.api.v1.Usage;
import dev.muster.api.v1.UsagePoint;
import dev.muster.protocol.v1.HistorySpan;
import dev.muster.rules.SamplingIntervals;
import dev.muster.rules.UsageSums;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/** What each task used in each recent step. Times are those of {@link System#nanoTime}. */
final class UsageHistory {
  /** The usage is empty if the task may have run but could not be measured. */
  record Entry(RunningTask task, Optional<Usage> usage) {}

  private record Step(long start, long end, List<Entry> entries) {}

  private static final long MAX_STEP = 2 * SamplingIntervals.STEP.toNanos();

  /** Longer than a history, whose newest point lies a little in the past. */
  static final long KEPT = SamplingIntervals.HISTORY.toNanos() + 2 * MAX_STEP;

  private final Deque<Step> steps = new ArrayDeque<>();
  private long end;

  UsageHistory(long start) {
    end = start;
  }

  /** Adds the step that ends now. If the agent was paused for long, that leaves a gap. */
  void add(long now, List<Entry> entries) {
    steps.add(new Step(now - Math.min(now - end, MAX_STEP), now, entries));
    end = now;
    steps.removeIf(step -> now - step.end() > KEPT);
  }

  /** The points at whole steps from the first time on. */
  List<HistorySpan> spans(long first, int count, Predicate<RunningTask> selected) {
    List<HistorySpan.Builder> spans = new ArrayList<>();
    HistorySpan.Builder span = null;
    for (int index = 0; index < count; index++) {
      UsagePoint point = at(first + index * SamplingIntervals.STEP.toNanos(), selected);
      if (span == null || !span.getPoint().equals(point)) {
        span = HistorySpan.newBuilder().setPoint(point);
        spans.add(span);
      }
      span.setCount(span.getCount() + 1);
    }
    return spans.stream().map(HistorySpan.Builder::build).toList();
  }

  UsagePoint at(long time, Predicate<RunningTask> selected) {
    UsagePoint.Builder point = UsagePoint.newBuilder();
    for (Step step : steps) {
      if (time - step.start() <= 0 || time - step.end() > 0) continue;
      for (Entry entry : step.entries()) {
        if (!selected.test(entry.task())) continue;
        if (entry.usage().isEmpty()) point.setPartial(true);
        else UsageSums.addTo(point.getUsageBuilder(), entry.usage().get());
      }
      if (!point.hasUsage() && !point.getPartial()) point.setUsage(Usage.getDefaultInstance());
    }
    return point.build();
  }
}
