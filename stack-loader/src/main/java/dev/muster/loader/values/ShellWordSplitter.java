package dev.muster.loader.values;

import java.util.ArrayList;
import java.util.List;

/**
 * Splits a command line into words as Compose does: it honours quotes and backslashes, but runs no shell.
 */
public final class ShellWordSplitter {
  private static final char NO_BREAK_SPACE = 0xA0;
  private static final String OPERATORS = ";&|<>";
  private static final String USE_A_SHELL = "write it as [sh, -c, '...'] to have a shell run it";

  private final ConfigValue setting;
  private final String line;
  private final List<String> words = new ArrayList<>();
  private final StringBuilder word = new StringBuilder();
  private boolean inWord;
  private int at;

  private ShellWordSplitter(ConfigValue setting) {
    this.setting = setting;
    this.line = setting.text();
  }

  public static List<String> split(ConfigValue setting) {
    return new ShellWordSplitter(setting).split();
  }

  private List<String> split() {
    while (at < line.length()) {
      char next = line.charAt(at++);
      if (OPERATORS.indexOf(next) >= 0) {
        setting.warn("the line is cut off at '" + next + "', as in Compose; " + USE_A_SHELL);
        // The digit of "2>" belongs to the operator.
        if (next == '>' && !word.isEmpty() && Character.isDigit(word.charAt(0))) inWord = false;
        break;
      }
      if (next == NO_BREAK_SPACE)
        setting.warn("a no-break space does not part two words; type a space");
      if (" \t\r\n".indexOf(next) >= 0) endWord();
      else take(next);
    }
    endWord();
    return words;
  }

  private void take(char next) {
    inWord = true;
    switch (next) {
      case '\\' -> escaped();
      case '\'', '"' -> until(next);
      case '`' -> substitution('`', '`');
      case '(', ')' -> {
        if (next == ')' || word.isEmpty() || word.charAt(word.length() - 1) != '$') {
          throw setting.invalid("'" + next + "' must be quoted; or " + USE_A_SHELL);
        }
        substitution('(', ')');
      }
      default -> word.append(next);
    }
  }

  private void substitution(char opening, char closing) {
    word.append(opening);
    until(closing);
    word.append(closing);
  }

  private void until(char closing) {
    while (at < line.length()) {
      char next = line.charAt(at++);
      if (next == closing) return;
      if (next == '\\' && closing != '\'') escaped();
      else word.append(next);
    }
    throw setting.invalid("a closing " + closing + " is missing");
  }

  private void escaped() {
    if (at == line.length()) throw setting.invalid("the line ends in a backslash");
    char next = line.charAt(at++);
    word.append(next == 'n' ? '\n' : next == 't' ? '\t' : next);
  }

  private void endWord() {
    if (inWord) words.add(word.toString());
    word.setLength(0);
    inWord = false;
  }
}
