package dev.muster.model.stats;

import static dev.muster.api.v1.DesiredState.DESIRED_STATE_PREPARE;

import com.google.common.collect.Iterators;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.Sets;
import dev.muster.api.v1.UsagePoint;
import dev.muster.model.view.TaskView;
import dev.muster.protocol.v1.HistoryRange;
import dev.muster.protocol.v1.StatsReply;
import dev.muster.rules.ProtoTimes;
import dev.muster.rules.SamplingIntervals;
import dev.muster.rules.UsageSums;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.stream.LongStream;

/** Adds up the nodes' histories at these times, which are in order. */
record UsageHistoryMerger(List<Instant> times) {
  /** By then, every agent has ended the step in which a time lies. */
  private static final Duration LAG =
      SamplingIntervals.STEP.plus(SamplingIntervals.READ_WAIT.multipliedBy(2));

  /** The times are whole steps, so that a plot keeps its points from one request to the next. */
  static UsageHistoryMerger until(Instant now) {
    long step = SamplingIntervals.STEP.toSeconds();
    long last = now.minus(LAG).getEpochSecond() / step;
    return new UsageHistoryMerger(
        LongStream.rangeClosed(
                last - SamplingIntervals.HISTORY.dividedBy(SamplingIntervals.STEP) + 1, last)
            .mapToObj(number -> Instant.ofEpochSecond(number * step))
            .toList());
  }

  HistoryRange range(Instant now) {
    return HistoryRange.newBuilder()
        .setFirstAge(ProtoTimes.proto(Duration.between(times.get(0), now)))
        .setCount(times.size())
        .build();
  }

  /**
   * Tells the listener each node's id with each time at which the sum lacks a task of that node.
   */
  List<UsagePoint> merge(
      NodeSamples histories,
      ListMultimap<String, TaskView> tasksByNode,
      BiConsumer<String, Instant> onLacking) {
    List<UsagePoint.Builder> sums =
        times.stream()
            .map(time -> UsagePoint.newBuilder().setTime(ProtoTimes.timestamp(time)))
            .toList();
    for (String nodeId : Sets.union(histories.replies().keySet(), tasksByNode.keySet())) {
      Iterator<UsagePoint> points =
          pointsOf(histories.replies().getOrDefault(nodeId, StatsReply.getDefaultInstance()));
      List<TaskView> tasks = tasksByNode.get(nodeId);
      for (int index = 0; index < times.size(); index++) {
        Instant time = times.get(index);
        UsagePoint point = points.hasNext() ? points.next() : UsagePoint.getDefaultInstance();
        if (point.hasUsage()) UsageSums.addTo(sums.get(index).getUsageBuilder(), point.getUsage());
        if (point.getPartial()
            || (!point.hasUsage() && tasks.stream().anyMatch(task -> mayHaveRun(task, time)))) {
          sums.get(index).setPartial(true);
          onLacking.accept(nodeId, time);
        }
      }
    }
    // The zeros of the nodes that ran nothing say nothing about the tasks that are lacking.
    for (UsagePoint.Builder sum : sums)
      if (sum.getPartial() && sum.getUsage().getMemoryBytes() == 0) sum.clearUsage();
    return sums.stream().map(UsagePoint.Builder::build).toList();
  }

  private static Iterator<UsagePoint> pointsOf(StatsReply reply) {
    return Iterators.concat(
        reply.getHistoryList().stream()
            .map(
                span ->
                    Collections.nCopies(Math.max(0, span.getCount()), span.getPoint()).iterator())
            .iterator());
  }

  private static boolean mayHaveRun(TaskView task, Instant time) {
    return task.placed()
        && task.desired() != DESIRED_STATE_PREPARE
        && task.createTime().isBefore(time)
        && (!task.finished() || task.since().isAfter(time));
  }
}
