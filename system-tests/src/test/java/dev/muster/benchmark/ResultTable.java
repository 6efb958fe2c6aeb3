package dev.muster.benchmark;

import com.google.common.math.Quantiles;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;

/** Samples of one quantity: a line for each subject, with median, spread, ratio and target. */
final class ResultTable {
  private static final String LINE = "  %-40s %3s %9s %19s %7s  %s";

  private final String title;
  private final Map<String, List<Double>> samples = new LinkedHashMap<>();
  private final Map<String, PerformanceTarget> targets = new HashMap<>();
  private Optional<String> baseline = Optional.empty();

  ResultTable(String title) {
    this.title = title;
  }

  /** Ratios are to this subject's median. */
  @CanIgnoreReturnValue
  ResultTable against(String subject) {
    baseline = Optional.of(subject);
    return this;
  }

  @CanIgnoreReturnValue
  ResultTable target(String subject, PerformanceTarget target) {
    targets.put(subject, target);
    return this;
  }

  void add(String subject, double sample) {
    samples.computeIfAbsent(subject, first -> new ArrayList<>()).add(sample);
  }

  @Override
  public String toString() {
    var text = new StringBuilder(title).append('\n');
    text.append(LINE.formatted("", "n", "median", "least to most", "ratio", "target")).append('\n');
    samples.keySet().forEach(subject -> text.append(line(subject).stripTrailing()).append('\n'));
    return text.toString();
  }

  private String line(String subject) {
    List<Double> values = samples.get(subject);
    double median = median(subject);
    Optional<Double> ratio = baseline.map(other -> median / median(other));
    return LINE.formatted(
        subject,
        values.size(),
        number(median),
        number(Collections.min(values)) + " to " + number(Collections.max(values)),
        ratio.map(ResultTable::number).orElse(""),
        targets.containsKey(subject) ? targets.get(subject).verdict(median, ratio) : "");
  }

  private double median(String subject) {
    return Quantiles.median().compute(samples.get(subject));
  }

  static String number(double value) {
    return String.format(Locale.ROOT, value < 10 ? "%.2f" : "%,.0f", value);
  }
}
