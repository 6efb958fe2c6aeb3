package dev.muster.rules;

import com.google.common.base.CharMatcher;
import dev.muster.rules.GoSyntax.Branch;
import dev.muster.rules.GoSyntax.Conditional;
import dev.muster.rules.GoSyntax.Jump;
import dev.muster.rules.GoSyntax.Node;
import dev.muster.rules.GoSyntax.Pipeline;
import dev.muster.rules.GoSyntax.Range;
import dev.muster.rules.GoSyntax.Text;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Parses a template's text and blocks. Throws a {@link GoAction.InvalidException}. */
final class GoTemplateParser {
  private static final Pattern QUOTED = Pattern.compile("\"[^\"\\\\]*+\"|`[^`]*+`");
  private static final Pattern FIELD = Pattern.compile("(?<![\\w.])\\.(Service|Task|Node)\\.");
  private static final Pattern VARIABLE = Pattern.compile("\\$\\w+");
  private static final CharMatcher WHITE_SPACE = CharMatcher.anyOf(GoAction.WHITE_SPACE);
  private static final int MAX_DEPTH = 50;
  private static final int SCANS_PER_CHARACTER = 20;

  /** The "else" or "end" that closed a block, with the rest of its action. */
  private record Closer(GoAction action, boolean isEnd, GoPipelineParser rest) {}

  private final String text;
  private final boolean ownsAllBraces;
  private final Set<String> lookups;
  private final Set<String> called = new HashSet<>();
  private final List<String> variables = new ArrayList<>(List.of("$"));
  private int position;
  private boolean trimsNextText;
  private int depth;
  private int loops;
  private long scanned;

  /**
   * @param ownsAllBraces if false, braces that mention no service, task or node are plain text
   * @param lookups the names of further functions of one argument
   */
  GoTemplateParser(String text, boolean ownsAllBraces, Set<String> lookups) {
    this.text = text;
    this.ownsAllBraces = ownsAllBraces;
    this.lookups = lookups;
  }

  List<Node> parse() {
    List<Node> nodes = new ArrayList<>();
    Closer stray = parseInto(nodes);
    if (stray != null) throw stray.action().invalid("there is no if, with or range for it");
    return nodes;
  }

  /** Whether what has been parsed calls the function in any branch. */
  boolean calls(String function) {
    return called.contains(function);
  }

  /** Parses up to the next "else" or "end" of this level. Null at the end of the text. */
  private @Nullable Closer parseInto(List<Node> nodes) {
    for (GoAction action; (action = nextAction(nodes)) != null; ) {
      if (action.isComment()) continue;
      var words = new GoPipelineParser(action, variables, lookups, called);
      if (words.take("end")) {
        words.requireEnd();
        return new Closer(action, true, words);
      }
      if (words.take("else")) return new Closer(action, false, words);
      nodes.add(node(action, words));
    }
    return null;
  }

  private Node node(GoAction action, GoPipelineParser words) {
    for (Jump jump : Jump.values()) {
      if (!words.take(jump.name().toLowerCase(Locale.ROOT))) continue;
      words.requireEnd();
      if (loops == 0) throw action.invalid("it is not inside a range");
      return jump;
    }
    boolean range = words.take("range");
    boolean with = !range && words.take("with");
    if (!range && !with && !words.take("if")) return words.pipeline(1);
    if (++depth > MAX_DEPTH) throw action.invalid("blocks are nested too deeply");
    int outerVariables = variables.size();
    Node block = range ? range(action, words) : conditional(action, words, with);
    variables.subList(outerVariables, variables.size()).clear();
    depth--;
    return block;
  }

  private Range range(GoAction action, GoPipelineParser words) {
    Pipeline items = words.pipeline(2);
    List<Node> body = new ArrayList<>();
    loops++;
    Closer closer = body(action, body);
    loops--;
    return new Range(items, body, otherwise(action, closer));
  }

  private Conditional conditional(GoAction action, GoPipelineParser words, boolean with) {
    List<Branch> branches = new ArrayList<>();
    for (GoPipelineParser condition = words; ; ) {
      var branch = new Branch(condition.pipeline(1), with, new ArrayList<>());
      branches.add(branch);
      Closer closer = body(action, branch.body());
      if (!closer.rest().take(with ? "with" : "if"))
        return new Conditional(branches, otherwise(action, closer));
      condition = closer.rest();
    }
  }

  private List<Node> otherwise(GoAction opening, Closer closer) {
    List<Node> nodes = new ArrayList<>();
    if (closer.isEnd()) return nodes;
    closer.rest().requireEnd();
    Closer last = body(opening, nodes);
    if (!last.isEnd()) throw last.action().invalid("its block has an else already");
    return nodes;
  }

  private Closer body(GoAction opening, List<Node> nodes) {
    int outerVariables = variables.size();
    Closer closer = parseInto(nodes);
    if (closer == null) throw opening.invalid("it has no {{end}}");
    variables.subList(outerVariables, variables.size()).clear();
    return closer;
  }

  /** Adds the text before the next action, or the rest of the text if there is none. */
  private @Nullable GoAction nextAction(List<Node> nodes) {
    GoAction action = findAction();
    String plain = text.substring(position, action == null ? text.length() : action.start());
    if (trimsNextText) plain = WHITE_SPACE.trimLeadingFrom(plain);
    if (action != null && action.trimsBefore()) plain = WHITE_SPACE.trimTrailingFrom(plain);
    if (!plain.isEmpty()) nodes.add(new Text(plain));
    position = action == null ? text.length() : action.end();
    trimsNextText = action != null && action.trimsAfter();
    return action;
  }

  private @Nullable GoAction findAction() {
    for (int at = text.indexOf("{{", position); at >= 0; at = text.indexOf("{{", at + 1)) {
      Optional<GoAction> found = GoAction.read(text, at, this::countScanned);
      if (found.isPresent() && (ownsAllBraces || depth > 0 || isOwn(found.get())))
        return found.get();
      if (ownsAllBraces) throw GoAction.at(at).invalid("a {{ is not closed, or has braces inside");
    }
    return null;
  }

  private boolean isOwn(GoAction action) {
    if (QUOTED.matcher(action.body()).matches()) return true;
    String unquoted = QUOTED.matcher(action.body()).replaceAll(" ");
    return FIELD.matcher(unquoted).find()
        || VARIABLE.matcher(unquoted).results().anyMatch(name -> variables.contains(name.group()));
  }

  /** Each quote that is never closed makes the search for an action's end start again. */
  private void countScanned(int characters) {
    scanned += characters;
    if (scanned > SCANS_PER_CHARACTER * (long) text.length())
      throw GoAction.at(position).invalid("too many quotes or comments are not closed");
  }
}
