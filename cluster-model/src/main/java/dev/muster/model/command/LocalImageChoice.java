package dev.muster.model.command;

import static dev.muster.api.v1.Availability.AVAILABILITY_DRAIN;
import static dev.muster.api.v1.Cause.CAUSE_IMAGE_INVALID;
import static dev.muster.api.v1.Cause.CAUSE_IMAGE_WRONG_PLATFORM;
import static dev.muster.api.v1.Cause.CAUSE_REGISTRY_UNREACHABLE;
import static dev.muster.api.v1.Cause.CAUSE_UNSPECIFIED;
import static dev.muster.api.v1.PullPolicy.PULL_POLICY_ALWAYS;
import static dev.muster.rules.AgentProtocol.Feature.SHIPPED_IMAGES;

import dev.muster.api.v1.Cause;
import dev.muster.api.v1.LocalImageOffer;
import dev.muster.api.v1.PinnedImage;
import dev.muster.api.v1.Problem;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.model.ApiException;
import dev.muster.model.placement.NodeFilter;
import dev.muster.model.spec.PinnedImages;
import dev.muster.model.spec.ServiceSpecs;
import dev.muster.model.status.CauseMessages;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.protocol.v1.ResolveReply;
import dev.muster.rules.CpuArchitectures;
import dev.muster.rules.PlacementConstraint;
import dev.muster.rules.ShippedImages;
import java.util.Collection;
import java.util.List;
import java.util.Optional;

/**
 * Decides whether one service of a deploy runs the image that the client offers.
 *
 * @param currentPin the service's pin for this image name, or an empty pin
 */
record LocalImageChoice(
    ClusterView view,
    String stack,
    ServiceSpec spec,
    LocalImageOffer offer,
    PinnedImage currentPin,
    boolean waitsForImage) {
  LocalImageChoice {
    String key = offer.getKey();
    boolean valid =
        key.isEmpty()
            ? offer.getBuildable()
            : ShippedImages.isKey(key)
                && ShippedImages.stackOf(key).equals(stack)
                && ShippedImages.isPlatform(offer.getPlatform());
    if (!valid)
      throw ApiException.invalid(
          "the local image of %s needs a platform, and a key of the stack %s"
              .formatted(spec.getName(), stack));
  }

  /**
   * Whether the image is used whatever the registry has. A service stays on the user's builds once
   * it runs one, or a deploy without --build would go back to an older push.
   */
  boolean isPreferred() {
    boolean runsBuild =
        offer.getBuildable()
            && !offer.getKey().isEmpty()
            && PinnedImages.isShipped(currentPin)
            && spec.getPullPolicy() != PULL_POLICY_ALWAYS;
    return offer.getPreferred() || ServiceSpecs.neverPulls(spec) || runsBuild;
  }

  /**
   * The decision for the client's image, or empty if the service is not to run it.
   *
   * @param otherwise the decision if the client had no image
   */
  Optional<ImagePinDecision> decide(Collection<ResolveReply> replies, ImagePinDecision otherwise) {
    if (!isNeeded(replies, otherwise)) return Optional.empty();
    // During an upgrade, a node's build runs where it is, as it did before.
    if (isOnANode(replies) && view.nodes().stream().anyMatch(node -> node.lacks(SHIPPED_IMAGES)))
      return Optional.empty();
    ImagePinPlanner.requireUpgradedAgents(
        view, "the image of " + spec.getName() + " cannot be sent");
    return findPlatformError()
        .map(why -> ImagePinDecision.rejected(CAUSE_IMAGE_WRONG_PLATFORM, why))
        .or(() -> Optional.of(ImagePinDecision.pinned(pin(), warning(replies))));
  }

  /** The other decision, with a warning if it leaves out a build of the user's. */
  ImagePinDecision passOver(ImagePinDecision otherwise) {
    PinnedImage pin = otherwise.pin();
    if (!offer.getBuildable()
        || offer.getKey().isEmpty()
        || pin.getDigest().isEmpty()
        || !otherwise.warning().isEmpty()
        || PinnedImages.same(pin, engineId())) return otherwise;
    return ImagePinDecision.pinned(
        pin, "using " + image() + " from the registry; to run your own build, deploy with --build");
  }

  private boolean isNeeded(Collection<ResolveReply> replies, ImagePinDecision otherwise) {
    Cause rejection = otherwise.rejection().map(Problem::getCause).orElse(CAUSE_UNSPECIFIED);
    if (rejection == CAUSE_IMAGE_INVALID) return false;
    if (isPreferred()) return true;
    if (!otherwise.pin().getDigest().isEmpty()) return false;
    if (spec.getPullPolicy() == PULL_POLICY_ALWAYS && !offer.getBuildable()) return false;
    if (PinnedImages.isShipped(currentPin)) return true;
    if (replies.isEmpty() || waitsForImage || rejection == CAUSE_IMAGE_WRONG_PLATFORM) return false;
    if (offer.getBuildable() || isOnANode(replies)) return true;
    // A node's own build is as likely to be the one that the user means.
    if (PinnedImages.isPinned(otherwise.pin())) return false;
    // The user's image may only be a copy from the registry, which is then worth waiting for.
    return otherwise.rejection().isPresent()
        || (findPlatformError().isEmpty()
            && replies.stream()
                .anyMatch(reply -> reply.getProblem().getCause() == CAUSE_REGISTRY_UNREACHABLE));
  }

  private boolean isOnANode(Collection<ResolveReply> replies) {
    return !offer.getEngineId().isEmpty()
        && replies.stream().anyMatch(reply -> PinnedImages.same(reply.getLocal(), engineId()));
  }

  /** A service that already runs this build from a node's engine keeps its containers. */
  private PinnedImage pin() {
    if (offer.getKey().isEmpty()) return PinnedImages.UNBUILT;
    if (currentPin.getShipped().equals(offer.getKey())) return currentPin;
    var pin = PinnedImage.newBuilder().setShipped(offer.getKey()).addPlatforms(offer.getPlatform());
    if (!PinnedImages.isShipped(currentPin)
        && PinnedImages.isPinned(currentPin)
        && PinnedImages.same(currentPin, engineId())) pin.setImageId(offer.getEngineId());
    return pin.build();
  }

  /** The registry may have a newer image, unless it has said that it has none. */
  private String warning(Collection<ResolveReply> replies) {
    if (isOnANode(replies)
        || replies.stream().map(ResolveReply::getProblem).anyMatch(ImagePinDecision::denied))
      return "";
    return replies.stream()
        .findFirst()
        .map(
            reply ->
                "using your machine's "
                    + image()
                    + ": "
                    + CauseMessages.describe(reply.getProblem()))
        .orElse("");
  }

  private Optional<String> findPlatformError() {
    if (offer.getKey().isEmpty()) return Optional.empty();
    String built = offer.getPlatform();
    List<String> asked = spec.getPlacement().getPlatformsList();
    if (!asked.isEmpty() && asked.stream().noneMatch(one -> CpuArchitectures.runsOn(one, built)))
      return Optional.of(
          "it is built for " + built + ", and the service asks for " + String.join(" or ", asked));
    List<String> platforms = nodePlatforms();
    if (platforms.isEmpty()
        || platforms.stream().anyMatch(node -> CpuArchitectures.runsOn(built, node)))
      return Optional.empty();
    return Optional.of(
        "it is built for %s, and the service's nodes are %s%s"
            .formatted(
                built,
                String.join(" and ", platforms),
                offer.getBuildable()
                    ? ". Give the service 'platform: " + platforms.get(0) + "'"
                    : ""));
  }

  /** The platforms of the nodes that may run the service or, if none may, of all nodes. */
  private List<String> nodePlatforms() {
    List<PlacementConstraint> constraints = NodeFilter.constraints(spec);
    List<NodeView> known = view.nodes().stream().filter(node -> node.record().hasFacts()).toList();
    List<NodeView> eligible =
        known.stream()
            .filter(node -> !node.lost() && node.record().getAvailability() != AVAILABILITY_DRAIN)
            .filter(node -> NodeFilter.unmetConstraint(constraints, node.record()).isEmpty())
            .toList();
    return (eligible.isEmpty() ? known : eligible)
        .stream().map(node -> node.facts().getPlatform()).distinct().sorted().toList();
  }

  private PinnedImage engineId() {
    return PinnedImage.newBuilder().setImageId(offer.getEngineId()).build();
  }

  private String image() {
    return spec.getTemplate().getImage();
  }
}
