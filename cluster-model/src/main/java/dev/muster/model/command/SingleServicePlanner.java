package dev.muster.model.command;

import static dev.muster.api.v1.ChangeKind.CHANGE_KIND_UNCHANGED;
import static dev.muster.api.v1.EventKind.EVENT_KIND_SERVICE;
import static dev.muster.api.v1.ResolveImage.RESOLVE_IMAGE_ALWAYS;
import static dev.muster.api.v1.ResolveImage.RESOLVE_IMAGE_CHANGED;
import static java.util.Objects.requireNonNull;

import dev.muster.api.v1.ChangeKind;
import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.DeployRequest;
import dev.muster.api.v1.NetworkSpec;
import dev.muster.api.v1.PinnedImage;
import dev.muster.api.v1.RegistryCredential;
import dev.muster.api.v1.ServiceProblem;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.api.v1.StackSpec;
import dev.muster.model.ApiException;
import dev.muster.model.change.EventBuilders;
import dev.muster.model.change.Revisions;
import dev.muster.model.spec.ServiceSpecs;
import dev.muster.model.spec.SpecDiff;
import dev.muster.model.status.LastChangeStatus;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.LoginOwner;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.protocol.v1.ResolveReply;
import dev.muster.rules.CpuArchitectures;
import dev.muster.store.v1.RevisionRecord;
import dev.muster.store.v1.ServiceRecord;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * Turns a {@link SingleServiceRequest} from the Docker API into a deploy that leaves the stack's
 * other services alone.
 */
public final class SingleServicePlanner {
  /** The network that carries published ports to services that name no network. */
  public static final String INGRESS_NETWORK = "ingress";

  // The key of the query that tests a registry login. No service can have this name.
  private static final String LOGIN_QUERY_KEY = "/login";

  /** The service's id and all warnings, starting with those of the request. */
  public record Result(String id, List<String> warnings) {}

  private final ClusterView view;
  private final SingleServiceRequest request;
  private final String name;
  private final Optional<ServiceView> existing;
  private final Optional<ServiceView> live;

  /** Throws an {@link ApiException} if no engine could run the spec. */
  public SingleServicePlanner(ClusterView view, SingleServiceRequest request) {
    StackSpecValidator.validate(request.stack(), request.spec());
    this.view = view;
    this.request = request;
    name = request.spec().getName();
    existing = view.service(name);
    live = view.liveService(name);
  }

  public Map<String, ImagePinPlanner.Query> queries(SecretCipher cipher) {
    var logins = new RegistryLogins(view, cipher);
    Optional<RegistryCredential> sent = newLogin(cipher);
    // A login that fails its test is not stored, so the stored one stays in line behind it.
    Function<String, List<RegistryCredential>> toTry =
        registry ->
            Stream.concat(sent.stream(), logins.toTry(loginOwner(), List.of(), registry).stream())
                .distinct()
                .toList();
    Map<String, ImagePinPlanner.Query> queries =
        new HashMap<>(imagePlanner(resolveAgain()).queries(toTry));
    // Docker's clients know nothing of hooks, whose images keep their pins.
    queries.keySet().removeIf(PreStartImageSpecs::isStandIn);
    live.filter(
            service ->
                !request.digest().isEmpty()
                    && SpecDiff.sameImageName(service.spec(), request.spec()))
        .map(service -> service.current().getImage().getDigest())
        .ifPresent(digest -> queries.replaceAll((key, query) -> query.withEarlierDigest(digest)));
    if (sent.isPresent())
      Optional.ofNullable(
              imagePlanner(/* resolveAgain= */ true)
                  .queries(registry -> List.of(sent.get()))
                  .get(name))
          .ifPresent(query -> queries.put(LOGIN_QUERY_KEY, query.withCredentialOnly()));
    return queries;
  }

  /**
   * Writes the service into the proposal, or throws an {@link ApiException}.
   *
   * @param replies the replies to {@link #queries}, by key and then by node id
   */
  public Result decide(
      Proposal proposal, ChangeContext context, Map<String, Map<String, ResolveReply>> replies) {
    List<String> warnings = new ArrayList<>(request.warnings());
    List<ServiceProblem> rejections = new ArrayList<>();
    RevisionRecord.Builder draft =
        requireNonNull(
            imagePlanner(resolveAgain()).drafts(replies, warnings::add, rejections).get(name));
    if (!rejections.isEmpty())
      throw ApiException.refused(ImagePinPlanner.describe(rejections), rejections);
    if (!request.digest().isEmpty() && !request.digest().equals(draft.getImage().getDigest()))
      draft.setImage(PinnedImage.newBuilder().setDigest(request.digest()));
    draft.setSpec(withoutImplicitPlatforms(draft.getImage())).setSent(request.sent());
    live.ifPresent(service -> draft.putAllContents(keptContents(service)));
    Collection<ResolveReply> loginReplies =
        replies.getOrDefault(LOGIN_QUERY_KEY, Map.of()).values();
    newLogin(context.cipher())
        .flatMap(
            login ->
                RegistryLoginChanges.setIfWorking(
                    proposal, context.cipher(), loginOwner(), login, loginReplies))
        .ifPresent(warning -> warnings.add(name + ": " + warning));
    if (ServiceSpecs.networks(request.spec()).contains(INGRESS_NETWORK)
        && view.find(RecordKind.NETWORK, INGRESS_NETWORK).isEmpty())
      NetworkChanges.create(
          proposal, context, NetworkSpec.newBuilder().setName(INGRESS_NETWORK).build());
    ChangeResponse response =
        new DeployPlanner(proposal, deployRequest(draft.getSpec()).build(), context)
            .write(Map.of(name, draft), List.of(), /* wholeStack= */ false);
    warnings.addAll(response.getWarningsList());

    ServiceView written = finish(proposal, response.getChanges(0).getKind());
    // `docker stack deploy` shows no warnings for a service that it creates, so record them as
    // events.
    if (existing.isEmpty())
      warnings.forEach(
          warning ->
              proposal.record(EventBuilders.about(written, EVENT_KIND_SERVICE, "warned", warning)));
    return new Result(written.id(), warnings);
  }

  /**
   * The secret and config contents that the service keeps: all if the request says so, and
   * otherwise those whose file has been removed.
   */
  private Map<String, String> keptContents(ServiceView service) {
    Map<String, String> kept = new HashMap<>(service.current().getContentsMap());
    if (!request.keepContents())
      kept.keySet().removeIf(file -> view.find(RecordKind.FILE, file).isPresent());
    return kept;
  }

  /**
   * Applies what a stack deploy cannot express: a change of stack, a forced restart, and the spec
   * as the client sent it.
   */
  private ServiceView finish(Proposal proposal, ChangeKind kind) {
    var deployed = proposal.service(name);

    if (live.isEmpty()) return deployed;
    ServiceRecord.Builder record = deployed.record().toBuilder().setStack(request.stack());
    if (request.restart()) record.setRestarts(record.getRestarts() + 1);
    var next = new ServiceView(record.build());
    if (deployed.revision() != live.get().revision()) {
      proposal.put(RecordKind.SERVICE, next.record());
      return next;
    }
    if (request.restart() && kind == CHANGE_KIND_UNCHANGED) {
      var recorder = new ServiceChangeRecorder(proposal);
      recorder.updated(deployed, next, "restarted");
      DependantRestarts.apply(proposal, recorder);
    }
    // Set the amend time, so that a client that waits now does not see an earlier change's outcome.
    boolean needsAmending =
        !next.record().equals(deployed.record())
            || !request.sent().equals(deployed.current().getSent())
            || !LastChangeStatus.of(view, live.get(), proposal.now()).succeeded();
    if (!needsAmending) return deployed;
    return Revisions.amend(
        proposal,
        next,
        next.current().toBuilder().setSent(request.sent()).setAmendTime(proposal.timestamp()));
  }

  /** The request's registry login, unless it is stored already. */
  private Optional<RegistryCredential> newLogin(SecretCipher cipher) {
    var logins = new RegistryLogins(view, cipher);
    return request.credentials().stream()
        .map(RegistryLoginChanges::validate)
        .filter(login -> !logins.find(loginOwner(), login.getRegistry()).equals(Optional.of(login)))
        .findFirst();
  }

  private LoginOwner loginOwner() {
    return LoginOwner.of(request.stack(), name);
  }

  private boolean resolveAgain() {
    return request.digest().isEmpty() && request.resolve();
  }

  /**
   * Creates the image planner. A digest that the service does not run yet is resolved as part of
   * the image name.
   */
  private ImagePinPlanner imagePlanner(boolean resolveAgain) {
    boolean runsDigest =
        live.filter(service -> SpecDiff.sameImageName(service.spec(), request.spec()))
            .filter(service -> service.current().getImage().getDigest().equals(request.digest()))
            .isPresent();
    ServiceSpec.Builder specToResolve = request.spec().toBuilder();
    if (!request.digest().isEmpty() && !runsDigest)
      specToResolve
          .getTemplateBuilder()
          .setImage(specToResolve.getTemplate().getImage() + "@" + request.digest());

    return new ImagePinPlanner(
        view,
        deployRequest(specToResolve.build())
            .setResolveImage(resolveAgain ? RESOLVE_IMAGE_ALWAYS : RESOLVE_IMAGE_CHANGED)
            .build());
  }

  /**
   * Drops the platform list if it covers all of the image's platforms. A Docker client adds such a
   * list whenever it has asked the registry, so only a narrower list comes from the user.
   */
  private ServiceSpec withoutImplicitPlatforms(PinnedImage pin) {
    List<String> listed = request.spec().getPlacement().getPlatformsList();
    boolean allListed =
        pin.getPlatformsCount() > 0
            && pin.getPlatformsList().stream()
                .allMatch(
                    platform ->
                        listed.stream().anyMatch(one -> CpuArchitectures.runsOn(one, platform)));
    if (!allListed) return request.spec();
    ServiceSpec.Builder spec = request.spec().toBuilder();
    spec.getPlacementBuilder().clearPlatforms();
    return spec.build();
  }

  private DeployRequest.Builder deployRequest(ServiceSpec spec) {
    return DeployRequest.newBuilder()
        .setStack(request.stack())
        .setSpec(StackSpec.newBuilder().addServices(spec));
  }
}
