package dev.muster.model.command;

import static dev.muster.api.v1.Availability.AVAILABILITY_DRAIN;
import static dev.muster.api.v1.Cause.CAUSE_ENGINE_UNAVAILABLE;
import static dev.muster.api.v1.Cause.CAUSE_IMAGE_WRONG_PLATFORM;
import static dev.muster.api.v1.PullPolicy.PULL_POLICY_ALWAYS;
import static dev.muster.api.v1.PullPolicy.PULL_POLICY_MISSING;
import static dev.muster.api.v1.ResolveImage.RESOLVE_IMAGE_ALWAYS;
import static dev.muster.api.v1.ResolveImage.RESOLVE_IMAGE_CHANGED;
import static dev.muster.api.v1.ResolveImage.RESOLVE_IMAGE_NEVER;
import static dev.muster.api.v1.ResolveImage.RESOLVE_IMAGE_UNSPECIFIED;
import static dev.muster.model.spec.PinnedImages.isPinned;
import static dev.muster.rules.AgentProtocol.Feature.SHIPPED_IMAGES;
import static java.util.Comparator.comparing;

import com.google.common.collect.Maps;
import dev.muster.api.v1.DeployRequest;
import dev.muster.api.v1.PinnedImage;
import dev.muster.api.v1.Problem;
import dev.muster.api.v1.RegistryCredential;
import dev.muster.api.v1.ServiceProblem;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.model.ApiException;
import dev.muster.model.placement.NodeFilter;
import dev.muster.model.spec.PinnedImages;
import dev.muster.model.spec.ServiceSpecs;
import dev.muster.model.spec.SpecDiff;
import dev.muster.model.status.CauseMessages;
import dev.muster.model.status.ServiceProblems;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.LoginOwner;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.ServiceView;
import dev.muster.protocol.v1.ResolveReply;
import dev.muster.protocol.v1.ResolveRequest;
import dev.muster.rules.ImageName;
import dev.muster.rules.MusterLabels;
import dev.muster.rules.PlacementConstraint;
import dev.muster.store.v1.NodeRecord;
import dev.muster.store.v1.RevisionRecord;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.function.Function;

/** Decides which of a deploy's images the nodes must resolve, and pins each from the replies. */
public final class ImagePinPlanner {
  /**
   * A request to resolve an image, with the constraints that select the nodes to ask. Equal queries
   * need to be sent only once.
   */
  public record Query(ResolveRequest request, List<PlacementConstraint> constraints) {
    /** Whether the query is for the image of one of these problems. */
    public boolean concerns(List<ServiceProblem> problems) {
      return problems.stream().anyMatch(problem -> problem.getImage().equals(request.getImage()));
    }

    /** The same query, as a test of its first login. */
    Query withCredentialOnly() {
      return new Query(request.toBuilder().setCredentialOnly(true).build(), constraints);
    }

    Query withEarlierDigest(String digest) {
      return new Query(request.toBuilder().setEarlierDigest(digest).build(), constraints);
    }

    public boolean mayRunOn(NodeRecord node) {
      return node.getAvailability() != AVAILABILITY_DRAIN
          && NodeFilter.unmetConstraint(constraints, node).isEmpty();
    }
  }

  private final ClusterView view;
  private final DeployRequest request;
  private final PreStartImageSpecs imageSpecs;

  /** The request's spec must have passed {@link StackSpecValidator}. */
  public ImagePinPlanner(ClusterView view, DeployRequest request) {
    this.view = view;
    this.request = request;
    imageSpecs = new PreStartImageSpecs(view, request.getSpec().getServicesList());
  }

  /** The queries to send, by service name, with the logins that the request's stack may use. */
  public Map<String, Query> queries(SecretCipher cipher) {
    var logins = new RegistryLogins(view, cipher);
    var stack = new LoginOwner(request.getStack(), "");
    return queries(registry -> logins.toTry(stack, request.getCredentialsList(), registry));
  }

  /** The function gives the logins to try for a registry, in order. */
  Map<String, Query> queries(Function<String, List<RegistryCredential>> loginsFor) {
    Map<String, Query> queries = new LinkedHashMap<>();
    for (ServiceSpec spec : imageSpecs.all()) {
      String image = spec.getTemplate().getImage();
      Optional<String> registry = RegistryLoginChanges.registryOf(image);
      if (registry.isEmpty() || !shouldResolve(spec)) continue;
      boolean localOnly =
          ServiceSpecs.neverPulls(spec)
              || localImage(spec).filter(LocalImageChoice::hasNoRegistry).isPresent();
      ResolveRequest.Builder query =
          ResolveRequest.newBuilder().setImage(image).setLocalOnly(localOnly);
      currentRevision(spec).map(RevisionRecord::getImage).ifPresent(query::setPinned);
      for (RegistryCredential login : loginsFor.apply(registry.get())) {
        if (query.hasCredential()) query.addFallbackCredentials(login);
        else query.setCredential(login);
      }
      queries.put(spec.getName(), new Query(query.build(), NodeFilter.constraints(spec)));
    }
    return queries;
  }

  /**
   * Drafts each service's revision with its spec and its pin. Adds a problem to the given list for
   * each image that cannot run.
   */
  Map<String, RevisionRecord.Builder> drafts(
      Map<String, Map<String, ResolveReply>> replies,
      Consumer<String> warn,
      List<ServiceProblem> rejections) {
    Map<String, RevisionRecord.Builder> drafts = new LinkedHashMap<>();
    for (ServiceSpec spec : imageSpecs.all()) {
      String service = spec.getName();
      RevisionRecord current = currentRevision(spec).orElse(RevisionRecord.getDefaultInstance());
      var nodeReplies = new Replies(replies.getOrDefault(service, Map.of()));
      ImagePinDecision decision = decide(spec, nodeReplies);
      drafts.put(
          service,
          RevisionRecord.newBuilder()
              .setSpec(spec)
              .setImage(decision.pin())
              .addAllImageHolders(nodeReplies.holders(decision.pin(), current)));
      if (!decision.warning().isEmpty())
        warn.accept(PreStartImageSpecs.serviceOf(service) + ": " + decision.warning());
      decision.rejection().ifPresent(problem -> rejections.add(problemOf(spec, problem)));
    }
    imageSpecs.fold(drafts);
    return drafts;
  }

  /**
   * The services that are to run an image of the client's, which it has yet to build or send. That
   * includes an image which has lost one of its copies.
   */
  public List<String> wantedImages(Map<String, Map<String, ResolveReply>> replies) {
    var copies = new ImageCopies(view);
    List<String> wanted = new ArrayList<>();
    for (ServiceSpec spec : request.getSpec().getServicesList()) {
      var nodeReplies = new Replies(replies.getOrDefault(spec.getName(), Map.of()));
      localImage(spec)
          .flatMap(
              local ->
                  local.decide(
                      nodeReplies.byNode().values(), decideWithoutClient(spec, nodeReplies)))
          .filter(decision -> decision.rejection().isEmpty())
          .filter(decision -> !copies.hasEnough(decision.pin().getShipped()))
          .ifPresent(decision -> wanted.add(spec.getName()));
    }
    return wanted;
  }

  private ImagePinDecision decide(ServiceSpec spec, Replies replies) {
    ImagePinDecision otherwise = decideWithoutClient(spec, replies);
    return localImage(spec)
        .map(
            local ->
                local
                    .decide(replies.byNode().values(), otherwise)
                    .orElseGet(() -> local.passOver(replies.byNode().values(), otherwise)))
        .orElse(otherwise);
  }

  private ImagePinDecision decideWithoutClient(ServiceSpec spec, Replies replies) {
    String image = spec.getTemplate().getImage();
    PinnedImage pin = currentPin(spec).toBuilder().clearLocalOnly().build();
    Optional<ResolveReply> reply = replies.best();
    if (ServiceSpecs.neverPulls(spec)) {
      if (reply.isEmpty()) return ImagePinDecision.of(image, currentPin(spec), reply, false);
      requireUpgradedAgents(view, spec.getName() + " cannot have its pull_policy");
      return ImagePinDecision.withoutPull(image, pin, reply.get(), waitsForImage(spec));
    }
    ImagePinDecision decision = ImagePinDecision.of(image, pin, reply, waitsForImage(spec));
    boolean localBuild =
        PinnedImages.isPinned(decision.pin()) && decision.pin().getDigest().isEmpty();
    return spec.getPullPolicy() == PULL_POLICY_ALWAYS && localBuild && reply.isPresent()
        ? ImagePinDecision.rejected(reply.get().getProblem())
        : decision;
  }

  /** An outdated agent would pull the image from a registry. */
  static void requireUpgradedAgents(ClusterView view, String refusal) {
    for (NodeView node : view.nodes()) {
      if (node.lacks(SHIPPED_IMAGES))
        throw ApiException.refused(refusal + " until the agent of " + node.name() + " is upgraded");
    }
  }

  private Optional<LocalImageChoice> localImage(ServiceSpec spec) {
    return Optional.ofNullable(request.getLocalImagesMap().get(spec.getName()))
        .map(
            offer ->
                new LocalImageChoice(
                    view,
                    request.getStack(),
                    spec,
                    offer,
                    currentPin(spec),
                    waitsForImage(spec),
                    hasLogin(spec)));
  }

  private boolean hasLogin(ServiceSpec spec) {
    var stack = new LoginOwner(request.getStack(), "");
    return RegistryLoginChanges.registryOf(spec.getTemplate().getImage())
        .filter(
            registry -> RegistryLogins.hasAny(view, stack, request.getCredentialsList(), registry))
        .isPresent();
  }

  private PinnedImage currentPin(ServiceSpec spec) {
    return currentRevision(spec).orElse(RevisionRecord.getDefaultInstance()).getImage();
  }

  /**
   * The services whose tag had to be checked against the registry and could not be. They would
   * otherwise keep their old image, or start on a node's copy.
   */
  public List<ServiceProblem> uncheckedImages(Map<String, Map<String, ResolveReply>> replies) {
    if (request.getResolveImage() == RESOLVE_IMAGE_CHANGED) return List.of();
    List<ServiceProblem> uncheckedImages = new ArrayList<>();
    for (ServiceSpec spec : imageSpecs.all()) {
      String image = spec.getTemplate().getImage();
      PinnedImage pin = currentPin(spec);
      new Replies(replies.getOrDefault(spec.getName(), Map.of()))
          .best()
          .filter(reply -> ImagePinDecision.isUnchecked(image, pin, reply, waitsForImage(spec)))
          .ifPresent(reply -> uncheckedImages.add(problemOf(spec, reply.getProblem())));
    }
    return uncheckedImages;
  }

  /**
   * The current revision numbers of the request's services. The caller compares them to detect
   * another change while images were being resolved.
   */
  public List<Long> revisionNumbers() {
    return request.getSpec().getServicesList().stream()
        .map(spec -> view.service(spec.getName()).map(ServiceView::revision).orElse(0L))
        .toList();
  }

  private boolean waitsForImage(ServiceSpec spec) {
    return request.getWaitForImage()
        || ServiceSpecs.labelValue(spec, MusterLabels.WAIT_FOR_IMAGE).equals("true");
  }

  private static ServiceProblem problemOf(ServiceSpec spec, Problem problem) {
    return ServiceProblems.describe(PreStartImageSpecs.serviceOf(spec.getName()), problem)
        .setCurrent(true)
        .setImage(spec.getTemplate().getImage())
        .build();
  }

  private boolean shouldResolve(ServiceSpec spec) {
    if (localImage(spec).filter(LocalImageChoice::skipsLookUp).isPresent()) return false;
    // Only the nodes can say which of them have the image, and no registry is asked.
    if (ServiceSpecs.neverPulls(spec)) return true;
    return switch (request.getResolveImage()) {
      case RESOLVE_IMAGE_UNSPECIFIED, RESOLVE_IMAGE_ALWAYS -> !keepsDigest(spec);
      case RESOLVE_IMAGE_CHANGED -> currentRevision(spec).isEmpty();
      case RESOLVE_IMAGE_NEVER -> false;
      case UNRECOGNIZED ->
          throw ApiException.invalid(
              "resolve_image has the unknown value " + request.getResolveImageValue());
    };
  }

  /** As in Compose, "missing" does not apply to the tag "latest". */
  private boolean keepsDigest(ServiceSpec spec) {
    return spec.getPullPolicy() == PULL_POLICY_MISSING
        && !currentPin(spec).getDigest().isEmpty()
        && !ImageName.parse(spec.getTemplate().getImage()).tag().equals("latest");
  }

  /** The service's current revision, if the service exists and has the same image name. */
  private Optional<RevisionRecord> currentRevision(ServiceSpec spec) {
    if (PreStartImageSpecs.isStandIn(spec.getName())) return imageSpecs.currentRevision(spec);
    return view.liveService(spec.getName())
        .filter(service -> SpecDiff.sameImageName(service.spec(), spec))
        .map(ServiceView::current);
  }

  static String describe(List<ServiceProblem> rejections) {
    String text = formatProblems(rejections, " cannot run:");
    if (rejections.stream().noneMatch(rejection -> ImagePinDecision.denied(rejection.getProblem())))
      return text;
    return "%s\nIf an image is on its way, deploy with --wait-for-image, or give its service the label %s=true."
        .formatted(text, MusterLabels.WAIT_FOR_IMAGE);
  }

  /** Formats the result of {@link #uncheckedImages} as an error message. */
  public static String describeUnchecked(List<ServiceProblem> uncheckedImages) {
    return formatProblems(uncheckedImages, " could not be checked for a newer push:")
        + "\nTo go on with the images that the cluster has, deploy with --resolve-image changed.";
  }

  private static String formatProblems(List<ServiceProblem> problems, String summary) {
    var text = new StringBuilder("nothing was deployed, because ");
    text.append(problems.size() == 1 ? "an image" : problems.size() + " images").append(summary);
    for (ServiceProblem problem : problems) {
      String why = CauseMessages.describe(problem.getProblem());
      text.append("\n  " + problem.getService() + ": " + problem.getImage() + ": " + why);
    }
    problems.stream()
        .map(ServiceProblem::getAdvice)
        .distinct()
        .forEach(advice -> text.append('\n').append(advice));
    return text.toString();
  }

  /** The nodes' replies to a request to resolve one image, by node id. */
  private record Replies(Map<String, ResolveReply> byNode) {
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
                      reply -> isPinned(reply.getLocal()) ? nodesWith(reply.getLocal()).size() : 0)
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
      if (PinnedImages.isShipped(pin)) return List.of();
      if (!isPinned(pin) || best.filter(ResolveReply::hasResolved).isPresent()) return List.of();
      boolean notPullable =
          pin.getDigest().isEmpty()
              || best.filter(reply -> ImagePinDecision.denied(reply.getProblem())).isPresent();
      boolean mayPullAgain = current.getImage().getLocalOnly() && !notPullable;
      Set<String> holders =
          new TreeSet<>(unchanged && !mayPullAgain ? current.getImageHoldersList() : List.of());
      if (notPullable) holders.addAll(nodesWith(pin));
      if (notPullable && unchanged)
        holders.addAll(Maps.filterValues(byNode, ResolveReply::getHoldsPinned).keySet());
      return List.copyOf(holders);
    }

    private List<String> nodesWith(PinnedImage image) {
      return byNode.entrySet().stream()
          .filter(entry -> PinnedImages.same(entry.getValue().getLocal(), image))
          .map(Map.Entry::getKey)
          .toList();
    }
  }
}
