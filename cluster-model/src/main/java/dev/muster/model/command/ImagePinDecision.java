package dev.muster.model.command;

import static dev.muster.api.v1.Cause.CAUSE_IMAGE_INVALID;
import static dev.muster.api.v1.Cause.CAUSE_IMAGE_NOT_FOUND;
import static dev.muster.api.v1.Cause.CAUSE_IMAGE_REFUSED;
import static dev.muster.api.v1.Cause.CAUSE_IMAGE_WRONG_PLATFORM;

import dev.muster.api.v1.Cause;
import dev.muster.api.v1.PinnedImage;
import dev.muster.api.v1.Problem;
import dev.muster.model.spec.PinnedImages;
import dev.muster.model.status.CauseMessages;
import dev.muster.protocol.v1.ResolveReply;
import dev.muster.rules.ImageName;
import java.util.Optional;

/**
 * The decision about one service's image in a deploy: pin it, leave it unpinned, or reject it.
 *
 * @param pin empty if the first node that pulls the image decides the pin
 * @param warning empty if there is none
 */
record ImagePinDecision(PinnedImage pin, String warning, Optional<Problem> rejection) {
  private static final PinnedImage UNPINNED = PinnedImage.getDefaultInstance();

  /**
   * Decides which image the service runs.
   *
   * @param currentPin the service's current pin for this image name, or an empty pin
   * @param reply a node's reply, if a node was asked
   * @param waitForImage whether the user wants to wait for an image that is missing or denied
   */
  static ImagePinDecision of(
      String image, PinnedImage currentPin, Optional<ResolveReply> reply, boolean waitForImage) {
    try {
      ImageName.parse(image);
    } catch (IllegalArgumentException invalid) {
      return rejected(CAUSE_IMAGE_INVALID, String.valueOf(invalid.getMessage()));
    }
    if (reply.isEmpty()) return pinned(currentPin, "");
    ImagePinDecision decision =
        reply.get().hasResolved()
            ? fromRegistry(image, reply.get())
            : withoutRegistry(image, currentPin, reply.get(), waitForImage);
    // New details about the same image are no change, unless the image has been pushed since.
    boolean pushed =
        reply.get().hasResolved() && !decision.pin.getDigest().equals(currentPin.getDigest());
    return PinnedImages.same(currentPin, decision.pin) && !pushed
        ? new ImagePinDecision(currentPin, decision.warning, decision.rejection)
        : decision;
  }

  /**
   * The decision for a service that may not pull: it runs what a node has.
   *
   * @param reply to a request that was {@code local_only}
   */
  static ImagePinDecision withoutPull(
      String image, PinnedImage currentPin, ResolveReply reply, boolean waitForImage) {
    if (PinnedImages.isShipped(currentPin)) return of(image, currentPin, Optional.of(reply), false);
    boolean found = PinnedImages.isPinned(reply.getLocal());
    if (!found && !reply.getHoldsPinned()) {
      if (!waitForImage || !denied(reply.getProblem())) return rejected(reply.getProblem());
      return pinned(
          UNPINNED.toBuilder().setLocalOnly(true).build(),
          "waiting for " + image + " to appear on a node");
    }
    boolean changed = found && !PinnedImages.same(currentPin, reply.getLocal());
    return pinned(
        (changed ? reply.getLocal() : currentPin).toBuilder().setLocalOnly(true).build(), "");
  }

  /**
   * Whether the decision would fall back on an image from a registry that cannot now confirm where
   * the tag points. Takes the same arguments as {@link #of}.
   */
  static boolean isUnchecked(
      String image, PinnedImage currentPin, ResolveReply reply, boolean waitForImage) {
    Cause cause = reply.getProblem().getCause();
    if (reply.hasResolved()
        || !ImageName.parse(image).digest().isEmpty()
        || cause == CAUSE_IMAGE_NOT_FOUND
        || (cause == CAUSE_IMAGE_REFUSED && waitForImage)) return false;
    return !withoutRegistry(image, currentPin, reply, waitForImage).pin.getDigest().isEmpty();
  }

  /** Whether the registry answered that the image does not exist or that access is denied. */
  static boolean denied(Problem problem) {
    return problem.getCause() == CAUSE_IMAGE_NOT_FOUND || problem.getCause() == CAUSE_IMAGE_REFUSED;
  }

  private static ImagePinDecision fromRegistry(String image, ResolveReply reply) {
    PinnedImage local = reply.getLocal();
    boolean shadowed =
        PinnedImages.isPinned(local)
            && local.getDigest().isEmpty()
            && !PinnedImages.same(local, reply.getResolved());
    if (!shadowed) return pinned(reply.getResolved(), "");
    String why = "the node's image of that name is older, or was never pushed";
    return pinned(reply.getResolved(), "using " + image + " from the registry; " + why);
  }

  private static ImagePinDecision withoutRegistry(
      String image, PinnedImage currentPin, ResolveReply reply, boolean waitForImage) {
    Problem problem = reply.getProblem();
    Cause cause = problem.getCause();
    if (cause == CAUSE_IMAGE_INVALID || cause == CAUSE_IMAGE_WRONG_PLATFORM)
      return rejected(problem);
    boolean denied = denied(problem);
    String why = CauseMessages.describe(problem);
    ImagePinDecision keep =
        pinned(
            currentPin,
            "keeping " + image + " at " + PinnedImages.describe(currentPin) + ": " + why);
    // A node's build of the same name may be older, or another stack's.
    if (PinnedImages.isShipped(currentPin)) return keep;
    // The node's copy of the tag may be older than the pin, so it does not show that the tag has
    // moved in the registry.
    PinnedImage local = reply.getLocal();
    if (cameFromRegistry(currentPin, local) && (reply.getHoldsPinned() || !denied)) return keep;
    if (PinnedImages.isPinned(local))
      return pinned(
          local,
          local.getDigest().isEmpty() ? "" : "using the node's copy of " + image + ": " + why);
    if (PinnedImages.isPinned(currentPin)
        && (reply.getHoldsPinned() || !CauseMessages.isPullFailure(cause))) return keep;
    return denied && !waitForImage
        ? rejected(problem)
        : pinned(UNPINNED, "waiting for " + image + ": " + why);
  }

  /**
   * Whether the pin came from a registry. A digest alone does not prove it, since a local build's
   * pin on the containerd store may repeat its id as a digest. Such a pin has no platforms, and the
   * node's own image of that name has no digest.
   */
  private static boolean cameFromRegistry(PinnedImage currentPin, PinnedImage local) {
    boolean built =
        currentPin.getDigest().equals(currentPin.getImageId())
            && currentPin.getPlatformsCount() == 0
            && PinnedImages.isPinned(local)
            && local.getDigest().isEmpty();
    return !currentPin.getDigest().isEmpty() && !built;
  }

  static ImagePinDecision pinned(PinnedImage pin, String warning) {
    return new ImagePinDecision(pin, warning, Optional.empty());
  }

  static ImagePinDecision rejected(Cause cause, String message) {
    return rejected(Problem.newBuilder().setCause(cause).setMessage(message).setCount(1).build());
  }

  static ImagePinDecision rejected(Problem problem) {
    return new ImagePinDecision(UNPINNED, "", Optional.of(problem));
  }
}
