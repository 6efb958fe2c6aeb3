package dev.muster.model.stats;

import static dev.muster.api.v1.DesiredState.DESIRED_STATE_PREPARE;

import com.google.common.collect.ListMultimap;
import dev.muster.api.v1.UsagePoint;
import dev.muster.model.view.TaskView;
import dev.muster.protocol.v1.StatsReply;
import dev.muster.rules.ProtoTimes;
import dev.muster.rules.UsageSums;
import dev.muster.rules.UsageTimes;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.LongStream;

/** Adds up the nodes' histories at these times, which are in order. */
record HistoryMerger(List<Instant> times) {
  /** By then, every agent has ended the step in which a time lies. */
  private static final Duration LAG = UsageTimes.STEP.plus(UsageTimes.READ_WAIT.multipliedBy(2));

  /** The times are whole steps, so that a plot keeps its points from one request to the next. */
  static HistoryMerger until(Instant now) {
    long step = UsageTimes.STEP.toSeconds();
    long last = now.minus(LAG).getEpochSecond() / step;
    return new HistoryMerger(
        LongStream.rangeClosed(last - UsageTimes.HISTORY.dividedBy(UsageTimes.STEP) + 1, last)
            .mapToObj(number -> Instant.ofEpochSecond(number * step))
            .toList());
  }

  List<com.google.protobuf.Duration> ages(Instant now) {
    return times.stream().map(time -> ProtoTimes.proto(Duration.between(time, now))).toList();
  }

  /** Tells the listener the id of each node that knows nothing of a time when it had a task. */
  List<UsagePoint> merge(
      NodeSamples samples, ListMultimap<String, TaskView> tasksByNode, Consumer<String> onLacking) {
    List<UsagePoint> points = new ArrayList<>();
    for (int index = 0; index < times.size(); index++) {
      Instant time = times.get(index);
      UsagePoint.Builder sum = UsagePoint.newBuilder().setTime(ProtoTimes.timestamp(time));
      for (StatsReply reply : samples.replies().values()) {
        UsagePoint point = pointOf(reply, index);
        if (point.hasUsage()) UsageSums.addTo(sum.getUsageBuilder(), point.getUsage());
        if (point.getPartial()) sum.setPartial(true);
      }
      for (String nodeId : tasksByNode.keySet()) {
        StatsReply reply = samples.replies().getOrDefault(nodeId, StatsReply.getDefaultInstance());
        if (pointOf(reply, index).hasUsage()
            || tasksByNode.get(nodeId).stream().noneMatch(task -> mayHaveRun(task, time))) continue;
        sum.setPartial(true);
        onLacking.accept(nodeId);
      }
      // The zeros of the nodes that ran nothing say nothing about the tasks that are lacking.
      if (sum.getPartial() && sum.getUsage().getMemoryBytes() == 0) sum.clearUsage();
      points.add(sum.build());
    }
    return points;
  }

  private static UsagePoint pointOf(StatsReply reply, int index) {
    return index < reply.getHistoryCount()
        ? reply.getHistory(index)
        : UsagePoint.getDefaultInstance();
  }

  private static boolean mayHaveRun(TaskView task, Instant time) {
    return task.placed()
        && task.desired() != DESIRED_STATE_PREPARE
        && task.createTime().isBefore(time)
        && (!task.finished() || task.since().isAfter(time));
  }
}
