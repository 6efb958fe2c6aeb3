package dev.muster.rules;

import static java.util.Objects.requireNonNullElse;

import dev.muster.rules.PlaceholderExpander.Values;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Expands one string, using the subset of Go's template syntax that stack files need. */
final class GoTemplate {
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
  private static final String QUOTED = "(?:\"[^\"\\\\]{0,1024}+\"|`[^`]{0,1024}+`)";
  private static final Pattern ACTION =
      Pattern.compile("\\{\\{(-\\s)?(\\s*+" + QUOTED + "\\s*?|[^{}]*?)(\\s-)?}}");
  private static final Pattern EXPANDABLE =
      Pattern.compile("^" + QUOTED + "\\z|(?<![\\w.])\\.(Service|Task|Node)\\.");
  private static final Pattern LABEL =
      Pattern.compile(
          "index\\s++\\.Service\\.Labels\\s++(" + QUOTED + ")|\\.Service\\.Labels\\.(\\w+)");
  private static final Pattern OPERAND =
      Pattern.compile("\\s*+(?:\\(([^()]*+)\\)|(" + QUOTED + "|\\S++))");
  private static final Pattern COMPARISON = Pattern.compile("(eq|ne)\\s(.*)", Pattern.DOTALL);

  /** The state of an open "if": in the chosen branch, still looking for it, or past it. */
  private enum Branch {
    TAKEN,
    AWAITED,
    OVER
  }

  private final Values values;
  private final boolean preview;
  private final StringBuilder output = new StringBuilder();
  private final Deque<Branch> branches = new ArrayDeque<>();

  private GoTemplate(Values values, boolean preview) {
    this.preview = preview;
    this.values = values;
  }

  /** Throws an {@link IllegalArgumentException} for unsupported syntax, whatever the values are. */
  static String expand(String text, Values values) {
    return text.contains("{{") ? new GoTemplate(values, /* preview= */ false).expand(text) : text;
  }

  /** Like {@link #expand}, but leaves all from the first condition or missing label as it is. */
  static String preview(String text, Values values) {
    return new GoTemplate(values, /* preview= */ true).expand(text);
  }

  static void checkLength(long characters) {
    if (characters > InputLimits.FILE_BYTES) {
      throw new IllegalArgumentException("the text is too large once {{...}} is filled in");
    }
  }

  private String expand(String text) {
    int at = 0;
    for (Matcher action = ACTION.matcher(text); action.find(); ) {
      String expression = action.group(2).strip();
      if (branches.isEmpty() && !EXPANDABLE.matcher(expression).find()) continue;
      String before = text.substring(at, action.start());
      write(action.group(1) == null ? before : before.stripTrailing());
      if (preview && (expression.startsWith("if ") || isMissingLabel(expression)))
        return output.append(text, action.start(), text.length()).toString();
      execute(expression);
      at = action.end();
      while (action.group(3) != null
          && at < text.length()
          && Character.isWhitespace(text.charAt(at))) at++;
    }
    if (!branches.isEmpty()) throw new IllegalArgumentException("an {{if}} has no {{end}}");
    return output.append(text, at, text.length()).toString();
  }

  private void execute(String expression) {
    if (expression.startsWith("if ")) {
      Branch branch = holds(expression.substring("if ".length())) ? Branch.TAKEN : Branch.AWAITED;
      branches.push(writing() ? branch : Branch.OVER);
    } else if (branches.isEmpty() || !expression.matches("(?s)end|else|else if .*")) {
      write(value(expression));
    } else if (expression.equals("end")) {
      branches.pop();
    } else {
      boolean holds = expression.equals("else") || holds(expression.substring("else if ".length()));
      boolean awaited = branches.pop() == Branch.AWAITED;
      branches.push(!awaited ? Branch.OVER : holds ? Branch.TAKEN : Branch.AWAITED);
    }
  }

  private boolean writing() {
    return branches.isEmpty() || branches.peek() == Branch.TAKEN;
  }

  private void write(String text) {
    if (writing()) checkLength(output.append(text).length());
  }

  private boolean holds(String condition) {
    Matcher comparison = COMPARISON.matcher(condition.strip());
    if (!comparison.matches()) return !value(condition.strip()).isEmpty();
    List<String> operands = new ArrayList<>();
    for (Matcher operand = OPERAND.matcher(comparison.group(2)); operand.find(); ) {
      operands.add(value(requireNonNullElse(operand.group(1), operand.group(2)).strip()));
    }
    if (operands.size() < 2) throw unknown(condition);
    return operands.subList(1, operands.size()).contains(operands.get(0))
        == comparison.group(1).equals("eq");
  }

  private String value(String expression) {
    // A quoted string expands to itself, which is how Swarm's users write literal braces.
    if (expression.matches(QUOTED)) return expression.substring(1, expression.length() - 1);
    Function<Values, String> field = FIELDS.get(expression);
    if (field != null) return field.apply(values);
    Matcher label = LABEL.matcher(expression);
    if (!label.matches()) throw unknown(expression);
    return values.serviceLabels().getOrDefault(labelName(label), "");
  }

  private boolean isMissingLabel(String expression) {
    Matcher label = LABEL.matcher(expression);
    return label.matches() && !values.serviceLabels().containsKey(labelName(label));
  }

  private String labelName(Matcher label) {
    return label.group(1) == null ? label.group(2) : value(label.group(1));
  }

  private static IllegalArgumentException unknown(String expression) {
    return new IllegalArgumentException(
        "{{%s}} cannot be filled in; there are %s, index .Service.Labels \"NAME\", and if with eq or ne"
            .formatted(expression, String.join(", ", FIELDS.keySet())));
  }
}
