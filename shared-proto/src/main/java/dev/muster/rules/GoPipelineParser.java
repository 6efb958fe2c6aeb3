package dev.muster.rules;

import static java.util.Objects.requireNonNullElse;

import dev.muster.rules.GoSyntax.Call;
import dev.muster.rules.GoSyntax.Dot;
import dev.muster.rules.GoSyntax.Expression;
import dev.muster.rules.GoSyntax.Field;
import dev.muster.rules.GoSyntax.Literal;
import dev.muster.rules.GoSyntax.Pipeline;
import dev.muster.rules.GoSyntax.Variable;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Parses the inside of one action: values, fields, variables, calls, parentheses and pipes. */
final class GoPipelineParser {
  private static final Pattern WORD = Pattern.compile("\\)[.\\w]*+|[(|,]|:?=|[^\\s()|,:=\"`]++");
  private static final Pattern ESCAPE =
      Pattern.compile("\\\\(?:x([0-7]\\p{XDigit})|u(\\p{XDigit}{4})|([01][0-7]{2})|(.))");
  private static final Pattern NAME = Pattern.compile("[\\p{L}_][\\p{L}\\d_]*+");
  private static final int MAX_TOKENS = 500;
  private static final int MAX_FIELDS = 8;
  private static final int MAX_VARIABLES = 200;

  private final GoAction action;
  private final List<String> variables;
  private final Set<String> lookups;
  private final Set<String> called;
  private final Deque<String> tokens = new ArrayDeque<>();

  /**
   * @param variables those in scope, by slot; a declaration adds to them
   * @param lookups the names of further functions of one argument
   * @param called receives the name of each function that the action calls
   */
  GoPipelineParser(
      GoAction action, List<String> variables, Set<String> lookups, Set<String> called) {
    this.action = action;
    this.variables = variables;
    this.lookups = lookups;
    this.called = called;
    String text = action.body();
    Matcher word = WORD.matcher(text);
    for (int at = 0; at < text.length(); ) {
      if (Character.isWhitespace(text.charAt(at))) {
        at++;
        continue;
      }
      int end =
          word.region(at, text.length()).lookingAt()
              ? word.end()
              : GoAction.endOfQuote(text, at, scanned -> {});
      if (end < 0) throw action.invalid("a quote is not closed, or a colon is out of place");
      if (tokens.size() == MAX_TOKENS) throw action.invalid("it is too long");
      tokens.add(text.substring(at, end));
      at = end;
    }
  }

  boolean take(String token) {
    return peek().equals(token) && tokens.poll() != null;
  }

  void requireEnd() {
    if (!tokens.isEmpty()) throw action.invalid("something follows that does not belong there");
  }

  /** Parses the rest of the action, which may begin by setting up to this many variables. */
  Pipeline pipeline(int maxVariables) {
    List<String> names = new ArrayList<>();
    boolean declares = tokens.contains(":=");
    if (declares || tokens.contains("=")) {
      do names.add(next());
      while (take(","));
      if (names.size() > maxVariables
          || !names.stream().allMatch(name -> name.matches("\\$[\\p{L}\\d_]+"))
          || !take(declares ? ":=" : "="))
        throw action.invalid("a variable is set as in $name := VALUE, and only range sets two");
    }
    Expression value = commands();
    requireEnd();
    if (declares) variables.addAll(names);
    if (variables.size() > MAX_VARIABLES)
      throw action.invalid("there are more than " + MAX_VARIABLES + " variables");
    return new Pipeline(action, names.stream().map(this::slot).toList(), value);
  }

  private Expression commands() {
    Expression value = command(List.of());
    while (take("|")) value = command(List.of(value));
    return value;
  }

  private Expression command(List<Expression> piped) {
    if (!NAME.matcher(peek()).matches() || peek().matches("true|false")) {
      if (!piped.isEmpty()) throw action.invalid("only a function can follow a |");
      return operand();
    }
    String function = next();
    if (Set.of("define", "template", "block").contains(function))
      throw action.invalid("Muster has no define, template or block");
    if (!lookups.contains(function) && !GoFunctions.NAMES.contains(function)) {
      var known = new TreeSet<>(GoFunctions.NAMES);
      known.addAll(lookups);
      throw action.invalid("there is no such function; there are " + String.join(", ", known));
    }
    called.add(function);
    List<Expression> arguments = new ArrayList<>();
    while (!tokens.isEmpty() && !peek().equals("|") && !peek().startsWith(")"))
      arguments.add(operand());
    arguments.addAll(piped);
    if (!GoFunctions.takes(function, arguments.size()))
      throw action.invalid(function + " has the wrong number of arguments");
    return new Call(function, arguments);
  }

  private Expression operand() {
    String token = next();
    if (token.equals("(")) {
      Expression value = commands();
      if (!peek().startsWith(")")) throw action.invalid("a ( is not closed");
      return fields(value, next().substring(1));
    }
    if (token.equals(".")) return new Dot();
    if (token.startsWith(".")) return fields(new Dot(), token);
    if (token.startsWith("$")) {
      int end = (token + ".").indexOf('.');
      return fields(new Variable(slot(token.substring(0, end))), token.substring(end));
    }
    if (token.startsWith("`"))
      return new Literal(token.substring(1, token.length() - 1).replace("\r", ""));
    if (token.startsWith("\""))
      return new Literal(unescape(token.substring(1, token.length() - 1)));
    if (token.matches("true|false")) return new Literal(Boolean.valueOf(token));
    if (token.matches("[-+]?(0[0-7]{0,18}|[1-9]\\d{0,17}|0[xX]\\p{XDigit}{1,15})"))
      return new Literal(Long.decode(token));
    throw action.invalid(
        "a value is expected: text in double quotes, a whole number, a field, a variable, or a call in parentheses");
  }

  /** The path is empty, or as in ".Service.Name". */
  private Expression fields(Expression owner, String path) {
    if (path.isEmpty()) return owner;
    String[] names = path.substring(1).split("\\.", MAX_FIELDS);
    Expression value = owner;
    for (String name : names) {
      if (!path.startsWith(".") || !name.matches("[\\p{L}\\d_]+"))
        throw action.invalid(
            "a field's name is not valid; for such a label, use index .Service.Labels \"NAME\"");
      value = new Field(value, name);
    }
    return value;
  }

  private int slot(String variable) {
    int slot = variables.lastIndexOf(variable);
    if (slot < 0) throw action.invalid("a variable is not declared");
    return slot;
  }

  private String unescape(String quoted) {
    return ESCAPE
        .matcher(quoted)
        .replaceAll(
            escape -> {
              if (escape.group(4) == null) {
                int code =
                    Integer.parseInt(
                        escape.group().substring(escape.group(3) == null ? 2 : 1),
                        escape.group(3) == null ? 16 : 8);
                return Matcher.quoteReplacement(Character.toString(code));
              }
              int known = GoFormatter.ESCAPE_LETTERS.indexOf(escape.group(4));
              if (known < 0)
                throw action.invalid("quoted text has an escape that is not supported");
              return Matcher.quoteReplacement(GoFormatter.ESCAPED.substring(known, known + 1));
            });
  }

  private String peek() {
    return requireNonNullElse(tokens.peek(), "");
  }

  private String next() {
    return requireNonNullElse(tokens.poll(), "");
  }
}
