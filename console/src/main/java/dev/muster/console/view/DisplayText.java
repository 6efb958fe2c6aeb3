package dev.muster.console.view;

import com.google.common.base.Ascii;
import dev.muster.api.v1.Port;
import dev.muster.api.v1.Service;
import dev.muster.rules.PublishedPorts;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Formats numbers and names for the pages. The browser formats times, in its own zone. */
public final class DisplayText {
  private static final Pattern COMMAND = Pattern.compile("`((?:muster|deploy|docker)\\b[^`]*)`");

  private DisplayText() {}

  /** The last word of a constant: "task" for EVENT_KIND_TASK. */
  public static String of(Enum<?> constant) {
    return Ascii.toLowerCase(constant.name().substring(constant.name().lastIndexOf('_') + 1));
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
    if (service.getWanted() + service.getRunning() + service.getCompleted() == 0) return "none";
    return service.getCompleted() > 0
        ? service.getCompleted() + "/" + service.getWanted() + " completed"
        : service.getRunning() + "/" + service.getWanted();
  }

  public static List<String> ports(List<Port> ports) {
    return ports.stream().map(DisplayText::port).toList();
  }

  static String port(Port port) {
    return PublishedPorts.describe(port).replace("->", " → ");
  }

  /** As in "zone=east", by name. */
  public static List<String> labels(Map<String, String> labels) {
    return labels.keySet().stream().sorted().map(name -> name + "=" + labels.get(name)).toList();
  }

  /** The parts of a message, of which every second one is a command that stood in backticks. */
  public static List<String> splitAtCommands(String message) {
    List<String> parts = new ArrayList<>();
    Matcher command = COMMAND.matcher(message);
    int end = 0;
    while (command.find()) {
      parts.add(message.substring(end, command.start()));
      parts.add(command.group(1));
      end = command.end();
    }
    parts.add(message.substring(end));
    return parts;
  }

  /** With only the start of its id, which is enough for a command. */
  public static String task(String name) {
    return name.replaceAll("(\\.[^.]{8})[^.]*$", "$1");
  }

  /** A share from 0 to 1 as an SVG length. */
  public static String percent(double share) {
    return String.format(Locale.ROOT, "%.2f%%", 100 * Math.max(0, Math.min(1, share)));
  }
}
