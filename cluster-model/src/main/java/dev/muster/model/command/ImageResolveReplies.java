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

/**
 * The nodes' replies to a request to resolve one image, by node id.
 */
record ImageResolveReplies(Map<String, ResolveReply> byNode) {
  /**
   * The reply to act on: one that the registry resolved, or else one from a node that has the image. If nodes have different images, the most common one wins.
   */
  Optional<ResolveReply> best() {
    return byNode.values().stream()
        .max(
            comparing(ResolveReply::hasResolved)
                .thenComparing(ResolveReply::getHoldsPinned)
                .thenComparing(
                    reply ->
                        PinnedImages.known(reply.getLocal()) ? holding(reply.getLocal()).size() : 0)
                .thenComparing(reply -> reply.getProblem().getCause() != CAUSE_ENGINE_UNAVAILABLE)
                .thenComparing(
                    reply -> reply.getProblem().getCause() != CAUSE_IMAGE_WRONG_PLATFORM));
  }

  /**
   * The only nodes that can run the pinned image; empty if any node can pull it.
   *
   * @param kept the service's current revision, with the nodes known to hold its image
   */
  List<String> holders(PinnedImage pin, RevisionRecord kept) {
    boolean unchanged = PinnedImages.same(pin, kept.getImage());
    Optional<ResolveReply> best = best();
    if (!PinnedImages.known(pin) || best.filter(ResolveReply::hasResolved).isPresent())
      return List.of();
    boolean withheld =
        pin.getDigest().isEmpty()
            || best.filter(reply -> ImageDecision.denied(reply.getProblem())).isPresent();
    Set<String> holders = new TreeSet<>(unchanged ? kept.getImageHoldersList() : List.of());
    if (withheld) holders.addAll(holding(pin));
    if (withheld && unchanged)
      byNode.forEach(
          (node, reply) -> {
            if (reply.getHoldsPinned()) holders.add(node);
          });
    return List.copyOf(holders);
  }

  private List<String> holding(PinnedImage image) {
    return byNode.entrySet().stream()
        .filter(answer -> PinnedImages.same(answer.getValue().getLocal(), image))
        .map(Map.Entry::getKey)
        .toList();
  }
}
