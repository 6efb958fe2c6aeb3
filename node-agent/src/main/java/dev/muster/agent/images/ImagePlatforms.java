package dev.muster.agent.images;

import static dev.muster.api.v1.Cause.CAUSE_IMAGE_WRONG_PLATFORM;

import dev.muster.rules.CpuArchitectures;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Formats and compares image platforms, such as "linux/amd64". */
final class ImagePlatforms {

  private ImagePlatforms() {}

  /** Empty when a part is not known, as for the attestations that builders list beside images. */
  static String of(@Nullable String system, @Nullable String architecture) {
    if (system == null || architecture == null || unknown(system) || unknown(architecture))
      return "";
    return system + "/" + CpuArchitectures.registryName(architecture);
  }

  /** Throws a {@link PullException} if the image is known not to be built for this node. */
  static void requireMatch(String image, List<String> platforms, String node) {
    if (platforms.isEmpty() || node.isEmpty() || platforms.contains(node)) return;
    throw new PullException(
        CAUSE_IMAGE_WRONG_PLATFORM,
        image + " is built for " + String.join(", ", platforms) + ", and the node is " + node);
  }

  private static boolean unknown(String part) {
    return part.isEmpty() || part.equals("unknown");
  }
}
