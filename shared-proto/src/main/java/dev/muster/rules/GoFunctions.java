package dev.muster.rules;

import static dev.muster.rules.GoValues.number;
import static dev.muster.rules.GoValues.text;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.escape.Escaper;
import com.google.common.escape.Escapers;
import com.google.common.net.PercentEscaper;
import com.google.protobuf.ByteString;
import dev.muster.rules.GoValues.Labels;
import java.util.Arrays;
import java.util.List;
import java.util.Set;

/** Go's built-in template functions, and Swarm's "join". As in Go, text is measured in bytes. */
final class GoFunctions {
  static final Set<String> NAMES =
      Set.of(
          "and",
          "or",
          "not",
          "eq",
          "ne",
          "lt",
          "le",
          "gt",
          "ge",
          "len",
          "index",
          "slice",
          "print",
          "println",
          "printf",
          "html",
          "js",
          "urlquery",
          "join");

  private static final Escaper QUERY = new PercentEscaper("-_.~", /* plusForSpace= */ true);
  private static final Escaper HTML =
      Escapers.builder()
          .addEscape('"', "&#34;")
          .addEscape('\'', "&#39;")
          .addEscape('&', "&amp;")
          .addEscape('<', "&lt;")
          .addEscape('>', "&gt;")
          .addEscape('\0', "\uFFFD")
          .build();

  /** A call that is well formed, and fails for these values. It may work for a task's. */
  static final class UnfitValueException extends IllegalArgumentException {
    private static final long serialVersionUID = 1;

    /** Of the type that the call would have given. */
    final transient Object blankResult;

    UnfitValueException(String message, Object blankResult) {
      super(message);
      this.blankResult = blankResult;
    }
  }

  private GoFunctions() {}

  /** Whether the function takes so many arguments. One that is not built in takes one. */
  static boolean takes(String function, int count) {
    return switch (function) {
      case "print", "println", "html", "js", "urlquery" -> true;
      case "and", "or", "printf", "join" -> count >= 1;
      case "eq", "ne" -> count >= 2;
      case "lt", "le", "gt", "ge", "index" -> count == 2;
      case "slice" -> count >= 1 && count <= 3;
      default -> count == 1;
    };
  }

  /** Not for "and" and "or", which evaluate their own arguments. */
  static Object call(String function, List<Object> arguments) {
    return switch (function) {
      case "print" -> GoFormatter.print(arguments);
      case "println" -> GoFormatter.println(arguments);
      case "html" -> HTML.escape(GoFormatter.print(arguments));
      case "js" -> GoFormatter.escapeJavaScript(GoFormatter.print(arguments));
      // The escaper would refuse half a character with a message that quotes the whole text.
      case "urlquery" ->
          QUERY.escape(new String(GoFormatter.print(arguments).getBytes(UTF_8), UTF_8));
      default -> call(function, arguments.get(0), arguments.subList(1, arguments.size()));
    };
  }

  private static Object call(String function, Object first, List<Object> rest) {
    return switch (function) {
      case "not" -> !GoValues.isTrue(first);
      case "eq" -> rest.stream().anyMatch(other -> equal(first, other));
      case "ne" -> rest.stream().noneMatch(other -> equal(first, other));
      case "lt" -> compare(function, first, rest.get(0)) < 0;
      case "le" -> compare(function, first, rest.get(0)) <= 0;
      case "gt" -> compare(function, first, rest.get(0)) > 0;
      case "ge" -> compare(function, first, rest.get(0)) >= 0;
      case "len" ->
          (long)
              (first instanceof Labels labels
                  ? labels.byName().size()
                  : bytes(first, function).length);
      case "index" -> index(first, rest.get(0));
      case "slice" -> slice(bytes(first, function), rest);
      case "printf" -> GoFormatter.printf(text(first, function), rest);
      case "join" ->
          join(text(first, function), rest.stream().map(part -> text(part, function)).toList());
      default -> throw new IllegalStateException("no function " + function);
    };
  }

  private static boolean equal(Object one, Object other) {
    if (one.getClass() != other.getClass() || one instanceof Record)
      throw new IllegalArgumentException(
          GoValues.kind(one) + " cannot be compared with " + GoValues.kind(other));
    return one.equals(other);
  }

  private static int compare(String function, Object one, Object other) {
    return one instanceof Long number
        ? Long.compare(number, number(other, function))
        : Arrays.compareUnsigned(bytes(one, function), bytes(other, function));
  }

  private static Object index(Object indexed, Object key) {
    if (indexed instanceof Labels) return GoValues.field(indexed, text(key, "a label's name"));
    byte[] bytes = bytes(indexed, "index");
    long at = number(key, "an index into text");
    if (at < 0 || at >= bytes.length)
      throw new UnfitValueException("the index is out of range", 0L);
    return Byte.toUnsignedLong(bytes[(int) at]);
  }

  private static String slice(byte[] bytes, List<Object> bounds) {
    long from = bounds.isEmpty() ? 0 : number(bounds.get(0), "slice");
    long to = bounds.size() < 2 ? bytes.length : number(bounds.get(1), "slice");
    if (from < 0 || from > to || to > bytes.length)
      throw new UnfitValueException("the slice is out of range", "");
    ByteString part = ByteString.copyFrom(bytes, (int) from, (int) (to - from));
    if (!part.isValidUtf8()) throw new UnfitValueException("the slice cuts a character in two", "");
    return part.toStringUtf8();
  }

  private static String join(String separator, List<String> parts) {
    GoTemplate.checkLength(
        parts.stream().mapToLong(part -> (long) part.length() + separator.length()).sum());
    return String.join(separator, parts);
  }

  private static byte[] bytes(Object value, String function) {
    return text(value, function).getBytes(UTF_8);
  }
}
