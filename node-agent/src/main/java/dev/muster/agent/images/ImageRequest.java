package dev.muster.agent.images;

import static dev.muster.api.v1.Cause.CAUSE_IMAGE_INVALID;

import dev.muster.api.v1.PinnedImage;
import dev.muster.rules.ImageName;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** An image's name and pin, as a task asks for it. Tasks with equal requests share a pull. */
record ImageRequest(
    String text,
    String digest,
    String imageId,
    String shipped,
    boolean localOnly,
    List<String> earlierDigests) {
  private static final Pattern ID = Pattern.compile("(sha256:)?[0-9a-f]{12,64}");

  static ImageRequest of(String text, PinnedImage pin) {
    // The id beside a key is only the client's word, and must not select an image.
    if (!pin.getShipped().isEmpty())
      return new ImageRequest(text, "", "", pin.getShipped(), false, List.of());
    return new ImageRequest(
        text,
        pin.getDigest(),
        pin.getImageId(),
        "",
        pin.getLocalOnly(),
        List.copyOf(pin.getSameContentList()));
  }

  boolean isShipped() {
    return !shipped.isEmpty();
  }

  boolean pinned() {
    return !digest.isEmpty() || !imageId.isEmpty() || isShipped();
  }

  /** The name to ask the registry for. It has a tag or a digest, since neither means every tag. */
  ImageName name() throws PullException {
    if (isShipped()) return ShippedImageArchive.engineName(shipped);
    try {
      ImageName name = ImageName.parse(text);
      String exact = digest.isEmpty() ? name.digest() : digest;
      return exact.isEmpty() ? name : name.withDigest(exact);
    } catch (IllegalArgumentException e) {
      throw new PullException(
          CAUSE_IMAGE_INVALID, "'" + text + "' is not an image's name: " + e.getMessage());
    }
  }

  /**
   * The name to look up in the node's engine. A name is given in full, since the engine would take
   * a short one like "db" for the start of an image id.
   */
  String localName() throws PullException {
    return digest.isEmpty() && ID.matcher(text).matches() ? text : name().toString();
  }

  /** Whether the image that was found for an earlier request also satisfies this one. */
  boolean isSatisfiedBy(ImageRequest earlier, PinnedImage localImage) {
    if (!text.equals(earlier.text) || isShipped() || earlier.isShipped()) return false;
    return !pinned()
        || Stream.of(localImage.getDigest(), localImage.getImageId())
            .anyMatch(
                hash ->
                    !hash.isEmpty()
                        && (hash.equals(digest)
                            || hash.equals(imageId)
                            || earlierDigests.contains(hash)));
  }
}
