package dev.muster.rules;

import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * A placement constraint in Swarm's syntax, such as {@code node.role==manager}.
 *
 * @param key in lower case, except for a label's own name
 */
public record PlacementConstraint(String key, boolean equal, String value) {
  public static final String NODE_LABELS = "node.labels.";
  public static final String ENGINE_LABELS = "engine.labels.";

  private static final int MAX_LENGTH = 512;
  private static final Pattern SYNTAX =
      Pattern.compile("\\s*([^\\s=!]+)\\s*(==|!=)\\s*([^\\s=].*?)\\s*");
  private static final List<String> KEYS =
      List.of(
          "node.id",
          "node.hostname",
          "node.ip",
          "node.role",
          "node.platform.os",
          "node.platform.arch");

  /** Throws an {@link IllegalArgumentException} that says what is wrong. */
  public static PlacementConstraint parse(String text) {
    if (text.length() > MAX_LENGTH)
      throw new IllegalArgumentException(
          "a constraint may have at most " + MAX_LENGTH + " characters");
    Matcher parts = SYNTAX.matcher(text);
    if (!parts.matches())
      throw new IllegalArgumentException(
          "'" + text + "' is not a constraint such as node.role==manager or node.labels.ssd!=true");
    String lower = parts.group(1).toLowerCase(Locale.ROOT);
    String key =
        KEYS.contains(lower)
            ? lower
            : labelKey(parts.group(1)).orElseThrow(() -> unknown(parts.group(1)));
    String value = parts.group(3);
    if (key.equals("node.role") && !value.matches("(?i)manager|worker"))
      throw new IllegalArgumentException("node.role is manager or worker, not '" + value + "'");
    if (key.equals("node.ip")) Subnet.ofRange(value);
    return new PlacementConstraint(key, parts.group(2).equals("=="), value);
  }

  /**
   * Normalizes the key if it names a node label or an engine label, which are the only keys that
   * tasks can be spread over.
   */
  public static Optional<String> labelKey(String key) {
    return Stream.of(NODE_LABELS, ENGINE_LABELS)
        .filter(
            prefix ->
                key.length() > prefix.length()
                    && key.regionMatches(true, 0, prefix, 0, prefix.length()))
        .findFirst()
        .map(prefix -> prefix + key.substring(prefix.length()));
  }

  /** Whether a node with this value for the key satisfies it. Ignores case, like Swarm. */
  public boolean isSatisfiedBy(String actual) {
    boolean same =
        switch (key) {
          case "node.ip" ->
              Subnet.address(actual).filter(Subnet.ofRange(value)::contains).isPresent();
          case "node.platform.arch" ->
              CpuArchitectures.registryName(value).equals(CpuArchitectures.registryName(actual));
          default -> value.equalsIgnoreCase(actual);
        };
    return same == equal;
  }

  @Override
  public String toString() {
    return key + (equal ? "==" : "!=") + value;
  }

  private static IllegalArgumentException unknown(String key) {
    return new IllegalArgumentException(
        "'%s' is not something that a node has; there is %s, %sNAME and %sNAME"
            .formatted(key, String.join(", ", KEYS), NODE_LABELS, ENGINE_LABELS));
  }
}
