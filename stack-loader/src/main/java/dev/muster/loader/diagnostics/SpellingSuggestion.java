package dev.muster.loader.diagnostics;

import java.util.Collection;
import java.util.Comparator;
import java.util.Locale;
import org.apache.commons.text.similarity.LevenshteinDistance;

/** Suggests the known word that is closest to a misspelt word. */
public final class SpellingSuggestion {
  // Both the word and the candidates can come from a stack file, which must not be able to make the
  // search slow.
  private static final int MAX_CANDIDATES = 200;
  private static final int MAX_WORD_LENGTH = 64;

  private SpellingSuggestion() {}

  /**
   * Returns a suffix for a message, such as "; did you mean 'image'?", or "" if no word is close.
   */
  public static String suggest(Collection<String> known, String written) {
    if (known.size() > MAX_CANDIDATES || written.length() > MAX_WORD_LENGTH) return "";
    String word = written.toLowerCase(Locale.ROOT);
    var distance = new LevenshteinDistance(word.length() < 4 ? 1 : word.length() < 9 ? 2 : 3);
    return known.stream()
        .filter(candidate -> distance.apply(word, candidate) >= 0)
        .min(Comparator.<String>comparingInt(c -> distance.apply(word, c)).thenComparing(c -> c))
        .map(closest -> "; did you mean '" + closest + "'?")
        .orElse("");
  }

  /** The message for a reference to a key that a top-level section does not declare. */
  public static String undeclared(String key, String section, Collection<String> declared) {
    return "'%s' is not declared under the top-level '%s'%s"
        .formatted(key, section, suggest(declared, key));
  }
}
