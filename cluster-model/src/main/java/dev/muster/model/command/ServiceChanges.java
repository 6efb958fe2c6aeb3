package dev.muster.model.command;

import static dev.muster.api.v1.Cause.CAUSE_DATA_ELSEWHERE;
import static dev.muster.api.v1.DesiredState.DESIRED_STATE_STOP;

import dev.muster.api.v1.AbandonSlotRequest;
import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.RollbackServiceRequest;
import dev.muster.api.v1.ScaleServiceRequest;
import dev.muster.model.ApiException;
import dev.muster.model.access.CallerScope;
import dev.muster.model.change.PortAllocator;
import dev.muster.model.change.PortOrNetworkUnavailableException;
import dev.muster.model.change.Revisions;
import dev.muster.model.change.Rollbacks;
import dev.muster.model.placement.DataClaims;
import dev.muster.model.placement.NetworkMembership;
import dev.muster.model.query.QueryTarget;
import dev.muster.model.run.ServiceSchedule;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.rules.InputLimits;
import dev.muster.store.v1.FileRecord;
import dev.muster.store.v1.NetworkRecord;
import dev.muster.store.v1.RevisionRecord;
import dev.muster.store.v1.TaskRecord;
import java.util.List;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.stream.Stream;

/**
 * The commands for existing services: scale, restart, roll back, abandon a slot, and remove. Each
 * writes into the proposal, or throws an {@link ApiException}.
 */
public final class ServiceChanges {
  private final Proposal proposal;
  private final ClusterView view;
  private final CallerScope caller;
  private final ServiceChangeRecorder recorder;

  public ServiceChanges(Proposal proposal) {
    this(proposal, CallerScope.unlimited(proposal.view()));
  }

  /** A refusal to remove a stack names only what the caller may see. */
  public ServiceChanges(Proposal proposal, CallerScope caller) {
    this.caller = caller;
    this.proposal = proposal;
    this.view = proposal.view();
    this.recorder = new ServiceChangeRecorder(proposal);
  }

  public ChangeResponse scale(ScaleServiceRequest request) {
    if (!request.hasReplicas()) throw ApiException.invalid("replicas is required");
    if (Integer.toUnsignedLong(request.getReplicas()) > InputLimits.REPLICAS)
      throw ApiException.invalid("a service has at most " + InputLimits.REPLICAS + " replicas");
    ServiceView service = requireFullSpec(request.getService());
    if (service.global())
      throw ApiException.refused(
          service.name() + " is global: it has a task on every node that fits, and no replicas");
    if (ServiceSchedule.of(view, service).isPresent())
      throw ApiException.refused(
          service.name()
              + " has a schedule, and no replicas; `muster schedule pause` holds its runs");
    if (service.replicas() == request.getReplicas()) recorder.unchanged(service);
    else
      recorder.updated(
          service, Revisions.scale(proposal, service, request.getReplicas()), "scaled");
    ChangeResponse.Builder response = recorder.response().toBuilder();
    // Scaling is done when the count is right, whatever the outcome of a rollout.
    response.getWaitBuilder().getGoalsBuilder(0).clearRevision();
    return response.build();
  }

  public ChangeResponse restart(String name) {
    ServiceView service = requireFullSpec(name);
    if (service.stopped()) throw ApiException.refused(service.stoppedMessage());
    if (ServiceSchedule.of(view, service).isPresent())
      throw ApiException.refused(
          service.name() + " has a schedule, and no replicas; `muster schedule start` runs it now");
    var next = new ServiceView(service.restarted());
    recorder.updated(
        service,
        Revisions.amend(proposal, next, next.current().toBuilder().clearCancellation()),
        "restarted");
    DependantRestarts.apply(proposal, recorder);
    return recorder.response();
  }

  public ChangeResponse rollBack(RollbackServiceRequest request) {
    ServiceView service = requireLive(request.getService());
    HandoverChanges.requireNone(service);
    RevisionRecord target =
        request.getRevision() == 0
            ? previousRevision(service)
            : revisionByNumber(service, request.getRevision());
    VolumeValidator.validate(view, service.stack(), target);
    try {
      if (!Revisions.equivalent(service.current(), target))
        recorder.updated(service, Rollbacks.apply(proposal, service, target, ""), "rolled-back");
      else recorder.unchanged(service);
    } catch (PortOrNetworkUnavailableException unavailable) {
      throw ApiException.refused(
          "cannot return to revision " + target.getNumber() + ": " + unavailable.getMessage());
    }
    DependantRestarts.apply(proposal, recorder);
    return DeployHistoryRecorder.record(
        proposal, "rollback of " + service.name(), /* undoable= */ false, recorder.response());
  }

  /**
   * Lets a slot start without its data or without waiting for its last writer. Rejected unless the
   * slot is blocked for that reason, so that a typo cannot affect another slot.
   */
  public ChangeResponse abandon(AbandonSlotRequest request) {
    ServiceView service = requireLive(request.getService());
    String name = service.name() + "." + Integer.toUnsignedString(request.getSlot());
    List<TaskView> tasks =
        view.tasksOf(service.name()).stream()
            .filter(task -> task.slot() == request.getSlot() && !task.finished())
            .toList();
    TaskView held =
        tasks.stream()
            .filter(task -> task.record().getHeldBy() == CAUSE_DATA_ELSEWHERE)
            .findFirst()
            .orElse(null);
    if (held == null)
      throw ApiException.refused(name + " is not waiting for its data or for its last writer");
    boolean unplaced = !held.placed();
    if (unplaced) {
      DataClaims.claim(proposal, service, held.record());
      DataClaims.tieUnnamed(proposal, service.name(), held.slot(), false);
    }
    for (TaskView task : view.replicasOf(service.name())) {
      if (task.slot() == request.getSlot() && task.record().getStoppedForMaintenance())
        proposal.put(
            RecordKind.TASK, task.record().toBuilder().clearStoppedForMaintenance().build());
    }
    for (TaskView task :
        Stream.concat(tasks.stream(), view.task(held.record().getAwaitedTask()).stream())
            .toList()) {
      boolean unreachable =
          task.record().hasStuck() || view.hasNode(task.nodeId(), node -> !node.ready());
      if (!unreachable) continue;
      TaskRecord.Builder abandoned =
          task.wanted()
              ? task.withDesired(DESIRED_STATE_STOP, "it was abandoned", proposal.timestamp())
              : task.record().toBuilder();
      proposal.put(
          RecordKind.TASK,
          abandoned.setStoppedUnreachable(true).clearHeldBy().clearAwaitedTask().build());
    }
    String effect =
        unplaced
            ? " leaves its data behind, and takes whatever its next node has under that name"
            : " starts without waiting for its last writer";
    recorder.moved(service, "abandoned", List.of("slot " + request.getSlot() + effect));
    return recorder.response();
  }

  public ChangeResponse removeService(String name) {
    return remove(List.of(QueryTarget.service(view, name)));
  }

  /** Keeps the stack's networks and files, which a Docker client removes next. */
  public ChangeResponse removeServiceKeepingResources(String name) {
    setKept(QueryTarget.service(view, name).stack(), true);
    return removeService(name);
  }

  public ChangeResponse removeStack(String name) {
    caller.requireStack(name);
    boolean noServices =
        view.services().stream().noneMatch(service -> service.stack().equals(name));
    boolean hasKeptResources =
        networksOf(name).anyMatch(NetworkRecord::getKept)
            || filesOf(name).anyMatch(FileRecord::getKept);
    if (noServices && !hasKeptResources && view.hasService(name, caller::sees))
      throw ApiException.notFound(
          name + " is a service, not a stack: remove it with `muster rm --service " + name + "`");
    List<ServiceView> services =
        noServices && hasKeptResources ? List.of() : QueryTarget.stack(caller, name);
    setKept(name, false);
    // The goal of a removed service already covers the networks that it used.
    networksOf(name)
        .map(RecordKind.NETWORK::name)
        .filter(
            network ->
                services.stream().noneMatch(service -> NetworkMembership.mayUse(service, network)))
        .forEach(recorder::networkRemoved);
    return remove(services);
  }

  /** Marks the service as removed. The caller must have released its ports. */
  static void markRemoved(Proposal proposal, ServiceView service, ServiceChangeRecorder recorder) {
    proposal.put(RecordKind.SERVICE, service.record().toBuilder().setRemoved(true).build());
    recorder.removed(service);
  }

  private ChangeResponse remove(List<ServiceView> services) {
    for (ServiceView service : services) {
      new PortAllocator(proposal).releaseAll(service.name());
      markRemoved(proposal, service, recorder);
    }
    return recorder.response();
  }

  /**
   * Sets whether a stack's networks and files stay after its services are removed. Docker clients
   * remove them one by one, and expect each to exist until then.
   */
  private void setKept(String stack, boolean kept) {
    networksOf(stack)
        .filter(network -> network.getKept() != kept)
        .forEach(
            network -> proposal.put(RecordKind.NETWORK, network.toBuilder().setKept(kept).build()));
    filesOf(stack)
        .filter(file -> file.getKept() != kept)
        .forEach(file -> proposal.put(RecordKind.FILE, file.toBuilder().setKept(kept).build()));
  }

  private Stream<NetworkRecord> networksOf(String stack) {
    return view.all(RecordKind.NETWORK).stream()
        .filter(each -> !stack.isEmpty() && each.getStack().equals(stack));
  }

  private Stream<FileRecord> filesOf(String stack) {
    return view.all(RecordKind.FILE).stream()
        .filter(each -> !stack.isEmpty() && each.getStack().equals(stack));
  }

  private ServiceView requireLive(String name) {
    ServiceView service = QueryTarget.service(view, name);
    if (service.removed()) throw ApiException.refused(name + " is being removed");
    return service;
  }

  private static RevisionRecord previousRevision(ServiceView service) {
    Optional<RevisionRecord> previous = Rollbacks.previous(service);
    if (previous.isPresent()) return previous.get();
    boolean noneFailed = Rollbacks.candidates(service).count() == service.history().size();
    throw ApiException.refused(
        service.name()
            + " has no earlier revision that differs"
            + (noneFailed ? "" : " and did not fail"));
  }

  private static RevisionRecord revisionByNumber(ServiceView service, long number) {
    var kept = new StringJoiner(", ");
    for (RevisionRecord revision : service.history()) {
      if (revision.getNumber() == number) return revision;
      kept.add(Long.toString(revision.getNumber()));
    }
    throw ApiException.notFound(
        service.name() + " has no revision " + Long.toUnsignedString(number) + "; it has " + kept);
  }

  /**
   * Finds a live service whose full spec is known. A revision recovered after a restore may be
   * incomplete, so no new tasks can be made from it.
   */
  private ServiceView requireFullSpec(String name) {
    ServiceView service = requireLive(name);
    requireFullSpec(service);
    return service;
  }

  static void requireFullSpec(ServiceView service) {
    HandoverChanges.requireNone(service);
    if (service.current().getRecovered())
      throw ApiException.refused(
          service.name()
              + " is newer than the backup that the cluster was restored from: deploy its file again first");
  }
}
