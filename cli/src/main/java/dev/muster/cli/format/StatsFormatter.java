package dev.muster.cli.format;

import dev.muster.api.v1.NetworkUsage;
import dev.muster.api.v1.NodeStats;
import dev.muster.api.v1.ServiceStats;
import dev.muster.api.v1.Stats;
import dev.muster.api.v1.TaskStats;
import dev.muster.api.v1.Usage;
import dev.muster.api.v1.UsagePoint;
import dev.muster.api.v1.UsageSummary;
import dev.muster.rules.CpuAndMemoryFormat;
import java.util.Locale;
import java.util.function.Function;
import java.util.function.ToDoubleFunction;

/** The tables of {@code muster stats}. A figure that is unknown is "?", and never zero. */
public final class StatsFormatter {
  private static final double NANO = 1e9;

  /** One row's figures. A partial sum lacks some tasks. */
  private record Figures(boolean known, boolean partial, Usage usage) {
    static Figures of(UsageSummary summary) {
      return new Figures(summary.hasUsage(), summary.getUnmeasuredTasks() > 0, summary.getUsage());
    }

    static Figures of(UsagePoint point) {
      return new Figures(point.hasUsage(), point.getPartial(), point.getUsage());
    }

    String cpu() {
      return show(String.format(Locale.ROOT, "%.1f%%", 100 * usage.getCpus()));
    }

    String memory() {
      return show(CpuAndMemoryFormat.bytes(usage.getMemoryBytes()));
    }

    String traffic(ToDoubleFunction<NetworkUsage> rate) {
      if (!usage.hasNetwork()) return known && !partial ? "-" : "?";
      return show(
          CpuAndMemoryFormat.bytes(Math.round(rate.applyAsDouble(usage.getNetwork()))) + "/s");
    }

    private String show(String figure) {
      if (!known) return "?";
      return partial ? ">=" + figure : figure;
    }
  }

  private StatsFormatter() {}

  public static String services(Stats stats) {
    var table =
        new TextTable<>(stats.getServicesList())
            .column("SERVICE", ServiceStats::getName)
            .column("TASKS", service -> tasks(service.getSummary()));
    return againstLimits(table, ServiceStats::getSummary)
        .column("NOTE", service -> note(service.getSummary()))
        .toString();
  }

  public static String tasks(Stats stats) {
    var table =
        new TextTable<>(stats.getTasksList())
            .column("TASK", TaskStats::getName)
            .column("NODE", TaskStats::getNode);
    return againstLimits(table, TaskStats::getSummary)
        .column("NOTE", task -> isIdle(task.getSummary()) ? "no container runs" : task.getReason())
        .toString();
  }

  public static String nodes(Stats stats) {
    Function<NodeStats, Figures> figures = node -> Figures.of(node.getSummary());
    var table =
        new TextTable<>(stats.getNodesList())
            .column("NODE", NodeStats::getName)
            .column("TASKS", node -> tasks(node.getSummary()))
            .column("CPU", node -> figures.apply(node).cpu())
            .column("RESERVED", node -> percent(node.getReserved().getNanoCpus() / NANO))
            .column("CAPACITY", node -> cpuCapacity(node.getCapacity().getNanoCpus()))
            .column("MEMORY", node -> figures.apply(node).memory())
            .column(
                "RESERVED", node -> CpuAndMemoryFormat.bytes(node.getReserved().getMemoryBytes()))
            .column("CAPACITY", node -> memoryCapacity(node.getCapacity().getMemoryBytes()));
    return withTraffic(table, figures)
        .column("RESTARTS", node -> node.getSummary().getRestarts())
        .column("NOTE", node -> note(node.getSummary()))
        .toString();
  }

  /** Begins with the first point at which any task ran. */
  public static String history(Stats stats) {
    var points =
        stats.getHistoryList().stream()
            .dropWhile(point -> !point.getPartial() && point.getUsage().getMemoryBytes() == 0)
            .toList();
    var table =
        new TextTable<>(points)
            .column("TIME", point -> HumanFormat.time(point.getTime()))
            .column("CPU", point -> Figures.of(point).cpu())
            .column("MEMORY", point -> Figures.of(point).memory());
    return withTraffic(table, (UsagePoint point) -> Figures.of(point)).toString();
  }

  private static <T> TextTable<T> againstLimits(
      TextTable<T> table, Function<T, UsageSummary> summary) {
    Function<T, Figures> figures = row -> Figures.of(summary.apply(row));
    table
        .column("CPU", row -> figures.apply(row).cpu())
        .column("MEMORY", row -> figures.apply(row).memory())
        .column("LIMIT", row -> memoryLimit(summary.apply(row)))
        .column("FULLEST", row -> fullest(summary.apply(row)));
    return withTraffic(table, figures).column("RESTARTS", row -> summary.apply(row).getRestarts());
  }

  private static <T> TextTable<T> withTraffic(TextTable<T> table, Function<T, Figures> figures) {
    return table
        .column(
            "NET IN", row -> figures.apply(row).traffic(NetworkUsage::getReceivedBytesPerSecond))
        .column("NET OUT", row -> figures.apply(row).traffic(NetworkUsage::getSentBytesPerSecond));
  }

  private static String memoryLimit(UsageSummary summary) {
    long limit = summary.getLimits().getMemoryBytes();
    if (limit == 0) return "-";
    String figure = CpuAndMemoryFormat.bytes(limit);
    // Without a measured task, the sum has the limits of all.
    return summary.getMeasuredTasks() == 0 ? figure : Figures.of(summary).show(figure);
  }

  private static String memoryCapacity(long bytes) {
    return bytes == 0 ? "?" : CpuAndMemoryFormat.bytes(bytes);
  }

  private static String cpuCapacity(long nanoCpus) {
    return nanoCpus == 0 ? "?" : percent(nanoCpus / NANO);
  }

  private static String fullest(UsageSummary summary) {
    if (summary.hasUsage() && !summary.hasHighestMemoryRatio()) return "-";
    return Figures.of(summary).show(percent(summary.getHighestMemoryRatio()));
  }

  private static String percent(double share) {
    return Math.round(100 * share) + "%";
  }

  private static boolean isIdle(UsageSummary summary) {
    return tasks(summary) == 0;
  }

  private static int tasks(UsageSummary summary) {
    return summary.getMeasuredTasks() + summary.getUnmeasuredTasks();
  }

  private static String note(UsageSummary summary) {
    if (summary.getUnmeasuredTasks() == 0) return "";
    return "%d of %d not measured".formatted(summary.getUnmeasuredTasks(), tasks(summary));
  }
}
