package dev.muster.console.view;

import com.google.protobuf.Timestamp;
import dev.muster.api.v1.Stats;
import dev.muster.api.v1.Usage;
import dev.muster.api.v1.UsagePoint;
import dev.muster.rules.CpuAndMemoryFormat;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.DoubleFunction;
import java.util.function.ToDoubleFunction;

/**
 * One figure over time, as SVG paths in a box of 100 by 100. An unknown point is a gap, not a zero.
 *
 * @param top the value at the box's upper edge, as text
 */
public record UsagePlot(
    String title, String latest, String top, String line, String area, Timestamp start) {
  private static final double HEADROOM = 1.15;

  /** CPU and memory, or nothing if no task was seen to use either. */
  public static List<UsagePlot> of(Stats stats) {
    boolean blank =
        isBlank(stats.getTotal().getUsage())
            && stats.getHistoryList().stream().allMatch(point -> isBlank(point.getUsage()));
    return blank ? List.of() : List.of(cpu(stats), memory(stats));
  }

  public static UsagePlot cpu(Stats stats) {
    double limit = stats.getTotal().getLimits().getNanoCpus() / 1e9;
    return of("CPU", stats, Usage::getCpus, 0.01, limit, UsagePlot::cpus);
  }

  public static UsagePlot memory(Stats stats) {
    double limit = (double) stats.getTotal().getLimits().getMemoryBytes();
    return of(
        "Memory",
        stats,
        usage -> (double) usage.getMemoryBytes(),
        1 << 20,
        limit,
        bytes -> CpuAndMemoryFormat.bytes((long) bytes));
  }

  /** As {@code docker stats} has it: 100% is one processor. */
  public static String cpus(double cpus) {
    return String.format(Locale.ROOT, cpus < 0.1 ? "%.1f%%" : "%.0f%%", cpus * 100);
  }

  private static UsagePlot of(
      String title,
      Stats stats,
      ToDoubleFunction<Usage> figure,
      double leastTop,
      double limit,
      DoubleFunction<String> text) {
    // A young service would otherwise be a sliver at the right edge.
    var points =
        new ArrayList<>(
            stats.getHistoryList().stream().dropWhile(point -> isBlank(point.getUsage())).toList());
    // The history ends with the last whole step.
    if (stats.getTotal().hasUsage())
      points.add(
          UsagePoint.newBuilder()
              .setTime(stats.getTime())
              .setUsage(stats.getTotal().getUsage())
              .build());
    double highest = points.stream().map(UsagePoint::getUsage).mapToDouble(figure).max().orElse(0);
    double top = Math.max(leastTop, highest * HEADROOM);
    var line = new StringBuilder();
    var area = new StringBuilder();
    for (int i = 0; i < points.size(); i++) {
      if (!points.get(i).hasUsage()) continue;
      double x = 100.0 * i / Math.max(1, points.size() - 1);
      String place = place(x, 100 - 100 * figure.applyAsDouble(points.get(i).getUsage()) / top);
      boolean first = i == 0 || !points.get(i - 1).hasUsage();
      boolean last = i == points.size() - 1 || !points.get(i + 1).hasUsage();
      line.append(first ? "M" + place : "").append('L').append(place);
      area.append(first ? "M" + place(x, 100) : "")
          .append('L')
          .append(place)
          .append(last ? "V100z" : "");
    }
    String now =
        stats.getTotal().hasUsage()
            ? text.apply(figure.applyAsDouble(stats.getTotal().getUsage()))
            : "unknown";
    return new UsagePlot(
        title,
        limit > 0 ? now + ", limited to " + text.apply(limit) : now,
        text.apply(top),
        line.toString(),
        area.toString(),
        points.isEmpty() ? stats.getTime() : points.get(0).getTime());
  }

  private static boolean isBlank(Usage usage) {
    return usage.getMemoryBytes() == 0 && usage.getCpus() == 0;
  }

  private static String place(double x, double y) {
    return String.format(Locale.ROOT, "%.1f %.1f", x, y);
  }
}
