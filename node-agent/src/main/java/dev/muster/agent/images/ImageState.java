package dev.muster.agent.images;

import dev.muster.api.v1.Cause;
import dev.muster.api.v1.PinnedImage;
import dev.muster.api.v1.PullProgress;
import dev.muster.store.v1.ProblemReport;
import java.util.List;

/**
 * How far one task's image is.
 *
 * @param reference when present: what to make the container from. It names the pinned digest, else
 *     the pinned id, else it is the name. Otherwise empty
 * @param image when present: what the node holds. Otherwise the default instance
 * @param progress while pulling. Otherwise, or before any size is known, the default instance
 * @param troubles one for each cause that the task's latest pull has met, also once it succeeded
 * @param blockedBy the cause of the last attempt's failure. It stays through retries, and is
 *     unspecified before any failure and once the image is present
 */
public record ImageState(
    Phase phase,
    String reference,
    PinnedImage image,
    PullProgress progress,
    List<ProblemReport> troubles,
    Cause blockedBy) {

  /** What is being done about the image. */
  public enum Phase {
    /** It is being looked for on the node, or pulled. */
    PULLING,
    /** An attempt failed. Its trouble says when the next is due, or that there will be none. */
    WAITING,
    /** The node holds it. */
    PRESENT
  }

  public static ImageState pulling(
      PullProgress progress, List<ProblemReport> troubles, Cause blockedBy) {
    return new ImageState(
        Phase.PULLING, "", PinnedImage.getDefaultInstance(), progress, troubles, blockedBy);
  }

  public static ImageState waiting(List<ProblemReport> troubles, Cause blockedBy) {
    return new ImageState(
        Phase.WAITING,
        "",
        PinnedImage.getDefaultInstance(),
        PullProgress.getDefaultInstance(),
        troubles,
        blockedBy);
  }

  public static ImageState present(
      String reference, PinnedImage image, List<ProblemReport> troubles) {
    return new ImageState(
        Phase.PRESENT,
        reference,
        image,
        PullProgress.getDefaultInstance(),
        troubles,
        Cause.CAUSE_UNSPECIFIED);
  }
}
