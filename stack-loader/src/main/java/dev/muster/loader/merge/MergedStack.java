package dev.muster.loader.merge;

import dev.muster.loader.source.StackFileSystem;
import dev.muster.loader.values.ConfigValue;
import dev.muster.loader.variables.VariableInterpolator;
import java.util.Locale;
import java.util.Set;

/**
 * A stack's files merged into one tree: the input to both deploying and rendering.
 *
 * @param root the tree, without the services that profiles disable
 * @param services the keys of all services, including the disabled ones
 */
public record MergedStack(
    String name,
    ConfigValue root,
    Set<String> services,
    VariableInterpolator variables,
    StackFileSystem fileSystem) {
  /** Normalizes text into a project name, as Compose does. */
  public static String projectName(String text) {
    return text.toLowerCase(Locale.ROOT).replaceAll("[^a-z0-9_-]", "").replaceFirst("^[_-]+", "");
  }
}
