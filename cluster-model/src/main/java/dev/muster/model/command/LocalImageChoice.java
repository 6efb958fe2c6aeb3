package dev.muster.model.command;

import static dev.muster.api.v1.Availability.AVAILABILITY_DRAIN;
import static dev.muster.api.v1.Cause.CAUSE_IMAGE_INVALID;
import static dev.muster.api.v1.Cause.CAUSE_IMAGE_NOT_FOUND;
import static dev.muster.api.v1.Cause.CAUSE_IMAGE_REFUSED;
import static dev.muster.api.v1.Cause.CAUSE_IMAGE_WRONG_PLATFORM;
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
 * Decides whether one service of a deploy runs the image that the client offers. That image never
 * takes the place of a registry's in silence.
 *
 * @param currentPin the service's pin for this image name, or an empty pin
 * @param hasLogin whether the registry is asked with a login
 */
record LocalImageChoice(
    ClusterView view,
    String stack,
    ServiceSpec spec,
    LocalImageOffer offer,
    PinnedImage currentPin,
    boolean waitsForImage,
    boolean hasLogin) {
  private static final String REGISTRY_SKIPPED =
      "The registry was not asked; to go back to it, set 'pull_policy: always'";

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

  /** Whether neither the registry's answer nor a node's could change the decision. */
  boolean skipsLookUp() {
    return offer.getPreferred()
        || runsBuild()
        || (ServiceSpecs.neverPulls(spec) && !offer.getBuildable());
  }

  /** Whether the image can only come from the user's machine or a node. */
  boolean hasNoRegistry() {
    return offer.getUnnamed() || ServiceSpecs.neverPulls(spec);
  }

  /**
   * A service stays on the user's builds once it runs one, or a deploy without --build would go
   * back to an older push.
   */
  private boolean runsBuild() {
    return offer.getBuildable()
        && PinnedImages.isShipped(currentPin)
        && (offer.getUnnamed() || spec.getPullPolicy() != PULL_POLICY_ALWAYS);
  }

  /** Whether the client lacked the image when the deploy began, and may build it. */
  private boolean isMissing() {
    return offer.getBuildable()
        && !offer.getNoBuild()
        && (offer.getKey().isEmpty() || offer.getBuilt());
  }

  /**
   * The decision for the client's image, or empty if the service is not to run it.
   *
   * @param otherwise the decision if the client had no image
   */
  Optional<ImagePinDecision> decide(Collection<ResolveReply> replies, ImagePinDecision otherwise) {
    if (!isNeeded(replies, otherwise)) return Optional.empty();
    // During an upgrade, a node's build runs where it is, as it did before.
    if (!skipsLookUp()
        && (isOnANode(replies) || offer.getUnnamed() || PinnedImages.isPinned(otherwise.pin()))
        && otherwise.rejection().isEmpty()
        && !ServiceSpecs.neverPulls(spec)
        && view.nodes().stream().anyMatch(node -> node.lacks(SHIPPED_IMAGES)))
      return Optional.empty();
    ImagePinPlanner.requireUpgradedAgents(
        view, "the image of " + spec.getName() + " cannot be sent");
    return findPlatformError()
        .map(why -> ImagePinDecision.rejected(CAUSE_IMAGE_WRONG_PLATFORM, why))
        .or(() -> Optional.of(ImagePinDecision.pinned(pin(replies), warning(replies))));
  }

  /** The other decision, with a warning if it leaves out a build of the user's. */
  ImagePinDecision passOver(Collection<ResolveReply> replies, ImagePinDecision otherwise) {
    PinnedImage pin = otherwise.pin();
    if (!offer.getBuildable() || !PinnedImages.isPinned(pin) || !otherwise.warning().isEmpty())
      return otherwise;
    if (runsBuild())
      return ImagePinDecision.pinned(
          pin,
          "keeping %s at %s; to build it again, deploy with --build%s"
              .formatted(
                  image(),
                  PinnedImages.describe(pin),
                  hasNoRegistry() ? "" : ". " + REGISTRY_SKIPPED));
    boolean fromNode = pin.getDigest().isEmpty() || hasNoRegistry();
    if (offer.getKey().isEmpty() ? !fromNode : isOffered(pin, replies)) return otherwise;
    String source = fromNode ? "a node" : "the registry";
    return ImagePinDecision.pinned(
        pin,
        "using " + image() + " from " + source + "; to run your own build, deploy with --build");
  }

  private boolean isNeeded(Collection<ResolveReply> replies, ImagePinDecision otherwise) {
    Cause rejection = otherwise.rejection().map(Problem::getCause).orElse(CAUSE_UNSPECIFIED);
    if (rejection == CAUSE_IMAGE_INVALID) return false;
    if (offer.getPreferred()) return true;
    PinnedImage other = otherwise.pin();
    if (isMissing())
      return skipsLookUp() || hasNoRegistry() || mustBuild(replies, other, rejection);
    if (offer.getKey().isEmpty()) return false;
    if (skipsLookUp()) return true;
    if (hasNoRegistry()) {
      // What the user's machine has left over may be older than a node's build.
      return !PinnedImages.isPinned(other) || isOffered(other, replies);
    }
    // The user's image may be an old pull, and the containerd store would not say so.
    if (!other.getDigest().isEmpty() || !currentPin.getDigest().isEmpty()) return false;
    if (spec.getPullPolicy() == PULL_POLICY_ALWAYS && !offer.getBuildable()) return false;
    if (PinnedImages.isShipped(currentPin))
      return !offer.getBuildable() || registryLacksIt(replies);
    if (waitsForImage || rejection == CAUSE_IMAGE_WRONG_PLATFORM) return false;
    if (PinnedImages.isPinned(other)) return isOnANode(replies) && isOffered(other, replies);
    return registryLacksIt(replies);
  }

  /**
   * As in Compose, a missing image is built unless its registry has it. What the cluster has under
   * that name may have been built from older code.
   */
  private boolean mustBuild(Collection<ResolveReply> replies, PinnedImage other, Cause rejection) {
    if (replies.stream().anyMatch(ResolveReply::hasResolved)) return false;
    if (PinnedImages.isShipped(currentPin)) return registryLacksIt(replies);
    if (waitsForImage || rejection == CAUSE_IMAGE_WRONG_PLATFORM) return false;
    // A registry that has served this image and now refuses it has most likely lost a login.
    if (!currentPin.getDigest().isEmpty())
      return replies.stream()
          .anyMatch(reply -> reply.getProblem().getCause() == CAUSE_IMAGE_NOT_FOUND);
    // A registry that gives no answer has never served this image, as on hosts with no way out.
    return registryLacksIt(replies)
        || (other.getDigest().isEmpty()
            && (PinnedImages.isPinned(other) || rejection == CAUSE_UNSPECIFIED));
  }

  /** Whether the pin is the client's image, or a node knows that it has the same content. */
  private boolean isOffered(PinnedImage pin, Collection<ResolveReply> replies) {
    return PinnedImages.same(pin, engineId())
        || replies.stream()
            .map(ResolveReply::getLocal)
            .anyMatch(
                local -> PinnedImages.same(local, engineId()) && PinnedImages.same(local, pin));
  }

  /**
   * Docker Hub refuses a name that does not exist, so a refusal counts, unless it may be about an
   * expired login.
   */
  private boolean registryLacksIt(Collection<ResolveReply> replies) {
    return replies.stream()
        .map(ResolveReply::getProblem)
        .filter(ImagePinDecision::denied)
        .anyMatch(problem -> !hasLogin || problem.getCause() != CAUSE_IMAGE_REFUSED);
  }

  private boolean isOnANode(Collection<ResolveReply> replies) {
    return !offer.getEngineId().isEmpty()
        && replies.stream().anyMatch(reply -> PinnedImages.same(reply.getLocal(), engineId()));
  }

  /** A service that already runs this build from a node's engine keeps its containers. */
  private PinnedImage pin(Collection<ResolveReply> replies) {
    if (offer.getKey().isEmpty()) return PinnedImages.UNBUILT;
    if (currentPin.getShipped().equals(offer.getKey())) return currentPin;
    var pin = PinnedImage.newBuilder().setShipped(offer.getKey()).addPlatforms(offer.getPlatform());
    if (!PinnedImages.isShipped(currentPin)
        && PinnedImages.isPinned(currentPin)
        && isOffered(currentPin, replies))
      pin.setImageId(
          PinnedImages.same(currentPin, engineId())
              ? offer.getEngineId()
              : currentPin.getImageId());
    return pin.build();
  }

  /** Says why the image is not the registry's, unless the user asked for that or a node has it. */
  private String warning(Collection<ResolveReply> replies) {
    if (offer.getPreferred() || hasNoRegistry() || isOnANode(replies)) return "";
    if (runsBuild()) return "using your machine's " + image() + ". " + REGISTRY_SKIPPED;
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
