package dev.muster.agent.images;

import dev.muster.api.v1.Cause;
import dev.muster.rules.CpuArchitectures;
import java.util.List;
import java.util.Optional;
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

  /** The error for an image that is not built for this node. Empty if either side is unknown. */
  static Optional<PullException> mismatchError(
      String image, List<String> imagePlatforms, String nodePlatform) {
    if (imagePlatforms.isEmpty() || nodePlatform.isEmpty() || imagePlatforms.contains(nodePlatform))
      return Optional.empty();
    return Optional.of(
        new PullException(
            Cause.CAUSE_IMAGE_WRONG_PLATFORM,
            image
                + " is built for "
                + String.join(", ", imagePlatforms)
                + ", and the node is "
                + nodePlatform));
  }

  private static boolean unknown(String part) {
    return part.isEmpty() || part.equals("unknown");
  }
}
