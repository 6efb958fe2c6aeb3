package dev.muster.model.spec;

import static dev.muster.model.spec.PinnedImages.isPinned;

import dev.muster.api.v1.PinnedImage;
import dev.muster.rules.CpuArchitectures;

/** Compares and describes pins: the digests or ids that image names were resolved to. */
public final class PinnedImages {
  private static final int SHORT_LENGTH = "sha256:".length() + 12;

  private PinnedImages() {}

  public static boolean isPinned(PinnedImage pin) {
    return !pin.getDigest().isEmpty() || !pin.getImageId().isEmpty();
  }

  /**
   * Whether two pins name the same image. A local build stays the same image when it is pushed, and
   * on the containerd store its id becomes its digest.
   */
  public static boolean same(PinnedImage one, PinnedImage other) {
    if (!isPinned(one) || !isPinned(other)) return isPinned(one) == isPinned(other);
    return has(other, one.getDigest()) || has(other, one.getImageId());
  }

  private static boolean has(PinnedImage pin, String hash) {
    return !hash.isEmpty() && (hash.equals(pin.getDigest()) || hash.equals(pin.getImageId()));
  }

  public static String describe(PinnedImage pin) {
    if (!isPinned(pin)) return "unresolved";
    String hash = pin.getDigest().isEmpty() ? pin.getImageId() : pin.getDigest();
    return hash.substring(0, Math.min(hash.length(), SHORT_LENGTH));
  }

  /** Whether the image can run on the platform. True if either side's platform is unknown. */
  public static boolean runsOn(PinnedImage pin, String platform) {
    return pin.getPlatformsCount() == 0
        || platform.isEmpty()
        || pin.getPlatformsList().stream()
            .anyMatch(built -> CpuArchitectures.runsOn(built, platform));
  }
}
