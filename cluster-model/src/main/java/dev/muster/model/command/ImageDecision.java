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
 * What a deploy makes of one service's image.
 *
 * @param pin empty if it is left to the first node that gets the image
 * @param warning empty if there is none
 */
record ImageDecision(PinnedImage pin, String warning, Optional<Problem> refusal) {
  private static final PinnedImage UNPINNED = PinnedImage.getDefaultInstance();

  /**
   * Chooses.
   *
   * @param kept what the service runs now under this image name, or an empty pin
   * @param reply a node's answer, if one was asked
   * @param patient whether the user will wait for an image that is unknown or refused
   */
  static ImageDecision of(
      String image, PinnedImage kept, Optional<ResolveReply> reply, boolean patient) {
    try {
      ImageName.parse(image);
    } catch (IllegalArgumentException invalid) {
      return refused(
          Problem.newBuilder()
              .setCause(CAUSE_IMAGE_INVALID)
              .setMessage(String.valueOf(invalid.getMessage()))
              .setCount(1)
              .build());
    }
    if (reply.isEmpty()) return pinned(kept, "");
    ImageDecision choice =
        reply.get().hasResolved()
            ? fromRegistry(image, reply.get())
            : withoutRegistry(image, kept, reply.get(), patient);
    // What was learnt about the same image is no change, except that a registry now gives it out.
    boolean pushed = kept.getDigest().isEmpty() && reply.get().hasResolved();
    return PinnedImages.same(kept, choice.pin) && !pushed
        ? new ImageDecision(kept, choice.warning, choice.refusal)
        : choice;
  }

  /**
   * Whether the choice would be an image that came from a registry, which now cannot say if the tag
   * has moved. Takes the arguments of {@link #of}.
   */
  static boolean unchecked(String image, PinnedImage kept, ResolveReply reply, boolean patient) {
    Cause cause = reply.getProblem().getCause();
    if (reply.hasResolved()
        || !ImageName.parse(image).digest().isEmpty()
        || cause == CAUSE_IMAGE_NOT_FOUND
        || (cause == CAUSE_IMAGE_REFUSED && patient)) return false;
    return !withoutRegistry(image, kept, reply, patient).pin.getDigest().isEmpty();
  }

  /** The registry has answered, and will not hand the image out as things stand. */
  static boolean denied(Problem problem) {
    return problem.getCause() == CAUSE_IMAGE_NOT_FOUND || problem.getCause() == CAUSE_IMAGE_REFUSED;
  }

  private static ImageDecision fromRegistry(String image, ResolveReply reply) {
    PinnedImage local = reply.getLocal();
    boolean shadowed =
        PinnedImages.known(local)
            && local.getDigest().isEmpty()
            && !PinnedImages.same(local, reply.getResolved());
    return pinned(
        reply.getResolved(),
        shadowed
            ? "using "
                + image
                + " from the registry; the node's image of that name is older, or was never pushed"
            : "");
  }

  private static ImageDecision withoutRegistry(
      String image, PinnedImage kept, ResolveReply reply, boolean patient) {
    Problem problem = reply.getProblem();
    Cause cause = problem.getCause();
    if (cause == CAUSE_IMAGE_INVALID || cause == CAUSE_IMAGE_WRONG_PLATFORM)
      return refused(problem);
    boolean denied = denied(problem);
    String why = CauseMessages.describe(problem);
    ImageDecision keep =
        pinned(kept, "keeping " + image + " at " + PinnedImages.describe(kept) + ": " + why);
    // The node's tag may be older than the pin, so it cannot tell that the registry's has moved.
    PinnedImage local = reply.getLocal();
    if (cameFromRegistry(kept, local) && (reply.getHoldsPinned() || !denied)) return keep;
    if (PinnedImages.known(local))
      return pinned(
          local,
          local.getDigest().isEmpty() ? "" : "using the node's copy of " + image + ": " + why);
    if (PinnedImages.known(kept) && (reply.getHoldsPinned() || !CauseMessages.ofPull(cause)))
      return keep;
    return denied && !patient
        ? refused(problem)
        : pinned(UNPINNED, "waiting for " + image + ": " + why);
  }

  /**
   * Stored pins of local builds on the containerd store may repeat the id as a digest. A pin that a
   * registry gave has platforms, or no such id; one that a node pulled by tag is that node's image
   * of the name, with a digest.
   */
  private static boolean cameFromRegistry(PinnedImage kept, PinnedImage local) {
    boolean built =
        kept.getDigest().equals(kept.getImageId())
            && kept.getPlatformsCount() == 0
            && PinnedImages.known(local)
            && local.getDigest().isEmpty();
    return !kept.getDigest().isEmpty() && !built;
  }

  private static ImageDecision pinned(PinnedImage pin, String warning) {
    return new ImageDecision(pin, warning, Optional.empty());
  }

  private static ImageDecision refused(Problem problem) {
    return new ImageDecision(UNPINNED, "", Optional.of(problem));
  }
}
