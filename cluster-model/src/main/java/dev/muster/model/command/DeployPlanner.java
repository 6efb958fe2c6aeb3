package dev.muster.model.command;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.Dependency;
import dev.muster.api.v1.DeployRequest;
import dev.muster.api.v1.Port;
import dev.muster.api.v1.ServiceProblem;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.model.ApiException;
import dev.muster.model.change.DependencyGate;
import dev.muster.model.change.PortAllocator;
import dev.muster.model.change.PortOrNetworkUnavailableException;
import dev.muster.model.change.Revisions;
import dev.muster.model.run.PreStartRuns;
import dev.muster.model.run.ServiceSchedule;
import dev.muster.model.spec.NewAgentFeatures;
import dev.muster.model.spec.PinnedImages;
import dev.muster.model.spec.ServiceSpecs;
import dev.muster.model.status.CauseMessages;
import dev.muster.model.status.EncryptionMessages;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.protocol.v1.ResolveReply;
import dev.muster.rules.AgentProtocol;
import dev.muster.rules.ObjectNames;
import dev.muster.store.v1.RevisionRecord;
import dev.muster.store.v1.ServiceRecord;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;

/**
 * Turns the deploy of a stack into one batch of writes. The batch is empty if the stack means the
 * same as what is deployed.
 */
public final class DeployPlanner {
  private final Proposal proposal;
  private final ClusterView view;
  private final DeployRequest request;
  private final ChangeContext context;
  private final ServiceChangeRecorder recorder;

  /** The request's spec must have passed {@link StackSpecValidator}. */
  public DeployPlanner(Proposal proposal, DeployRequest request, ChangeContext context) {
    this.proposal = proposal;
    this.view = proposal.view();
    this.request = request;
    this.context = context;
    this.recorder = new ServiceChangeRecorder(proposal);
  }

  /**
   * Writes the deploy into the proposal, or throws an {@link ApiException}.
   *
   * @param replies the replies to {@link ImagePinPlanner#queries}, by service and then by node id
   */
  public ChangeResponse decide(Map<String, Map<String, ResolveReply>> replies) {
    return decide(
        replies,
        rejections -> {
          throw ApiException.refused(ImagePinPlanner.describe(rejections), rejections);
        });
  }

  /** Passes the images that cannot run to the callback, and continues unless it throws. */
  ChangeResponse decide(
      Map<String, Map<String, ResolveReply>> replies, Consumer<List<ServiceProblem>> onRejected) {
    List<ServiceSpec> specs = request.getSpec().getServicesList();
    specs.forEach(this::requireNameAvailable);
    List<ServiceProblem> rejections = new ArrayList<>();
    Map<String, RevisionRecord.Builder> drafts =
        new ImagePinPlanner(view, request).drafts(replies, recorder::warn, rejections);
    if (!rejections.isEmpty()) onRejected.accept(rejections);
    List<ServiceView> omitted =
        view.services().stream()
            .filter(service -> service.stack().equals(request.getStack()))
            .filter(service -> !drafts.containsKey(service.name()))
            .toList();
    ChangeResponse response = write(drafts, omitted, /* wholeStack= */ true);
    return DeployHistoryRecorder.record(proposal, "deploy", /* undoable= */ true, response);
  }

  /**
   * Writes the request's services from drafts whose images are already chosen. A draft keeps the
   * secret and config contents that it names, if its spec still uses them.
   *
   * @param omitted the stack's services that are not in the request, to prune or to warn about
   * @param wholeStack whether the services' dependencies are in the request too
   */
  ChangeResponse write(
      Map<String, RevisionRecord.Builder> drafts, List<ServiceView> omitted, boolean wholeStack) {
    List<ServiceSpec> specs = request.getSpec().getServicesList();
    List<ServiceView> pruned = request.getPrune() ? omitted : List.of();
    Map<String, List<Port>> ports = leasePorts(specs, pruned);
    Set<String> prunedNames = pruned.stream().map(ServiceView::name).collect(toSet());
    new NetworkChanges(proposal, context)
        .applyStack(request.getStack(), request.getSpec(), prunedNames, recorder::warn);
    var files = new SecretAndConfigChanges(proposal, context.cipher());
    files.declare(request.getStack(), request.getSpec());
    MissingExternals.refuseIfAny(proposal, drafts.values());
    RegistryLoginChanges.setForStack(proposal, context.cipher(), request, recorder::warn);
    for (ServiceSpec spec : specs) {
      RevisionRecord.Builder draft = requireNonNull(drafts.get(spec.getName()));
      Map<String, String> contents = files.contentsOf(spec, draft.getContentsMap());
      draft
          .clearContents()
          .putAllContents(contents)
          .addAllPorts(requireNonNull(ports.get(spec.getName())));
      VolumeValidator.validate(view, request.getStack(), draft.build());
      PortExposure.requireEnforceable(view, spec);
      requireUpgradedAgents(draft.build());
      view.liveService(spec.getName())
          .ifPresentOrElse(service -> update(service, draft), () -> create(draft));
    }
    specs.forEach(spec -> DependencyGate.bind(proposal, spec.getName(), wholeStack));
    for (ServiceSpec spec : specs) {
      // Only a deploy of the files starts a stopped service: no rollback or image updater does.
      ServiceView service = proposal.service(spec.getName());
      if (wholeStack && service.stopped())
        StopAndStart.setStopped(proposal, service, /* stopped= */ false, recorder);
    }
    specs.forEach(this::warnOfScheduledDependencies);
    specs.forEach(spec -> PreStartRuns.warning(spec).ifPresent(recorder::warn));
    for (ServiceView service : omitted) {
      if (request.getPrune()) ServiceChanges.markRemoved(proposal, service, recorder);
      else if (!service.removed())
        recorder.warn(service.name() + " is not in the file and keeps running; --prune removes it");
    }
    DependantRestarts.apply(proposal, recorder);
    EncryptionMessages.warnings(view).forEach(recorder::warn);
    ChangeResponse.Builder response = recorder.response().toBuilder();
    for (ServiceSpec spec : specs)
      response.addAllOpenPorts(
          PortExposure.openPorts(spec, requireNonNull(ports.get(spec.getName()))));
    return response.build();
  }

  private void warnOfScheduledDependencies(ServiceSpec spec) {
    for (Dependency dependency : spec.getDependenciesList()) {
      proposal
          .find(RecordKind.SERVICE, dependency.getService())
          .map(ServiceView::new)
          .filter(other -> ServiceSchedule.of(view, other).isPresent())
          .ifPresent(
              other ->
                  recorder.warn(
                      "%s depends on %s, which has a schedule, so it waits for none of its runs"
                          .formatted(spec.getName(), other.name())));
    }
  }

  /** The scheduler avoids such nodes too, but a manager of the last release may yet lead again. */
  private void requireUpgradedAgents(RevisionRecord revision) {
    Optional<String> feature = NewAgentFeatures.usedBy(revision);
    if (feature.isEmpty()) return;
    List<String> outdated =
        view.nodes().stream()
            .filter(node -> node.lacks(AgentProtocol.Feature.SUBPATHS_TEMPLATES_AND_PARTNERS))
            .map(NodeView::name)
            .toList();
    if (!outdated.isEmpty())
      throw ApiException.refused(
          "%s uses '%s', so upgrade these nodes first: %s"
              .formatted(revision.getSpec().getName(), feature.get(), String.join(", ", outdated)));
  }

  private void requireNameAvailable(ServiceSpec spec) {
    String owner = view.service(spec.getName()).map(ServiceView::stack).orElse(request.getStack());
    if (owner.equals(request.getStack())) return;
    throw ApiException.refused(
        "the name %s is taken by a service of %s"
            .formatted(spec.getName(), owner.isEmpty() ? "no stack" : "the stack " + owner));
  }

  private Map<String, List<Port>> leasePorts(List<ServiceSpec> specs, List<ServiceView> pruned) {
    Map<String, List<Port>> wanted = new LinkedHashMap<>();
    pruned.forEach(service -> wanted.put(service.name(), List.of()));
    specs.forEach(spec -> wanted.put(spec.getName(), ServiceSpecs.ports(spec)));
    try {
      return new PortAllocator(proposal).assign(wanted);
    } catch (PortOrNetworkUnavailableException conflict) {
      throw ApiException.refused("nothing was deployed: " + conflict.getMessage());
    }
  }

  private void create(RevisionRecord.Builder draft) {
    String name = draft.getSpec().getName();
    ServiceRecord.Builder service =
        ServiceRecord.newBuilder()
            .setId(ObjectNames.newId(context.random()))
            .setName(name)
            .setStack(request.getStack())
            .setCreateTime(proposal.timestamp());
    // A rollback starts nothing in a stack that is stopped.
    if (draft.hasRollback())
      service.setStopped(
          view.liveServices()
              .filter(other -> other.stack().equals(request.getStack()))
              .allMatch(ServiceView::stopped));
    ServiceView removed = view.service(name).orElse(null);
    if (removed != null) {
      service
          .addAllRevisions(removed.record().getRevisionsList())
          .setFirstRevision(removed.revision() + 1);
      proposal.delete(RecordKind.HISTORY, name);
      proposal.delete(RecordKind.SCHEDULE, name);
    }
    recorder.created(Revisions.append(proposal, service.build(), draft));
  }

  private void update(ServiceView service, RevisionRecord.Builder draft) {
    HandoverChanges.requireNone(service);
    RevisionRecord current = service.current();
    if (service.global() != ServiceSpecs.isGlobal(draft.getSpec())) {
      throw ApiException.refused(
          "%s cannot change between replicated and global: remove it first, with `muster rm --service %s`"
              .formatted(service.name(), service.name()));
    }
    int replicas = ServiceSpecs.replicas(draft.getSpec());
    if (awaitsPin(service)
        && !PinnedImages.isShipped(draft.getImage())
        && !draft.getImage().getLocalOnly()
        && ServiceSpecs.sameContainers(current.getSpec(), draft.getSpec()))
      draft.clearImage().clearImageHolders();
    boolean pushed =
        !draft.getImage().getDigest().isEmpty()
            && !draft.getImage().getDigest().equals(current.getImage().getDigest())
            && PinnedImages.same(current.getImage(), draft.getImage());
    if (pushed) draft.setImage(PinnedImages.repinned(current.getImage(), draft.getImage()));
    boolean retries = !draft.hasSent() && !draft.hasRollback();
    if (!Revisions.equivalent(current, draft)) {
      ServiceView next = Revisions.append(proposal, service.record(), draft);
      // A revision that makes the same containers has the same rollout, with its failed step.
      if (retries) PreStartRuns.retryIfFailed(proposal, next);
      recorder.updated(service, next, draft.hasRollback() ? "rolled-back" : "updated");
      return;
    }
    RevisionRecord.Builder updated =
        current.toBuilder()
            .clearImageHolders()
            .addAllImageHolders(draft.getImageHoldersList())
            .clearHookImages()
            .putAllHookImages(draft.getHookImagesMap());
    boolean retried = retries && PreStartRuns.retryIfFailed(proposal, service);
    if (retried) updated.setAmendTime(proposal.timestamp());
    // A local build that has been pushed or shipped is the same image, and now any node can get it.
    if (pushed || PinnedImages.isShipped(draft.getImage())) updated.setImage(draft.getImage());
    // Spelling out the default update order makes no new revision, but changes how tasks move.
    boolean reordered =
        ServiceSpecs.stopsBeforeMoving(service.spec())
            != ServiceSpecs.stopsBeforeMoving(draft.getSpec());
    // Docker API updates are computed from both the spec and its sent form, so keep the two in
    // step.
    if (draft.hasSent()) updated.setSpec(draft.getSpec());
    else if (reordered) updated.setSpec(draft.getSpec()).clearSent();
    ServiceView amended = Revisions.amend(proposal, service, updated);
    if (replicas != service.replicas())
      recorder.updated(service, Revisions.scale(proposal, amended, replicas), "scaled");
    else if (reordered) recorder.updated(service, amended, "updated");
    else if (retried || (!current.getCancellation().isEmpty() && !draft.hasSent()))
      recorder.updated(service, amended, "resumed");
    else recorder.unchanged(service);
  }

  /**
   * Whether the service is still waiting for the scheduler to pin the image that the first node
   * pulls. A redeploy interrupts that only if the pull is failing.
   */
  private boolean awaitsPin(ServiceView service) {
    return !PinnedImages.isPinned(service.current().getImage())
        && view.replicasOf(service.name()).stream()
            .filter(task -> task.wanted() && service.upToDate(task))
            .noneMatch(task -> CauseMessages.isPullFailure(task.status().getBlockedBy()));
  }
}
