package dev.muster.loader;

import dev.muster.api.v1.StackSpec;
import java.util.List;

/**
 * The spec that was read from a stack's files, ready to deploy.
 *
 * @param warnings mostly settings that Muster ignores, each as "FILE:LINE: cause"
 */
public record LoadedStack(StackSpec spec, List<String> warnings) {
  public LoadedStack {
    warnings = List.copyOf(warnings);
  }
}
