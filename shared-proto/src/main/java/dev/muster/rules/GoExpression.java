package dev.muster.rules;

import static java.util.Objects.requireNonNullElse;

import dev.muster.rules.PlaceholderExpander.Values;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Evaluates what stands between a template's braces: fields, quoted text, function calls,
 * parentheses and pipes. A value is a string or a boolean.
 */
final class GoExpression {
  static final String QUOTED = "(?:\"[^\"\\\\]{0,1024}+\"|`[^`]{0,1024}+`)";

  private static final Map<String, Function<Values, String>> FIELDS =
      new TreeMap<>(
          Map.of(
              ".Service.ID", Values::serviceId,
              ".Service.Name", Values::serviceName,
              ".Task.ID", Values::taskId,
              ".Task.Name", Values::taskName,
              ".Task.Slot", Values::slot,
              ".Node.ID", Values::nodeId,
              ".Node.Hostname", Values::nodeHostname,
              ".Node.Platform.OS", Values::os,
              ".Node.Platform.Architecture", Values::architecture));

  private static final Pattern TOKEN = Pattern.compile(QUOTED + "|[()|]|[^\\s()|]++");
  private static final Pattern PLAIN_LABEL =
      Pattern.compile(
          "index\\s++\\.Service\\.Labels\\s++(" + QUOTED + ")|\\.Service\\.Labels\\.(\\w+)");
  private static final String LABELS = ".Service.Labels";
  private static final Set<String> ENDS_OF_A_CALL = Set.of("", ")", "|");
  private static final int MAX_TOKENS = 200;

  /** Thrown for syntax that is wrong or not supported. Its message quotes the expression. */
  static final class UnsupportedException extends IllegalArgumentException {
    private static final long serialVersionUID = 1;

    UnsupportedException(String message) {
      super(message);
    }
  }

  private final String text;
  private final Values values;
  private final Map<String, UnaryOperator<String>> lookups;
  private final Deque<String> tokens = new ArrayDeque<>();

  private GoExpression(String text, Values values, Map<String, UnaryOperator<String>> lookups) {
    this.text = text;
    this.values = values;
    this.lookups = lookups;
    TOKEN.matcher(text).results().limit(MAX_TOKENS).forEach(token -> tokens.add(token.group()));
  }

  /** The lookups are further functions of one argument, by name. */
  static Object evaluate(String text, Values values, Map<String, UnaryOperator<String>> lookups) {
    var expression = new GoExpression(text, values, lookups);
    if (expression.tokens.size() == MAX_TOKENS) throw expression.unsupported();
    Object value = expression.pipeline();
    if (!expression.tokens.isEmpty()) throw expression.unsupported();
    return value;
  }

  /** Whether the expression is only a field, quoted text, or a label that the service has. */
  static boolean isPlainValue(String text, Values values) {
    Matcher label = PLAIN_LABEL.matcher(text);
    if (!label.matches()) return FIELDS.containsKey(text) || text.matches(QUOTED);
    return values
        .serviceLabels()
        .containsKey(label.group(1) == null ? label.group(2) : unquote(label.group(1)));
  }

  private static String unquote(String quoted) {
    return quoted.substring(1, quoted.length() - 1);
  }

  static boolean isTrue(Object value) {
    return !value.equals("") && !value.equals(false);
  }

  private Object pipeline() {
    Object value = command(List.of());
    while (take("|")) value = command(List.of(value));
    return value;
  }

  /** What is piped in becomes the call's last argument. */
  private Object command(List<Object> piped) {
    if (!peek().matches("[a-z]+")) {
      if (!piped.isEmpty()) throw unsupported();
      return operand();
    }
    String function = tokens.remove();
    if (function.equals("index") && !take(LABELS)) throw unsupported();
    List<Object> arguments = new ArrayList<>();
    while (!ENDS_OF_A_CALL.contains(peek())) arguments.add(operand());
    arguments.addAll(piped);
    if (arguments.isEmpty()) throw unsupported();
    return call(function, arguments);
  }

  private Object operand() {
    if (take("(")) {
      Object value = pipeline();
      if (!take(")")) throw unsupported();
      return value;
    }
    String token = requireNonNullElse(tokens.poll(), "");
    // A quoted string expands to itself, which is how Swarm's users write literal braces.
    if (token.matches(QUOTED)) return unquote(token);
    if (token.matches("\\.Service\\.Labels\\.\\w+"))
      return label(token.substring(LABELS.length() + 1));
    Function<Values, String> field = FIELDS.get(token);
    if (field == null) throw unsupported();
    return field.apply(values);
  }

  private Object call(String function, List<Object> arguments) {
    Object first = arguments.get(0);
    List<Object> rest = arguments.subList(1, arguments.size());
    Object last = arguments.get(arguments.size() - 1);
    boolean unary = lookups.containsKey(function) || Set.of("index", "not").contains(function);
    if (unary != rest.isEmpty()) throw unsupported();
    UnaryOperator<String> lookup = lookups.get(function);
    if (lookup != null) return lookup.apply(first.toString());
    return switch (function) {
      case "index" -> label(first.toString());
      case "not" -> !isTrue(first);
      case "eq" -> rest.contains(first);
      case "ne" -> !rest.contains(first);
      case "and" -> arguments.stream().filter(each -> !isTrue(each)).findFirst().orElse(last);
      case "or" -> arguments.stream().filter(GoExpression::isTrue).findFirst().orElse(last);
      case "join" -> join(first.toString(), rest.stream().map(Object::toString).toList());
      default -> throw unsupported();
    };
  }

  private static String join(String separator, List<String> parts) {
    GoTemplate.checkLength(
        parts.stream().mapToLong(part -> (long) part.length() + separator.length()).sum());
    return String.join(separator, parts);
  }

  private String label(String name) {
    return values.serviceLabels().getOrDefault(name, "");
  }

  private String peek() {
    return requireNonNullElse(tokens.peek(), "");
  }

  private boolean take(String token) {
    return peek().equals(token) && tokens.poll() != null;
  }

  private UnsupportedException unsupported() {
    return new UnsupportedException(
        "{{%s}} cannot be filled in; there are %s".formatted(text, syntax()));
  }

  /** Lists what is supported, for error messages. */
  static String syntax() {
    return String.join(", ", FIELDS.keySet())
        + ", index .Service.Labels \"NAME\", if, eq, ne, and, or, not and join";
  }
}
