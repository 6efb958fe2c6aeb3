package dev.muster.model.command;

import com.google.protobuf.Descriptors.EnumValueDescriptor;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Message;
import dev.muster.model.ApiException;
import dev.muster.rules.MusterLabels;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** Collects a request's validation errors, each with its location, to report them all at once. */
final class ValidationErrors {
  private static final long LONGEST_SECONDS = Duration.ofDays(365L * 100).toSeconds();

  private final List<String> errors = new ArrayList<>();
  private String location = "";

  /** Sets the location of the errors that follow. */
  void setLocation(String next) {
    location = next;
  }

  boolean isEmpty() {
    return errors.isEmpty();
  }

  void throwIfAny() {
    if (!errors.isEmpty()) throw ApiException.invalid(String.join("\n", errors));
  }

  void check(boolean condition, String error) {
    if (!condition) errors.add(location + ": " + error);
  }

  void checkParses(Runnable parse) {
    try {
      parse.run();
    } catch (IllegalArgumentException error) {
      check(false, String.valueOf(error.getMessage()));
    }
  }

  void checkUnique(String what, Stream<String> names) {
    Set<String> seen = new HashSet<>();
    names.forEach(name -> check(seen.add(name), what + " '" + name + "' is given twice"));
  }

  void labels(Map<String, String> labels) {
    labels.forEach(
        (label, value) -> {
          check(!label.isEmpty(), "a label has no name");
          MusterLabels.validate(label, value)
              .ifPresent(error -> check(false, "label '" + label + "' " + error));
        });
  }

  /**
   * Checks recursively for values that protobuf accepts but Muster does not, such as unknown enum
   * values, negative durations and NUL characters.
   */
  void checkValues(Message message) {
    checkNoUnknownFields(message);
    for (var field : message.getAllFields().entrySet()) {
      if (field.getValue() instanceof List<?> values)
        values.forEach(each -> value(field.getKey(), each));
      else value(field.getKey(), field.getValue());
    }
  }

  void checkNoUnknownFields(Message message) {
    Set<Integer> unknown = message.getUnknownFields().asMap().keySet();
    check(
        unknown.isEmpty(),
        message.getDescriptorForType().getName()
            + " has fields that this version does not know: "
            + unknown);
  }

  private void value(FieldDescriptor field, Object value) {
    String name = field.getName();
    if (value instanceof com.google.protobuf.Duration length) {
      check(
          length.getSeconds() >= 0
              && length.getNanos() >= 0
              && length.getSeconds() <= LONGEST_SECONDS,
          name + " is negative or too long");
    } else if (value instanceof Message part) {
      checkValues(part);
    } else if (value instanceof EnumValueDescriptor constant) {
      check(constant.getIndex() >= 0, name + " has the unknown value " + constant.getNumber());
    } else if (value instanceof Integer number) {
      check(number >= 0, name + " is too large");
    } else if (value instanceof Long number && field.getType() == FieldDescriptor.Type.UINT64) {
      check(number >= 0, name + " is too large");
    } else if (value instanceof String text) {
      check(text.indexOf('\0') < 0, name + " holds a NUL character");
    }
  }
}
