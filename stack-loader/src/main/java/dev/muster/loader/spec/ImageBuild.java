package dev.muster.loader.spec;

import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * A service's "build" section, as what to give {@code docker build}. It stays on the user's
 * machine.
 *
 * @param context an absolute path, or a URL
 * @param options each a whole argument, as in "--target=release"
 * @param variables the environment variables that hold the build's secrets
 * @param platform empty for the engine's own
 * @param named whether the service has an "image" too. If not, no registry is meant to have it
 * @param bases the services whose images the build uses, by their whole names
 * @param errors the section's mistakes, with their places. They matter only if the image is built
 */
public record ImageBuild(
    String context,
    List<String> options,
    Optional<String> inlineDockerfile,
    Map<String, String> variables,
    String platform,
    boolean named,
    List<String> bases,
    List<String> errors) {}
