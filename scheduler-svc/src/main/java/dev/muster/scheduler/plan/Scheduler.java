package dev.muster.scheduler.plan;

import static dev.muster.api.v1.DesiredState.DESIRED_STATE_PREPARE;
import static dev.muster.api.v1.HandoverStage.HANDOVER_STAGE_PREPARING;
import static dev.muster.model.view.RecordKind.CLUSTER;
import static dev.muster.model.view.RecordKind.SERVICE;

import com.google.common.collect.Sets;
import dev.muster.api.v1.PinnedImage;
import dev.muster.model.change.Canary;
import dev.muster.model.change.DependencyGate;
import dev.muster.model.change.DependencyOrder;
import dev.muster.model.change.Revisions;
import dev.muster.model.placement.Handovers;
import dev.muster.model.placement.NodeMaintenance;
import dev.muster.model.placement.ServiceSlots;
import dev.muster.model.run.Runs;
import dev.muster.model.run.ScheduledRuns;
import dev.muster.model.run.ServiceSchedule;
import dev.muster.model.spec.PinnedImages;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.DerivedCache;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.Reconciler;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.SchedulerPreview;
import dev.muster.model.view.SchedulerPreview.Move;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.model.view.ViewChanges;
import dev.muster.model.volume.VolumeMoves;
import dev.muster.model.volume.VolumesView;
import dev.muster.store.v1.ClusterRecord;
import dev.muster.store.v1.MaintenanceTask;
import dev.muster.store.v1.RevisionRecord;
import dev.muster.store.v1.RolloutRecord;
import dev.muster.store.v1.ServiceRecord;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.random.RandomGenerator;

/**
 * Decides which tasks a service should have, and where. Stops surplus tasks, advances the rollout,
 * then reconciles each slot.
 */
public final class Scheduler implements Reconciler<String>, SchedulerPreview {
  private record StoppedServicesKey() implements DerivedCache.CacheKey<List<String>> {}

  private record CanariesKey() implements DerivedCache.CacheKey<List<String>> {}

  private final RandomGenerator random;

  /** With the same random source for task ids, the same state always gives the same proposal. */
  public Scheduler(RandomGenerator random) {
    this.random = random;
  }

  @Override
  public Collection<String> subjects(ClusterView view) {
    return view.services().stream().map(ServiceView::name).toList();
  }

  @Override
  public Collection<String> affectedSubjects(ClusterView view, ViewChanges changes) {
    if (!changes.eligibilityChanged().isEmpty() || changes.records().contains(CLUSTER.key("")))
      return subjects(view);
    Set<String> services = new LinkedHashSet<>(changes.services());
    changes.services().forEach(partner -> services.addAll(Colocation.followers(view, partner)));
    if (changes.records().contains(RecordKind.VOLUMES.key("")))
      VolumesView.of(view)
          .record()
          .getMovesList()
          .forEach(move -> services.addAll(VolumeMoves.services(move)));
    // The rest of its deploy decides whether a canary promotes itself.
    if (!changes.names(RecordKind.STACK).isEmpty() || !changes.names(RecordKind.ROLLOUT).isEmpty())
      services.addAll(canaries(view));
    services.addAll(DependencyGate.awaitingSchedules(view));
    // A stopped service that still has tasks may be waiting for its dependants.
    for (String name : stoppedServices(view)) {
      if (view.tasksOf(name).stream().anyMatch(task -> task.wanted() && !task.finished()))
        services.add(name);
    }
    // swarm-cronjob may have come or gone.
    if (!changes.names(SERVICE).isEmpty()) {
      for (ServiceView service : view.services()) {
        if (ServiceSchedule.hasCronjobLabels(service.spec())) services.add(service.name());
      }
    }
    services.addAll(view.blockedServices());
    services.addAll(new PlacementInvalidator(view, changes).services());
    // A task on a node in maintenance may be waiting for any other to leave.
    for (NodeView node : view.nodes()) {
      if (!node.inMaintenance()) continue;
      NodeMaintenance.remainingTasks(view, node).forEach(task -> services.add(task.service()));
      // A partner that has left it may have to make another move for its followers.
      for (MaintenanceTask task : node.record().getMaintenanceTasksList()) {
        if (!Colocation.followers(view, task.getService()).isEmpty())
          services.add(task.getService());
      }
    }
    // A change on a node may free what a prepared task needs.
    for (String node : changes.nodes()) {
      for (TaskView task : view.tasksOn(node)) {
        if (task.desired() == DESIRED_STATE_PREPARE) services.add(task.service());
      }
    }
    return services;
  }

  @Override
  public void decide(String name, Proposal proposal) {
    if (awaitsNodes(proposal.view())) return;
    // The reaper handles the tasks of a service that has no record.
    ServiceView service = proposal.view().service(name).orElse(null);
    if (service != null && (service.removed() || !service.current().getRecovered()))
      decide(service, proposal);
  }

  @Override
  public List<Move> rebalance(Proposal proposal) {
    return new Rebalancer(proposal).moves();
  }

  private void decide(ServiceView service, Proposal proposal) {
    proposal.relyOn(SERVICE, service.name());
    ScheduledRuns.advance(proposal, service, random);
    // The rest reads tasks from the view, which must first show those that a due time has changed.
    if (!proposal.isEmpty()) return;
    if (service.stopped()) {
      RolloutReconciler.interrupt(proposal, service);
      if (DependencyOrder.stopsFirst(proposal.view(), service).isPresent()) return;
    }
    List<TaskView> tasks = proposal.view().replicasOf(service.name());
    var addresses = new AddressAllocator(proposal, service);
    var colocation = new Colocation(proposal, service);
    var taskWriter = new TaskRecordWriter(proposal, service, addresses, colocation, random);
    ServiceSlots serviceSlots = ServiceSlots.of(proposal.view(), service);
    for (TaskView task : tasks) {
      if (taskWriter.batchHasRoom() && serviceSlots.isSurplus(task))
        taskWriter.stop(task, surplusReason(proposal.view(), service));
    }
    if (service.stopped()) {
      // A stopped service still takes one-off commands. They wait for no dependency.
      new RunReconciler(proposal, service, taskWriter, TaskStartBlocker.ifCancelled(service))
          .decide();
      return;
    }
    if (service.removed() || pinImage(service, proposal)) return;
    // Its tasks must go where Swarm's are, which is not known yet.
    if (Handovers.isBefore(service, HANDOVER_STAGE_PREPARING)) return;

    var maintenance = new MaintenanceStopper(proposal, service, taskWriter);
    if (maintenance.stopGlobalTasks(serviceSlots)) return;
    if (stopSeparated(tasks, serviceSlots, colocation, taskWriter)) return;
    List<Slot> slots = Slot.all(proposal, service, serviceSlots);
    if (maintenance.stopStrandingPartners(slots)) return;
    Optional<RolloutProgress> progress =
        new RolloutReconciler(proposal, service, slots, taskWriter).advance();
    if (progress.isEmpty()) return;
    addresses.leaseVirtualIps();
    Optional<Canary> canary = progress.get().canary();
    Map<ServiceView, Set<Integer>> others = new LinkedHashMap<>();
    canary.ifPresent(held -> others.putAll(CanarySlots.others(held, slots)));
    List<Slot> rolled = new ArrayList<>();
    boolean failed = progress.get().paused() || !service.current().getCancellation().isEmpty();
    for (Slot slot : slots) {
      if (canary.filter(held -> !held.includes(slot.number())).isPresent()) continue;
      // A slot that a maintenance has stopped comes back as it was, and not as the failed revision.
      Optional<TaskView> former =
          (failed && slot.started().isEmpty()
                  ? slot.stoppedForMaintenance()
                  : Optional.<TaskView>empty())
              .filter(task -> !service.upToDate(task));
      former
          .map(task -> Revisions.asOf(service, task.template(), task.record().getRestarts()))
          .ifPresentOrElse(
              kept -> others.merge(kept, Set.of(slot.number()), Sets::union),
              () -> rolled.add(slot));
    }
    new SlotReconciler(proposal, service, rolled, progress.get(), taskWriter).decide();
    new RunReconciler(proposal, service, taskWriter, progress.get().dependency()).decide();
    if (!others.isEmpty() && !taskWriter.hasWritten())
      keepOtherSlots(proposal, service, progress.get(), others, serviceSlots);
    else addresses.addPermanentMembers();
  }

  /**
   * Fills and moves the slots that keep an earlier revision. Each revision has its own writer,
   * which does not see the others' placements, so only one of them may write in a decision.
   */
  private void keepOtherSlots(
      Proposal proposal,
      ServiceView service,
      RolloutProgress progress,
      Map<ServiceView, Set<Integer>> others,
      ServiceSlots wanted) {
    for (var group : others.entrySet()) {
      ServiceView kept = group.getKey();
      var addresses = new AddressAllocator(proposal, kept);
      var taskWriter =
          new TaskRecordWriter(proposal, kept, addresses, new Colocation(proposal, kept), random);
      List<Slot> own =
          Slot.all(proposal, kept, wanted).stream()
              .filter(slot -> group.getValue().contains(slot.number()))
              .toList();
      new SlotReconciler(proposal, kept, own, progress.forOtherSlots(), taskWriter).decide();
      if (taskWriter.hasWritten()) return;
    }
    new AddressAllocator(proposal, service).addPermanentMembers();
  }

  /**
   * After a restore, scheduling waits for every live node to report, since a node may be running
   * tasks that have moved there since the backup.
   */
  private static boolean awaitsNodes(ClusterView view) {
    var cluster = view.find(RecordKind.CLUSTER, "").orElse(ClusterRecord.getDefaultInstance());
    return cluster.getAwaitedNodesList().stream()
        .anyMatch(id -> view.hasNode(id, node -> !node.down()));
  }

  private static List<String> stoppedServices(ClusterView view) {
    return view.cachedForKind(
        SERVICE,
        new StoppedServicesKey(),
        () ->
            view.services().stream().filter(ServiceView::stopped).map(ServiceView::name).toList());
  }

  private static List<String> canaries(ClusterView view) {
    return view.cachedForKind(
        RecordKind.ROLLOUT,
        new CanariesKey(),
        () ->
            view.all(RecordKind.ROLLOUT).stream()
                .filter(RolloutRecord::hasCanaryTime)
                .map(RolloutRecord::getService)
                .toList());
  }

  /** Returns whether any task was stopped. Its slot is filled again once it counts as leaving. */
  private static boolean stopSeparated(
      List<TaskView> tasks,
      ServiceSlots slots,
      Colocation colocation,
      TaskRecordWriter taskWriter) {
    boolean stopped = false;
    for (TaskView task : tasks) {
      Optional<String> reason = colocation.separationReason(task);
      if (reason.isEmpty() || slots.isSurplus(task) || !taskWriter.batchHasRoom()) continue;
      taskWriter.stopForReplacement(task, reason.get());
      stopped = true;
    }
    return stopped;
  }

  private static String surplusReason(ClusterView view, ServiceView service) {
    if (service.removed()) return "its service was removed";
    if (service.stopped()) return Runs.SERVICE_STOPPED;
    if (ServiceSchedule.of(view, service).isPresent()) return "its service now runs on a schedule";
    return service.global()
        ? "its node is no longer one of its service's"
        : "its service was scaled down";
  }

  /**
   * Pins an image that the deploy could not resolve to the first one that a node pulled, so that
   * all replicas run the same image and a later deploy can tell whether the tag has moved.
   */
  private static boolean pinImage(ServiceView service, Proposal proposal) {
    if (PinnedImages.isPinned(service.current().getImage())) return false;
    long template = service.template();
    Optional<PinnedImage> seen =
        proposal.view().tasksOf(service.name()).stream()
            // A step of pre_start may have another image.
            .filter(task -> service.upToDate(task) && !task.isPreStart())
            .map(task -> task.status().getImage())
            .filter(PinnedImages::isPinned)
            .findFirst();
    if (seen.isEmpty()) return false;
    ServiceRecord.Builder pinned = service.record().toBuilder();
    for (RevisionRecord.Builder revision : pinned.getRevisionsBuilderList()) {
      // The node knows its own platform, not all that the registry offers.
      if (revision.getTemplate() == template)
        revision.setImage(
            seen.get().toBuilder()
                .clearPlatforms()
                .setLocalOnly(revision.getImage().getLocalOnly()));
    }
    proposal.put(SERVICE, pinned.build());
    return true;
  }
}
