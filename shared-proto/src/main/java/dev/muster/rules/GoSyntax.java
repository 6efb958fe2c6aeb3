package dev.muster.rules;

import java.util.List;

/** The tree of a parsed template. */
final class GoSyntax {
  /** The slot of "$", which holds the template's data. */
  static final int ROOT = 0;

  private GoSyntax() {}

  sealed interface Node {}

  record Text(String text) implements Node {}

  /** Prints its value, unless it sets a variable. */
  record Pipeline(GoAction action, List<Integer> variables, Expression value) implements Node {}

  /** An "if" or a "with", and those that follow it after "else". */
  record Conditional(List<Branch> branches, List<Node> otherwise) implements Node {}

  /** A "with" also makes its value the dot. */
  record Branch(Pipeline condition, boolean setsDot, List<Node> body) {}

  record Range(Pipeline items, List<Node> body, List<Node> otherwise) implements Node {}

  enum Jump implements Node {
    BREAK,
    CONTINUE
  }

  sealed interface Expression {}

  record Literal(Object value) implements Expression {}

  record Dot() implements Expression {}

  record Variable(int slot) implements Expression {}

  record Field(Expression owner, String name) implements Expression {}

  /** What is piped into a call is its last argument. */
  record Call(String function, List<Expression> arguments) implements Expression {}
}
