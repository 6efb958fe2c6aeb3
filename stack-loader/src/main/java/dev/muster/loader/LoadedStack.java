package dev.muster.loader;

import dev.muster.api.v1.StackSpec;
import dev.muster.loader.spec.ImageBuild;
import java.util.List;
import java.util.Map;

/**
 * The spec that was read from a stack's files, ready to deploy.
 *
 * @param builds the services' "build" sections, by their whole names
 * @param warnings mostly settings that Muster ignores, each as "FILE:LINE: cause"
 */
public record LoadedStack(StackSpec spec, Map<String, ImageBuild> builds, List<String> warnings) {
  public LoadedStack {
    builds = Map.copyOf(builds);
    warnings = List.copyOf(warnings);
  }
}
