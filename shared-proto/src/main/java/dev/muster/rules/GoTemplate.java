package dev.muster.rules;

import com.google.common.collect.Maps;
import dev.muster.rules.GoInterpreter.Run;
import dev.muster.rules.GoSyntax.Call;
import dev.muster.rules.GoSyntax.Conditional;
import dev.muster.rules.GoSyntax.Dot;
import dev.muster.rules.GoSyntax.Expression;
import dev.muster.rules.GoSyntax.Field;
import dev.muster.rules.GoSyntax.Literal;
import dev.muster.rules.GoSyntax.Node;
import dev.muster.rules.GoSyntax.Pipeline;
import dev.muster.rules.GoSyntax.Range;
import dev.muster.rules.GoSyntax.Text;
import dev.muster.rules.PlaceholderExpander.Values;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.UnaryOperator;

/**
 * A text in Go's template syntax: a value of a stack file, or a whole secret or config. Every
 * method throws an {@link IllegalArgumentException} that says what is wrong and where.
 */
final class GoTemplate {
  private static final long FILE_WORK = 1_000_000L * GoInterpreter.STEP;

  /** Smaller, since one stack may hold thousands of values. */
  private static final long VALUE_WORK = 20_000L * GoInterpreter.STEP;

  /** Smaller still while a value is checked, so that a check costs no more than the file's size. */
  private static final long BLANK_WORK_PER_CHARACTER = 32L * GoInterpreter.STEP;

  private static final Expression LABELS = new Field(new Field(new Dot(), "Service"), "Labels");

  private final String text;
  private final boolean isFile;
  private final Set<String> lookups;
  private final GoTemplateParser parser;
  private final List<Node> nodes;

  private GoTemplate(String text, boolean isFile, Set<String> lookups) {
    this.text = text;
    this.isFile = isFile;
    this.lookups = lookups;
    parser = new GoTemplateParser(text, isFile, lookups);
    try {
      nodes = parser.parse();
    } catch (GoAction.InvalidException error) {
      throw located(error);
    }
  }

  /** Braces that mention no service, task or node are left for another program. */
  static GoTemplate ofValue(String text) {
    return new GoTemplate(text, /* isFile= */ false, Set.of());
  }

  /**
   * All braces are the template's. An error never quotes the file, which may be a secret.
   *
   * @param lookups the names of further functions of one argument
   */
  static GoTemplate ofFile(String text, Set<String> lookups) {
    return new GoTemplate(text, /* isFile= */ true, lookups);
  }

  /** Fills in a value of a stack file. */
  static String expand(String text, Values values) {
    return text.contains("{{") ? ofValue(text).expand(values, Map.of()) : text;
  }

  static void checkLength(long characters) {
    if (characters > InputLimits.FILE_BYTES) {
      throw new IllegalArgumentException("the text is too large once {{...}} is filled in");
    }
  }

  String expand(Values values, Map<String, UnaryOperator<String>> functions) {
    return run(Run.REAL, nodes, values, functions);
  }

  /** Looks for mistakes in every branch, and returns the text for a task whose values are empty. */
  String expandBlank() {
    Map<String, UnaryOperator<String>> blanks = Maps.toMap(lookups, function -> name -> "");
    run(Run.EVERY_BRANCH, nodes, PlaceholderExpander.BLANK, blanks);
    return run(Run.BLANK, nodes, PlaceholderExpander.BLANK, blanks);
  }

  /** Like {@link #expand}, but leaves all from the first block, call or missing label as it is. */
  String preview(Values values) {
    for (int at = 0; at < nodes.size(); at++) {
      Node node = nodes.get(at);
      if (node instanceof Text || (node instanceof Pipeline printed && isPlain(printed, values)))
        continue;
      return run(Run.REAL, nodes.subList(0, at), values, Map.of())
          + text.substring(opening(node).start());
    }
    return expand(values, Map.of());
  }

  boolean calls(String function) {
    return parser.calls(function);
  }

  /** Whether it prints only quoted text, a field, or a label that the service has. */
  private static boolean isPlain(Pipeline pipeline, Values values) {
    Expression value = pipeline.value();
    if (!pipeline.variables().isEmpty()) return false;
    if (value instanceof Call call)
      return call.function().equals("index")
          && call.arguments().get(0).equals(LABELS)
          && call.arguments().get(1) instanceof Literal name
          && values.serviceLabels().containsKey(name.value().toString());
    if (!(value instanceof Field field)) return value instanceof Literal;
    if (field.owner().equals(LABELS)) return values.serviceLabels().containsKey(field.name());
    Expression owner = field.owner();
    while (owner instanceof Field outer) owner = outer.owner();
    return owner instanceof Dot && !Set.of("Labels", "Service").contains(field.name());
  }

  private static GoAction opening(Node node) {
    if (node instanceof Conditional block) return block.branches().get(0).condition().action();
    return node instanceof Range block ? block.items().action() : ((Pipeline) node).action();
  }

  private String run(
      Run run, List<Node> part, Values values, Map<String, UnaryOperator<String>> functions) {
    long valueWork =
        run == Run.REAL
            ? VALUE_WORK
            : Math.min(VALUE_WORK, BLANK_WORK_PER_CHARACTER * text.length());
    long maxWork = (isFile ? FILE_WORK : valueWork) + (long) GoInterpreter.STEP * text.length();
    try {
      return new GoInterpreter(run, values, functions, maxWork).run(part);
    } catch (GoAction.InvalidException error) {
      throw located(error);
    }
  }

  private IllegalArgumentException located(GoAction.InvalidException error) {
    if (!isFile)
      return new IllegalArgumentException(
          "{{%s}} cannot be filled in: %s".formatted(error.body, error.getMessage()));
    long line = text.chars().limit(error.offset).filter(each -> each == '\n').count() + 1;
    int column = error.offset - text.lastIndexOf('\n', error.offset - 1);
    return new IllegalArgumentException(
        "line %d of the template, at column %d: %s".formatted(line, column, error.getMessage()));
  }
}
