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
import dev.muster.api.v1.ServiceProblem;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.api.v1.StackSpec;
import dev.muster.model.ApiException;
import dev.muster.model.change.EventBuilders;
import dev.muster.model.change.Revisions;
import dev.muster.model.spec.SpecDiff;
import dev.muster.model.spec.TaskTemplates;
import dev.muster.model.status.LastChangeStatus;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.protocol.v1.ResolveReply;
import dev.muster.rules.CpuArchitectures;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.RevisionRecord;
import dev.muster.store.v1.ServiceRecord;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Turns a {@link SingleServiceRequest} from the Docker API into a deploy that leaves the stack's other services alone.
 */
public final class SingleServicePlanner {
  /**
   * The network that carries published ports to services that name no network.
   */
  public static final String INGRESS_NETWORK = "ingress";

  // The key of the query that tests a registry login. No service can have this name.
  private static final String LOGIN = "/login";

  /**
   * The service's id and all warnings, starting with those of the request.
   */
  public record Written(String id, List<String> warnings) {}

  private final ClusterView view;
  private final SingleServiceRequest order;
  private final String name;
  private final Optional<ServiceView> known;

  /** Throws an {@link ApiException} if no engine could run the spec. */
  public SingleServicePlanner(ClusterView view, SingleServiceRequest order) {
    SpecValidator.require(order.stack(), order.spec());
    this.view = view;
    this.order = order;
    name = order.spec().getName();
    known = view.service(name);
  }

  public Map<String, ImagePlanner.Question> questions() {
    Map<String, ImagePlanner.Question> questions = new HashMap<>(images(again()).questions());
    if (login().isPresent())
      images(/* again= */ true)
          .questions()
          .values()
          .forEach(question -> questions.put(LOGIN, question));
    return questions;
  }

  /**
   * Writes the service into the proposal, or throws an {@link ApiException}.
   *
   * @param replies the replies to {@link #questions}, by key and then by node id
   */
  public Written decide(
      Proposal proposal,
      CommandContext provisions,
      Map<String, Map<String, ResolveReply>> replies) {
    List<String> warnings = new ArrayList<>(order.warnings());
    List<ServiceProblem> refusals = new ArrayList<>();
    RevisionRecord.Builder draft =
        requireNonNull(images(again()).drafts(replies, warnings::add, refusals).get(name));
    if (!refusals.isEmpty()) throw ApiException.refused(ImagePlanner.describe(refusals), refusals);
    if (!order.digest().isEmpty() && !order.digest().equals(draft.getImage().getDigest()))
      draft.setImage(PinnedImage.newBuilder().setDigest(order.digest()));
    draft.setSpec(withoutImagesPlatforms(draft.getImage())).setSent(order.sent());
    known
        .filter(service -> !service.removed())
        .ifPresent(service -> draft.putAllContents(keptContents(service)));
    login()
        .flatMap(login -> login.store(proposal, replies.getOrDefault(LOGIN, Map.of()).values()))
        .ifPresent(warning -> warnings.add(name + ": " + warning));
    if (TaskTemplates.networks(order.spec().getTemplate()).contains(INGRESS_NETWORK)
        && view.find(RecordKind.NETWORK, INGRESS_NETWORK).isEmpty())
      NetworkChanges.create(
          proposal, provisions, NetworkSpec.newBuilder().setName(INGRESS_NETWORK).build());
    ChangeResponse response =
        new DeployPlanner(proposal, request(draft.getSpec()).build(), provisions)
            .write(Map.of(name, draft), List.of(), /* wholeStack= */ false);
    warnings.addAll(response.getWarningsList());

    ServiceView written = finish(proposal, response.getChanges(0).getKind());
    // `docker stack deploy` shows no warnings for a service that it creates, so record them as
    // events.
    if (known.isEmpty())
      warnings.forEach(
          warning ->
              proposal.record(EventBuilders.about(written, EVENT_KIND_SERVICE, "warned", warning)));
    return new Written(written.record().getId(), warnings);
  }

  /**
   * The secret and config contents that the service keeps: all if the request says so, and otherwise those whose file has been removed.
   */
  private Map<String, String> keptContents(ServiceView service) {
    Map<String, String> kept = new HashMap<>(service.current().getContentsMap());
    if (!order.keepContents())
      kept.keySet().removeIf(file -> view.find(RecordKind.FILE, file).isPresent());
    return kept;
  }

  /**
   * Applies what a stack deploy cannot express: a change of stack, a forced restart, and the spec as the client sent it.
   */
  private ServiceView finish(Proposal proposal, ChangeKind kind) {
    var deployed = new ServiceView(proposal.find(RecordKind.SERVICE, name).orElseThrow());
    Optional<ServiceView> live = known.filter(service -> !service.removed());
    if (live.isEmpty()) return deployed;
    ServiceRecord.Builder record = deployed.record().toBuilder().setStack(order.stack());
    if (order.restart()) record.setRestarts(record.getRestarts() + 1);
    var next = new ServiceView(record.build());
    if (deployed.current().getNumber() != live.get().current().getNumber()) {
      proposal.put(RecordKind.SERVICE, next.record());
      return next;
    }
    if (order.restart() && kind == CHANGE_KIND_UNCHANGED)
      new ChangeRecorder(proposal).updated(deployed, next, "restarted");
    // Set the amend time, so that a client that waits now does not see an earlier change's outcome.
    boolean news =
        !next.record().equals(deployed.record())
            || !order.sent().equals(deployed.current().getSent())
            || !LastChangeStatus.of(view, live.get(), proposal.now()).succeeded();
    if (!news) return deployed;
    return Revisions.amend(
        proposal,
        next,
        next.current().toBuilder()
            .setSent(order.sent())
            .setAmendTime(ProtoTimes.timestamp(proposal.now())));
  }

  /**
   * The request's registry login, unless the cluster has stored it already.
   */
  private Optional<AttachedRegistryLogin> login() {
    return order.credentials().stream()
        .map(credential -> new AttachedRegistryLogin(view, credential))
        .filter(AttachedRegistryLogin::news)
        .findFirst();
  }

  private boolean again() {
    return order.digest().isEmpty() && order.resolve();
  }

  /**
   * Creates the image planner. A digest that the service does not run yet is resolved as part of the image name.
   */
  private ImagePlanner images(boolean again) {
    boolean runsDigest =
        known
            .filter(service -> !service.removed())
            .filter(service -> SpecDiff.sameImageName(service.spec(), order.spec()))
            .filter(service -> service.current().getImage().getDigest().equals(order.digest()))
            .isPresent();
    ServiceSpec.Builder asked = order.spec().toBuilder();
    if (!order.digest().isEmpty() && !runsDigest)
      asked.getTemplateBuilder().setImage(asked.getTemplate().getImage() + "@" + order.digest());

    return new ImagePlanner(
        view,
        request(asked.build())
            .addAllCredentials(order.credentials())
            .setResolveImage(again ? RESOLVE_IMAGE_ALWAYS : RESOLVE_IMAGE_CHANGED)
            .build());
  }

  /**
   * Drops the platform list if it covers all of the image's platforms. A Docker client adds such a list whenever it has asked the registry, so only a narrower list comes from the user.
   */
  private ServiceSpec withoutImagesPlatforms(PinnedImage pin) {
    List<String> listed = order.spec().getPlacement().getPlatformsList();
    boolean allListed =
        pin.getPlatformsCount() > 0
            && pin.getPlatformsList().stream()
                .allMatch(
                    built -> listed.stream().anyMatch(one -> CpuArchitectures.runsOn(one, built)));
    if (!allListed) return order.spec();
    ServiceSpec.Builder spec = order.spec().toBuilder();
    spec.getPlacementBuilder().clearPlatforms();
    return spec.build();
  }

  private DeployRequest.Builder request(ServiceSpec spec) {
    return DeployRequest.newBuilder()
        .setStack(order.stack())
        .setSpec(StackSpec.newBuilder().addServices(spec));
  }
}
