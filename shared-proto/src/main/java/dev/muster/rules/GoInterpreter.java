package dev.muster.rules;

import static java.util.Objects.requireNonNull;

import dev.muster.rules.GoSyntax.Branch;
import dev.muster.rules.GoSyntax.Call;
import dev.muster.rules.GoSyntax.Conditional;
import dev.muster.rules.GoSyntax.Expression;
import dev.muster.rules.GoSyntax.Field;
import dev.muster.rules.GoSyntax.Jump;
import dev.muster.rules.GoSyntax.Literal;
import dev.muster.rules.GoSyntax.Node;
import dev.muster.rules.GoSyntax.Pipeline;
import dev.muster.rules.GoSyntax.Range;
import dev.muster.rules.GoSyntax.Text;
import dev.muster.rules.GoSyntax.Variable;
import dev.muster.rules.GoValues.Labels;
import dev.muster.rules.PlaceholderExpander.Values;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** Runs a parsed template once. Throws a {@link GoAction.InvalidException}. */
final class GoInterpreter {
  /** The work of one node or expression, where each character of a value counts as one. */
  static final int STEP = 32;

  enum Run {
    /** With a task's values. */
    REAL,
    /** With empty values, so a call that needs others gives an empty result. */
    BLANK,
    /** The same, through every branch and each loop once, to find the mistakes in all of them. */
    EVERY_BRANCH
  }

  private final Run run;
  private final Map<String, UnaryOperator<String>> lookups;
  private final Map<List<String>, String> lookedUp = new HashMap<>();
  private final Map<Integer, Object> variables = new HashMap<>();
  private final StringBuilder output = new StringBuilder();
  private GoAction current = GoAction.at(0);
  private long workLeft;

  GoInterpreter(Run run, Values values, Map<String, UnaryOperator<String>> lookups, long maxWork) {
    this.run = run;
    this.lookups = lookups;
    workLeft = maxWork;
    variables.put(GoSyntax.ROOT, GoValues.root(values));
  }

  String run(List<Node> nodes) {
    try {
      execute(nodes, requireNonNull(variables.get(GoSyntax.ROOT)));
      return output.toString();
    } catch (IllegalArgumentException error) {
      throw current.invalid(requireNonNull(error.getMessage()));
    }
  }

  /** Returns the "break" or "continue" that ended the nodes early, if any. */
  private @Nullable Jump execute(List<Node> nodes, Object dot) {
    for (Node node : nodes) {
      spend(STEP);
      Jump jump = null;
      if (node instanceof Text text) write(text.text());
      else if (node instanceof Pipeline pipeline) {
        Object value = assign(pipeline, dot);
        if (pipeline.variables().isEmpty()) write(value.toString());
      } else if (node instanceof Conditional conditional) jump = choose(conditional, dot);
      else if (node instanceof Range range) jump = loop(range, dot);
      else jump = (Jump) node;
      if (jump != null && run != Run.EVERY_BRANCH) return jump;
    }
    return null;
  }

  private @Nullable Jump choose(Conditional conditional, Object dot) {
    for (Branch branch : conditional.branches()) {
      Object value = assign(branch.condition(), dot);
      if (run != Run.EVERY_BRANCH && !GoValues.isTrue(value)) continue;
      Jump jump = execute(branch.body(), branch.setsDot() ? value : dot);
      if (run != Run.EVERY_BRANCH) return jump;
    }
    return execute(conditional.otherwise(), dot);
  }

  private @Nullable Jump loop(Range range, Object dot) {
    Iterator<? extends Map.Entry<?, ?>> items = items(range, assign(range.items(), dot));
    if (!items.hasNext()) return execute(range.otherwise(), dot);
    if (run == Run.EVERY_BRANCH) execute(range.otherwise(), dot);
    List<Integer> slots = range.items().variables();
    while (items.hasNext()) {
      current = range.items().action();
      spend(STEP);
      Map.Entry<?, ?> item = items.next();
      if (slots.size() == 2) variables.put(slots.get(0), item.getKey());
      if (!slots.isEmpty()) variables.put(slots.get(slots.size() - 1), item.getValue());
      if (execute(range.body(), item.getValue()) == Jump.BREAK) break;
    }
    return null;
  }

  private Iterator<? extends Map.Entry<?, ?>> items(Range range, Object value) {
    boolean once = run == Run.EVERY_BRANCH;
    if (value instanceof Labels labels)
      return (once ? Map.of("", "") : labels.byName()).entrySet().iterator();
    if (value instanceof Long count && range.items().variables().size() < 2)
      return LongStream.range(0, once ? 1 : count)
          .mapToObj(index -> Map.entry(index, index))
          .iterator();
    throw new IllegalArgumentException(
        "range needs .Service.Labels, or a number and at most one variable");
  }

  private Object assign(Pipeline pipeline, Object dot) {
    current = pipeline.action();
    Object value = evaluate(pipeline.value(), dot);
    pipeline.variables().forEach(slot -> variables.put(slot, value));
    return value;
  }

  private Object evaluate(Expression expression, Object dot) {
    Object value;
    if (expression instanceof Literal literal) value = literal.value();
    else if (expression instanceof Variable variable)
      value = requireNonNull(variables.get(variable.slot()));
    else if (expression instanceof Field field)
      value = GoValues.field(evaluate(field.owner(), dot), field.name());
    else if (expression instanceof Call call) value = call(call, dot);
    else value = dot;
    spend(STEP + (value instanceof String text ? text.length() : 0));
    return value;
  }

  private Object call(Call call, Object dot) {
    String function = call.function();
    if (function.equals("and") || function.equals("or")) return firstThatDecides(call, dot);
    List<Object> arguments = call.arguments().stream().map(each -> evaluate(each, dot)).toList();
    UnaryOperator<String> lookup = lookups.get(function);
    if (lookup != null) {
      String name = GoValues.text(arguments.get(0), function);
      return lookedUp.computeIfAbsent(List.of(function, name), first -> lookup.apply(name));
    }
    try {
      return GoFunctions.call(function, arguments);
    } catch (GoFunctions.UnfitValueException unfit) {
      if (run == Run.REAL) throw unfit;
      return unfit.blankResult;
    }
  }

  /** As in Go, the arguments after that one are not evaluated. */
  private Object firstThatDecides(Call call, Object dot) {
    Object value = false;
    for (Expression argument : call.arguments()) {
      value = evaluate(argument, dot);
      if (run != Run.EVERY_BRANCH && GoValues.isTrue(value) == call.function().equals("or")) break;
    }
    return value;
  }

  private void write(String text) {
    GoTemplate.checkLength(output.append(text).length());
  }

  private void spend(long work) {
    workLeft -= work;
    if (workLeft < 0) throw new IllegalArgumentException("the template takes too many steps");
  }
}
