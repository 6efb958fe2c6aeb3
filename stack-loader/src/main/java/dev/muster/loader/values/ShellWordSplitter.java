package dev.muster.loader.values;

import java.util.ArrayList;
import java.util.List;

/**
 * Splits a command line into words as Compose does: it honours quotes and backslashes, but runs no
 * shell.
 */
public final class ShellWordSplitter {
  private static final char NO_BREAK_SPACE = 0xA0;
  private static final String OPERATORS = ";&|<>";
  private static final String USE_A_SHELL = "write it as [sh, -c, '...'] to have a shell run it";

  private final YamlCursor value;
  private final String line;
  private final List<String> words = new ArrayList<>();
  private final StringBuilder word = new StringBuilder();
  private boolean inWord;
  private int position;

  private ShellWordSplitter(YamlCursor value) {
    this.value = value;
    this.line = value.text();
  }

  /** A command that is written as a list is already split. */
  public static List<String> split(YamlCursor command) {
    return command.isText() ? new ShellWordSplitter(command).split() : command.texts();
  }

  private List<String> split() {
    while (position < line.length()) {
      char next = line.charAt(position++);
      if (OPERATORS.indexOf(next) >= 0) {
        value.warn("the line is cut off at '" + next + "', as in Compose; " + USE_A_SHELL);
        // The digit of "2>" belongs to the operator.
        if (next == '>' && !word.isEmpty() && Character.isDigit(word.charAt(0))) inWord = false;
        break;
      }
      if (next == NO_BREAK_SPACE)
        value.warn("a no-break space does not part two words; type a space");
      if (" \t\r\n".indexOf(next) >= 0) endWord();
      else consume(next);
    }
    endWord();
    return words;
  }

  private void consume(char next) {
    inWord = true;
    switch (next) {
      case '\\' -> readEscape();
      case '\'', '"' -> readUntil(next);
      case '`' -> readSubstitution('`', '`');
      case '(', ')' -> {
        if (next == ')' || word.isEmpty() || word.charAt(word.length() - 1) != '$') {
          throw value.invalid("'" + next + "' must be quoted; or " + USE_A_SHELL);
        }
        readSubstitution('(', ')');
      }
      default -> word.append(next);
    }
  }

  private void readSubstitution(char opening, char closing) {
    word.append(opening);
    readUntil(closing);
    word.append(closing);
  }

  private void readUntil(char closing) {
    while (position < line.length()) {
      char next = line.charAt(position++);
      if (next == closing) return;
      if (next == '\\' && closing != '\'') readEscape();
      else word.append(next);
    }
    throw value.invalid("a closing " + closing + " is missing");
  }

  private void readEscape() {
    if (position == line.length()) throw value.invalid("the line ends in a backslash");
    char next = line.charAt(position++);
    word.append(next == 'n' ? '\n' : next == 't' ? '\t' : next);
  }

  private void endWord() {
    if (inWord) words.add(word.toString());
    word.setLength(0);
    inWord = false;
  }
}
