package dev.muster.console.view;

import com.google.common.base.Ascii;
import com.google.common.base.Splitter;
import com.google.common.collect.Iterables;
import dev.muster.api.v1.Port;
import dev.muster.api.v1.Service;
import dev.muster.rules.PublishedPorts;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** Formats numbers and names for the pages. The browser formats times, in its own zone. */
public final class Words {
  private Words() {}

  /** The last word of a constant: "task" for EVENT_KIND_TASK. */
  public static String of(Enum<?> constant) {
    return Ascii.toLowerCase(Iterables.getLast(Splitter.on('_').split(constant.name())));
  }

  /** As in "50,000". */
  public static String number(long number) {
    return String.format(Locale.ROOT, "%,d", number);
  }

  /** As in "1 task" or "3 tasks". */
  public static String count(long count, String noun) {
    return number(count) + " " + noun + (count == 1 ? "" : "s");
  }

  public static String capitalized(String text) {
    return text.isEmpty() ? text : Ascii.toUpperCase(text.substring(0, 1)) + text.substring(1);
  }

  /** As in "2/3" or "1/1 completed". */
  public static String replicas(Service service) {
    return service.getCompleted() > 0
        ? service.getCompleted() + "/" + service.getWanted() + " completed"
        : service.getRunning() + "/" + service.getWanted();
  }

  public static List<String> ports(List<Port> ports) {
    return ports.stream().map(port -> PublishedPorts.describe(port).replace("->", " → ")).toList();
  }

  /** As in "zone=east", by name. */
  public static List<String> labels(Map<String, String> labels) {
    return labels.keySet().stream().sorted().map(name -> name + "=" + labels.get(name)).toList();
  }

  /** The parts of a message, of which every second one stood between backticks. */
  public static List<String> splitAtBackticks(String message) {
    return Splitter.on('`').splitToList(message);
  }

  /** A share from 0 to 1 as an SVG length. */
  public static String percent(double share) {
    return String.format(Locale.ROOT, "%.2f%%", 100 * Math.max(0, Math.min(1, share)));
  }
}
