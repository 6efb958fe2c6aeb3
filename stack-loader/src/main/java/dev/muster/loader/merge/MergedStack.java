package dev.muster.loader.merge;

import dev.muster.loader.source.StackFileSystem;
import dev.muster.loader.values.ConfigValue;
import dev.muster.loader.variables.VariableInterpolator;
import java.util.Locale;
import java.util.Set;

/**
 * A stack's files as one tree, which a deploy and a rendering both start from.
 *
 * @param root with only the services that run
 * @param services the keys of all services, with those that no active profile has
 */
public record MergedStack(
    String name,
    ConfigValue root,
    Set<String> services,
    VariableInterpolator variables,
    StackFileSystem surroundings) {
  /** What is left of a name when Compose makes a project's name of it. */
  public static String projectName(String text) {
    return text.toLowerCase(Locale.ROOT).replaceAll("[^a-z0-9_-]", "").replaceFirst("^[_-]+", "");
  }
}
