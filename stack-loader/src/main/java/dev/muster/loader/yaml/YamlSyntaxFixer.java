package dev.muster.loader.yaml;

import dev.muster.loader.source.SourceFile;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.snakeyaml.engine.v2.exceptions.MarkedYamlEngineException;

/**
 * Rewrites syntax that Compose's YAML parser accepts and SnakeYAML rejects, so that the file can be
 * parsed again. Line numbers do not change.
 */
final class YamlSyntaxFixer {
  private static final Pattern FLOW_TEXT = Pattern.compile(":[^\\s,\\[\\]{}']++");

  private YamlSyntaxFixer() {}

  /** Returns the file with this error fixed, or empty if the error has no known fix. */
  static Optional<SourceFile> fix(SourceFile source, MarkedYamlEngineException error) {
    if (error.getProblemMark().isEmpty()) return Optional.empty();
    String text = source.text();
    int at = text.offsetByCodePoints(0, error.getProblemMark().get().getIndex());
    String problem = error.getProblem();
    // An escaped single quote inside double quotes, as in "it\'s".
    if (problem.startsWith("found unknown escape character") && text.startsWith("\\'", at - 1)) {
      return replace(source, at - 1, at, "");
    }
    // A '.' or '/' in an anchor, as in &default.logging. Its aliases get the same replacement.
    if (problem.matches("unexpected character found [./].*")) {
      return replace(source, at, at + 1, text.charAt(at) == '.' ? "·" : "÷");
    }
    // An item that begins with a colon, as in [--listen, :8080].
    Matcher word = FLOW_TEXT.matcher(text).region(at, text.length());
    if (problem.equals("expected the node content, but found ':'") && word.lookingAt()) {
      return replace(source, at, word.end(), "'" + word.group() + "'");
    }
    return Optional.empty();
  }

  private static Optional<SourceFile> replace(SourceFile source, int from, int to, String with) {
    String text = source.text().substring(0, from) + with + source.text().substring(to);
    return Optional.of(new SourceFile(source.name(), text, source.folder()));
  }
}
