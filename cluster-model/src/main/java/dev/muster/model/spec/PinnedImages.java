package dev.muster.model.spec;

import static dev.muster.model.spec.PinnedImages.isPinned;

import dev.muster.api.v1.PinnedImage;
import dev.muster.rules.CpuArchitectures;
import dev.muster.rules.ShippedImages;
import java.util.ArrayList;
import java.util.List;

/** Compares and describes pins: the digests or ids that image names were resolved to. */
public final class PinnedImages {
  /** Stands for an image that is not built yet, in a decision that is never committed. */
  public static final PinnedImage UNBUILT = PinnedImage.newBuilder().setShipped("unbuilt").build();

  private static final int MAX_EARLIER_DIGESTS = 8;
  private static final int SHORT_HASH = 12;
  private static final int SHORT_LENGTH = "sha256:".length() + SHORT_HASH;

  private PinnedImages() {}

  public static boolean isPinned(PinnedImage pin) {
    return !pin.getDigest().isEmpty() || !pin.getImageId().isEmpty() || isShipped(pin);
  }

  /** Whether a client sent the image to the cluster. */
  public static boolean isShipped(PinnedImage pin) {
    return !pin.getShipped().isEmpty();
  }

  /**
   * Whether two pins name the same image. A local build stays the same image when it is pushed, and
   * on the containerd store its id becomes its digest.
   */
  public static boolean same(PinnedImage one, PinnedImage other) {
    if (!isPinned(one) || !isPinned(other)) return isPinned(one) == isPinned(other);
    if (isShipped(one) && isShipped(other)) return one.getShipped().equals(other.getShipped());
    return has(other, one.getDigest())
        || has(other, one.getImageId())
        || one.getSameContentList().stream().anyMatch(hash -> has(other, hash));
  }

  private static boolean has(PinnedImage pin, String hash) {
    return !hash.isEmpty()
        && (hash.equals(pin.getDigest())
            || hash.equals(pin.getImageId())
            || pin.getSameContentList().contains(hash));
  }

  /**
   * The pin for a new digest of the same content. It takes the new digest, since a registry may
   * delete one that has no tag, and lists the earlier ones, under which nodes may hold the image.
   */
  public static PinnedImage repinned(PinnedImage current, PinnedImage next) {
    List<String> earlier = new ArrayList<>(current.getSameContentList());
    earlier.add(current.getDigest());
    earlier.removeAll(List.of("", next.getDigest()));
    // The oldest stays: it is the one that the containers were first made from.
    if (earlier.size() > MAX_EARLIER_DIGESTS) earlier.remove(1);
    return next.toBuilder().clearSameContent().addAllSameContent(earlier).build();
  }

  public static String describe(PinnedImage pin) {
    if (!isPinned(pin)) return "unresolved";
    if (pin.equals(UNBUILT)) return "a new build";
    if (isShipped(pin))
      return "shipped:" + ShippedImages.hashOf(pin.getShipped()).substring(0, SHORT_HASH);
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
