package dev.muster.agent.images;

import static dev.muster.api.v1.Cause.CAUSE_UNSPECIFIED;

import dev.muster.api.v1.Cause;
import dev.muster.api.v1.PinnedImage;
import dev.muster.api.v1.PullProgress;
import dev.muster.store.v1.ProblemReport;
import java.util.List;

/**
 * The state of one task's image: being pulled, waiting after a failure, or present.
 *
 * @param reference what to create the container from: the pinned digest, else the pinned id, else
 *     the name. Empty unless present
 * @param image the image that the node holds. The default instance unless present
 * @param progress the default instance unless pulling with a known size
 * @param problemReports one report for each cause of failure in the task's latest pull, kept after
 *     success
 * @param blockedBy the cause of the last attempt's failure. It stays through retries, and is
 *     unspecified before any failure and once the image is present
 */
public record ImagePullState(
    Phase phase,
    String reference,
    PinnedImage image,
    PullProgress progress,
    List<ProblemReport> problemReports,
    Cause blockedBy) {

  /** What is being done about the image. */
  public enum Phase {
    /** The image is being looked up on the node, or pulled. */
    PULLING,
    /** An attempt failed. Its problem report says when the next is due, or that there is none. */
    WAITING,
    /** The node holds the image. */
    PRESENT
  }

  public static ImagePullState pulling(
      PullProgress progress, List<ProblemReport> problemReports, Cause blockedBy) {
    return new ImagePullState(
        Phase.PULLING, "", PinnedImage.getDefaultInstance(), progress, problemReports, blockedBy);
  }

  public static ImagePullState waiting(List<ProblemReport> problemReports, Cause blockedBy) {
    return new ImagePullState(
        Phase.WAITING,
        "",
        PinnedImage.getDefaultInstance(),
        PullProgress.getDefaultInstance(),
        problemReports,
        blockedBy);
  }

  public static ImagePullState present(
      String reference, PinnedImage image, List<ProblemReport> problemReports) {
    return new ImagePullState(
        Phase.PRESENT,
        reference,
        image,
        PullProgress.getDefaultInstance(),
        problemReports,
        CAUSE_UNSPECIFIED);
  }
}
