package dev.muster.rules;

import java.util.Optional;
import java.util.function.IntConsumer;

/**
 * One {@code {{...}}} of a template.
 *
 * @param body what stands between the braces and the trim markers, without white space around it
 */
record GoAction(int start, int end, String body, boolean trimsBefore, boolean trimsAfter) {
  static final String WHITE_SPACE = " \t\r\n";

  /** A mistake in an action. Its message quotes nothing of the template, which may be a secret. */
  static final class InvalidException extends IllegalArgumentException {
    private static final long serialVersionUID = 1;

    final int offset;
    final String body;

    private InvalidException(GoAction action, String reason) {
      super(reason);
      offset = action.start;
      body = action.body;
    }
  }

  /** Stands for a place in the text that is no action. */
  static GoAction at(int offset) {
    return new GoAction(offset, offset, "...", false, false);
  }

  /**
   * Reads the action whose braces open at the offset. Empty if they are not closed.
   *
   * @param scanned is told how many characters each search has looked at
   */
  static Optional<GoAction> read(String text, int start, IntConsumer scanned) {
    int from = start + "{{".length();
    boolean trimsBefore = text.startsWith("-", from) && isSpace(text, from + 1);
    if (trimsBefore) from++;
    int at = from;
    while (isSpace(text, at)) at++;
    if (text.startsWith("/*", at)) {
      int close = text.indexOf("*/", at + 2);
      scanned.accept((close < 0 ? text.length() : close) - at);
      if (close >= 0) at = close + 2;
    }
    while (at < text.length() && text.charAt(at) != '{' && text.charAt(at) != '}') {
      int close = endOfQuote(text, at, scanned);
      at = close < 0 ? at + 1 : close;
    }
    scanned.accept(at - start);
    if (!text.startsWith("}}", at)) return Optional.empty();
    boolean trimsAfter = at - 2 >= from && text.charAt(at - 1) == '-' && isSpace(text, at - 2);
    String body = text.substring(from, trimsAfter ? at - 1 : at).strip();
    return Optional.of(new GoAction(start, at + 2, body, trimsBefore, trimsAfter));
  }

  /** The offset after the quoted text that begins here, or -1 if none does or it has no end. */
  static int endOfQuote(String text, int start, IntConsumer scanned) {
    char quote = text.charAt(start);
    if (quote != '"' && quote != '`') return -1;
    int at = start + 1;
    while (at < text.length()
        && text.charAt(at) != quote
        && (quote == '`' || text.charAt(at) != '\n'))
      at += quote == '"' && text.charAt(at) == '\\' ? 2 : 1;
    scanned.accept(at - start);
    return at < text.length() && text.charAt(at) == quote ? at + 1 : -1;
  }

  boolean isComment() {
    return body.startsWith("/*") && body.indexOf("*/", 2) == body.length() - 2;
  }

  InvalidException invalid(String reason) {
    return new InvalidException(this, reason);
  }

  private static boolean isSpace(String text, int at) {
    return at < text.length() && WHITE_SPACE.indexOf(text.charAt(at)) >= 0;
  }
}
