package dev.muster.loader.yaml;

import dev.muster.loader.source.SourceFile;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.snakeyaml.engine.v2.exceptions.MarkedYamlEngineException;
import org.snakeyaml.engine.v2.exceptions.ScannerException;

/**
 * Rewrites syntax that Compose's YAML parser accepts and SnakeYAML rejects, so that the file can be
 * parsed again. Line numbers do not change. Each case is recognized by the text at the two
 * positions that the error gives, never by its wording.
 */
final class YamlSyntaxFixer {
  private static final Pattern FLOW_TEXT = Pattern.compile(":[^\\s,\\[\\]{}']++");
  private static final Pattern ANCHOR_OR_ALIAS = Pattern.compile("[&*]\\S*+");
  private static final Pattern ANCHOR_AND_TAG = Pattern.compile("([&!]\\S*+\\s++){0,2}");

  private YamlSyntaxFixer() {}

  /** Returns the file with this error fixed, or empty if the error has no known fix. */
  static Optional<SourceFile> fix(SourceFile source, MarkedYamlEngineException error) {
    if (error.getContextMark().isEmpty() || error.getProblemMark().isEmpty())
      return Optional.empty();
    String text = source.text();
    int at = text.offsetByCodePoints(0, error.getProblemMark().get().getIndex());
    int start = text.offsetByCodePoints(0, error.getContextMark().get().getIndex());
    // What the parser had read of the token or node in which it failed.
    String before = text.substring(Math.min(start, at), at);
    boolean inToken = error instanceof ScannerException;
    // An escaped single quote inside double quotes, as in "it\'s".
    if (inToken && before.startsWith("\"") && text.startsWith("\\'", at - 1)) {
      return replace(source, at - 1, at, "");
    }
    // A '.' or '/' in an anchor, as in &default.logging. Its aliases get the same replacement.
    if (inToken
        && ANCHOR_OR_ALIAS.matcher(before).matches()
        && (text.startsWith(".", at) || text.startsWith("/", at))) {
      return replace(source, at, at + 1, text.charAt(at) == '.' ? "·" : "÷");
    }
    // An item that begins with a colon, as in [--listen, :8080].
    Matcher word = FLOW_TEXT.matcher(text).region(at, text.length());
    if (!inToken && ANCHOR_AND_TAG.matcher(before).matches() && word.lookingAt()) {
      return replace(source, at, word.end(), "'" + word.group() + "'");
    }
    return Optional.empty();
  }

  private static Optional<SourceFile> replace(SourceFile source, int from, int to, String with) {
    String text = source.text().substring(0, from) + with + source.text().substring(to);
    return Optional.of(new SourceFile(source.name(), text, source.folder()));
  }
}
