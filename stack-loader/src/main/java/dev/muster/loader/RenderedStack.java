package dev.muster.loader;

import dev.muster.loader.render.YamlWriter;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A stack's files merged into one document, with every short syntax expanded.
 *
 * @param json maps, lists, strings, numbers, booleans and nulls, as in "docker compose config"
 * @param warnings each as "FILE:LINE: cause"
 */
public record RenderedStack(Map<String, @Nullable Object> json, List<String> warnings) {
  /** Returns one stack file that is equivalent to the original files. */
  public String yaml() {
    return YamlWriter.write(json);
  }
}
