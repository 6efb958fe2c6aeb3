package dev.muster.model.stats;

import dev.muster.api.v1.Resources;
import dev.muster.api.v1.Usage;
import dev.muster.api.v1.UsageSummary;
import dev.muster.rules.UsageSums;
import java.util.List;

/** Makes and adds the summaries of tasks, so that a sum never passes off unknown as zero. */
final class UsageSummaries {
  private UsageSummaries() {}

  static UsageSummary idle(Resources limits) {
    return UsageSummary.newBuilder().setUsage(Usage.getDefaultInstance()).setLimits(limits).build();
  }

  static UsageSummary unmeasured(Resources limits) {
    return UsageSummary.newBuilder().setUnmeasuredTasks(1).setLimits(limits).build();
  }

  static UsageSummary measured(Usage usage, Resources limits) {
    UsageSummary.Builder summary =
        UsageSummary.newBuilder().setUsage(usage).setMeasuredTasks(1).setLimits(limits);
    if (limits.getMemoryBytes() > 0)
      summary.setHighestMemoryRatio((double) usage.getMemoryBytes() / limits.getMemoryBytes());
    return summary.build();
  }

  static UsageSummary sum(List<UsageSummary> parts) {
    UsageSummary.Builder sum = UsageSummary.newBuilder();
    Usage.Builder usage = Usage.newBuilder();
    for (UsageSummary part : parts) {
      if (part.getMeasuredTasks() > 0) UsageSums.addTo(usage, part.getUsage());
      if (part.hasHighestMemoryRatio())
        sum.setHighestMemoryRatio(
            Math.max(sum.getHighestMemoryRatio(), part.getHighestMemoryRatio()));
      sum.setMeasuredTasks(sum.getMeasuredTasks() + part.getMeasuredTasks())
          .setUnmeasuredTasks(sum.getUnmeasuredTasks() + part.getUnmeasuredTasks())
          .setRestarts(sum.getRestarts() + part.getRestarts());
    }
    if (sum.getMeasuredTasks() > 0 || sum.getUnmeasuredTasks() == 0) sum.setUsage(usage);
    // Limits stand beside the use of the same tasks. A service in backoff still shows its own.
    parts.stream()
        .filter(part -> part.getMeasuredTasks() > 0 || sum.getMeasuredTasks() == 0)
        .map(UsageSummary::getLimits)
        .reduce(UsageSummaries::add)
        .ifPresent(sum::setLimits);
    return sum.build();
  }

  private static Resources add(Resources one, Resources other) {
    return Resources.newBuilder()
        .setNanoCpus(addLimits(one.getNanoCpus(), other.getNanoCpus()))
        .setMemoryBytes(addLimits(one.getMemoryBytes(), other.getMemoryBytes()))
        .build();
  }

  /** Zero stands for no limit. */
  private static long addLimits(long one, long other) {
    return one == 0 || other == 0 ? 0 : one + other;
  }
}
