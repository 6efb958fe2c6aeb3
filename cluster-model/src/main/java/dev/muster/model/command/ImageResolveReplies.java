package dev.muster.model.command;

import static dev.muster.api.v1.Cause.CAUSE_ENGINE_UNAVAILABLE;
import static dev.muster.api.v1.Cause.CAUSE_IMAGE_WRONG_PLATFORM;
import static java.util.Comparator.comparing;

import dev.muster.api.v1.PinnedImage;
import dev.muster.model.spec.PinnedImages;
import dev.muster.protocol.v1.ResolveReply;
import dev.muster.store.v1.RevisionRecord;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/** The nodes' replies to a request to resolve one image, by node id. */
record ImageResolveReplies(Map<String, ResolveReply> byNode) {
  /**
   * The reply to act on: one that the registry resolved, or else one from a node that has the
   * image. If nodes have different images, the most common one wins.
   */
  Optional<ResolveReply> best() {
    return byNode.values().stream()
        .max(
            comparing(ResolveReply::hasResolved)
                .thenComparing(ResolveReply::getHoldsPinned)
                .thenComparing(
                    reply ->
                        PinnedImages.isPinned(reply.getLocal())
                            ? nodesWith(reply.getLocal()).size()
                            : 0)
                .thenComparing(reply -> reply.getProblem().getCause() != CAUSE_ENGINE_UNAVAILABLE)
                .thenComparing(
                    reply -> reply.getProblem().getCause() != CAUSE_IMAGE_WRONG_PLATFORM));
  }

  /**
   * The only nodes that can run the pinned image; empty if any node can pull it.
   *
   * @param current the service's current revision, with the nodes known to hold its image
   */
  List<String> holders(PinnedImage pin, RevisionRecord current) {
    boolean unchanged = PinnedImages.same(pin, current.getImage());
    Optional<ResolveReply> best = best();
    if (!PinnedImages.isPinned(pin) || best.filter(ResolveReply::hasResolved).isPresent())
      return List.of();
    boolean notPullable =
        pin.getDigest().isEmpty()
            || best.filter(reply -> ImageDecision.denied(reply.getProblem())).isPresent();
    Set<String> holders = new TreeSet<>(unchanged ? current.getImageHoldersList() : List.of());
    if (notPullable) holders.addAll(nodesWith(pin));
    if (notPullable && unchanged)
      byNode.forEach(
          (node, reply) -> {
            if (reply.getHoldsPinned()) holders.add(node);
          });
    return List.copyOf(holders);
  }

  private List<String> nodesWith(PinnedImage image) {
    return byNode.entrySet().stream()
        .filter(entry -> PinnedImages.same(entry.getValue().getLocal(), image))
        .map(Map.Entry::getKey)
        .toList();
  }
}
