package dev.muster.rules;

import static dev.muster.rules.GoExpression.QUOTED;

import com.google.common.collect.Maps;
import dev.muster.rules.PlaceholderExpander.Values;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Map;
import java.util.TreeSet;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Expands one string, using the subset of Go's template syntax that stack files need. */
final class GoTemplate {
  private static final Pattern ACTION =
      Pattern.compile("\\{\\{(-\\s)?(\\s*+" + QUOTED + "\\s*?|[^{}]*?)(\\s-)?}}");
  private static final Pattern EXPANDABLE =
      Pattern.compile("^" + QUOTED + "\\z|(?<![\\w.])\\.(Service|Task|Node)\\.");

  /** The state of an open "if": in the chosen branch, still looking for it, or past it. */
  private enum Branch {
    TAKEN,
    AWAITED,
    OVER
  }

  private enum Mode {
    VALUE,
    PREVIEW,
    FILE
  }

  private final Values values;
  private final Map<String, UnaryOperator<String>> lookups;
  private final Mode mode;
  private final StringBuilder output = new StringBuilder();
  private final Deque<Branch> branches = new ArrayDeque<>();

  private int position;

  private GoTemplate(Values values, Map<String, UnaryOperator<String>> lookups, Mode mode) {
    this.values = values;
    this.lookups = lookups;
    this.mode = mode;
  }

  /** Throws an {@link IllegalArgumentException} for unsupported syntax, whatever the values are. */
  static String expand(String text, Values values) {
    return text.contains("{{") ? new GoTemplate(values, Map.of(), Mode.VALUE).expand(text) : text;
  }

  /**
   * Like {@link #expand}, but leaves all from the first condition, call or missing label as it is.
   */
  static String preview(String text, Values values) {
    return new GoTemplate(values, Map.of(), Mode.PREVIEW).expand(text);
  }

  /**
   * Expands a whole file, in which all braces are the template's. An error gives its line and never
   * quotes it, since the file may be a secret.
   */
  static String expandFile(String text, Values values, Map<String, UnaryOperator<String>> lookups) {
    var template = new GoTemplate(values, lookups, Mode.FILE);
    try {
      return template.expand(text);
    } catch (IllegalArgumentException error) {
      long line = text.chars().limit(template.position).filter(each -> each == '\n').count() + 1;
      String cause =
          error instanceof GoExpression.UnsupportedException
              ? "{{...}} cannot be filled in; there are "
                  + String.join(", ", new TreeSet<>(lookups.keySet()))
                  + ", "
                  + GoExpression.syntax()
              : error.getMessage();
      throw new IllegalArgumentException("line " + line + " of the template: " + cause);
    }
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
      if (mode != Mode.FILE && branches.isEmpty() && !EXPANDABLE.matcher(expression).find())
        continue;
      String before = plainText(text, at, action.start());
      position = action.start();
      write(action.group(1) == null ? before : before.stripTrailing());
      if (mode == Mode.PREVIEW && !GoExpression.isPlainValue(expression, values))
        return output.append(text, action.start(), text.length()).toString();
      execute(expression);
      at = action.end();
      while (action.group(3) != null
          && at < text.length()
          && Character.isWhitespace(text.charAt(at))) at++;
    }
    if (!branches.isEmpty()) throw new IllegalArgumentException("an {{if}} has no {{end}}");
    return output.append(plainText(text, at, text.length())).toString();
  }

  private String plainText(String text, int from, int to) {
    String plain = text.substring(from, to);
    if (mode != Mode.FILE || !plain.contains("{{")) return plain;
    position = from + plain.indexOf("{{");
    throw new IllegalArgumentException("a {{ is not closed, or has braces inside");
  }

  private void execute(String expression) {
    if (expression.startsWith("/*") && expression.endsWith("*/")) return;
    if (expression.startsWith("if ")) {
      Branch branch =
          holds(expression.substring("if ".length()), writing()) ? Branch.TAKEN : Branch.AWAITED;
      branches.push(writing() ? branch : Branch.OVER);
    } else if (branches.isEmpty() || !expression.matches("(?s)end|else|else if .*")) {
      write(evaluate(expression, writing()).toString());
    } else if (expression.equals("end")) {
      branches.pop();
    } else {
      boolean awaited = branches.pop() == Branch.AWAITED;
      boolean holds =
          expression.equals("else") || holds(expression.substring("else if ".length()), awaited);
      branches.push(!awaited ? Branch.OVER : holds ? Branch.TAKEN : Branch.AWAITED);
    }
  }

  private boolean writing() {
    return branches.isEmpty() || branches.peek() == Branch.TAKEN;
  }

  private void write(String text) {
    if (writing()) checkLength(output.append(text).length());
  }

  private boolean holds(String condition, boolean reached) {
    return GoExpression.isTrue(evaluate(condition, reached));
  }

  /** In a branch that is not taken, only the syntax is checked, so nothing is looked up. */
  private Object evaluate(String expression, boolean reached) {
    return GoExpression.evaluate(
        expression,
        values,
        reached ? lookups : Maps.transformValues(lookups, lookup -> name -> ""));
  }
}
