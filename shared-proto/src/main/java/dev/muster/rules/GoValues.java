package dev.muster.rules;

import static java.util.stream.Collectors.joining;

import com.google.common.collect.ImmutableMap;
import dev.muster.rules.PlaceholderExpander.Values;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;

/**
 * What a template computes with: a String, a Long, a Boolean, {@link Labels} or a {@link Struct}.
 */
final class GoValues {
  private static final String FIELDS =
      ".Service.ID, .Service.Name, .Service.Labels, .Task.ID, .Task.Name, .Task.Slot, .Node.ID, .Node.Hostname,"
          + " .Node.Platform.OS and .Node.Platform.Architecture";

  private GoValues() {}

  record Labels(SortedMap<String, String> byName) {
    @Override
    public String toString() {
      return byName.entrySet().stream()
          .map(label -> label.getKey() + ":" + label.getValue())
          .collect(joining(" ", "map[", "]"));
    }
  }

  record Struct(Map<String, Object> fields) {
    @Override
    public String toString() {
      return fields.values().stream().map(Object::toString).collect(joining(" ", "{", "}"));
    }
  }

  /** The data that Swarm gives a template. */
  static Struct root(Values task) {
    var labels = new Labels(new TreeMap<>(task.serviceLabels()));
    var platform =
        new Struct(ImmutableMap.of("Architecture", task.architecture(), "OS", task.os()));
    return new Struct(
        ImmutableMap.of(
            "Service",
                new Struct(
                    ImmutableMap.of(
                        "ID", task.serviceId(), "Name", task.serviceName(), "Labels", labels)),
            "Node",
                new Struct(
                    ImmutableMap.of(
                        "ID",
                        task.nodeId(),
                        "Hostname",
                        task.nodeHostname(),
                        "Platform",
                        platform)),
            "Task",
                new Struct(
                    ImmutableMap.of(
                        "ID", task.taskId(), "Name", task.taskName(), "Slot", task.slot()))));
  }

  /** A label that the service lacks is empty. */
  static Object field(Object owner, String name) {
    if (owner instanceof Labels labels) return labels.byName().getOrDefault(name, "");
    Object value = owner instanceof Struct struct ? struct.fields().get(name) : null;
    if (value == null)
      throw new IllegalArgumentException(
          "there is no such field; there are "
              + FIELDS
              + ". Inside range and with, they begin with $");
    return value;
  }

  static boolean isTrue(Object value) {
    if (value instanceof Labels labels) return !labels.byName().isEmpty();
    return !value.equals("") && !value.equals(false) && !value.equals(0L);
  }

  static String text(Object value, String user) {
    if (value instanceof String text) return text;
    throw new IllegalArgumentException(user + " needs text, and got " + kind(value));
  }

  static long number(Object value, String user) {
    if (value instanceof Long number) return number;
    throw new IllegalArgumentException(user + " needs a number, and got " + kind(value));
  }

  static String kind(Object value) {
    if (value instanceof String) return "text (which every field is, even .Task.Slot)";
    if (value instanceof Long) return "a number";
    return value instanceof Boolean ? "true or false" : "a group of fields";
  }
}
