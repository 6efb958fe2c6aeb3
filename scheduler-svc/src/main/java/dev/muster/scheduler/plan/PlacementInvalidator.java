package dev.muster.scheduler.plan;

import static dev.muster.model.view.RecordKind.DATA;
import static dev.muster.model.view.RecordKind.NETWORK;
import static dev.muster.model.view.RecordKind.SERVICE;
import static dev.muster.model.view.RecordKind.TASK;
import static dev.muster.model.view.RecordKind.VOLUMES;

import dev.muster.model.view.ClusterView;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.model.view.ViewChanges;
import dev.muster.rules.PublishedPorts;
import dev.muster.store.v1.RolloutRecord;
import dev.muster.store.v1.TaskRecord;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * Finds the services whose tasks fit no node, and that a change may let fit. The others cost
 * nothing while the cluster goes about its work. A change of the service itself, of a partner or of
 * a node's record is left out, since the {@link Scheduler} acts on those anyway.
 */
final class PlacementInvalidator {
  private final ClusterView view;
  private final ViewChanges changes;
  private final Set<String> changedNetworks = new HashSet<>();
  private boolean roomFreed;
  private boolean dataChanged;

  PlacementInvalidator(ClusterView view, ViewChanges changes) {
    this.view = view;
    this.changes = changes;
  }

  List<String> services() {
    Set<String> unfit = view.unfitServices();
    if (unfit.isEmpty()) return List.of();
    Set<String> changedSpecs = Set.copyOf(changes.names(SERVICE));
    Set<String> rewritten = new HashSet<>(changedSpecs);
    for (TaskView task :
        changes.names(TASK).stream().flatMap(id -> view.task(id).stream()).toList()) {
      if (!task.placed()) continue;
      rewritten.add(task.service());
      if (!task.active()) release(task);
    }
    for (String name : changes.services()) findReleases(name, rewritten.contains(name));
    changedNetworks.addAll(changes.names(NETWORK));
    dataChanged =
        !changes.names(DATA).isEmpty()
            || !changes.inventoryChanged().isEmpty()
            || !changedSpecs.isEmpty();
    return unfit.stream().filter(name -> view.hasService(name, this::mayFit)).toList();
  }

  /**
   * A task also gives up its place when it ends by itself, and an outdated one when its successor
   * is placed or its service has changed.
   */
  private void findReleases(String name, boolean rewritten) {
    ServiceView service = view.liveService(name).orElse(null);
    for (TaskView task : view.tasksOf(name)) {
      if (!task.placed() || !task.wanted() || task.record().hasOutcome()) continue;
      if (task.finished() || (rewritten && (service == null || !service.upToDate(task))))
        release(task);
    }
  }

  private void release(TaskView task) {
    roomFreed |= takesRoom(task.record());
    // A network that is confined to one node is free again once it has no tasks.
    changedNetworks.addAll(view.networksOf(task.service()));
  }

  private boolean mayFit(ServiceView service) {
    return changes.records().contains(VOLUMES.key(""))
        || (roomFreed && needsRoom(service))
        || (dataChanged && service.spec().getTemplate().getMountsCount() > 0)
        || !Collections.disjoint(changedNetworks, service.networks())
        || (!changes.inventoryChanged().isEmpty() && usesForeignNetwork(service))
        || followsOthers(service);
  }

  private boolean usesForeignNetwork(ServiceView service) {
    return service.networks().stream().anyMatch(name -> view.find(NETWORK, name).isEmpty());
  }

  /** Whether the service's next step depends on other services in ways that are not told apart. */
  private boolean followsOthers(ServiceView service) {
    if (service.current().getAwaitedTemplatesMap().keySet().stream()
        .anyMatch(changes.services()::contains)) return true;
    Set<String> followers = Colocation.followers(view, service.name());
    return service.rollout(view).filter(RolloutRecord::getInterrupted).isPresent()
        || (roomFreed && !followers.isEmpty())
        || !Collections.disjoint(followers, changes.services());
  }

  private static boolean needsRoom(ServiceView service) {
    return service.record().getRevisionsList().stream()
        .anyMatch(
            revision ->
                revision.getSpec().getTemplate().getReservations().getSerializedSize() > 0
                    || revision.getPortsList().stream().anyMatch(PublishedPorts::hostMode));
  }

  private static boolean takesRoom(TaskRecord task) {
    return task.getReservations().getSerializedSize() > 0 || task.getHostPortsCount() > 0;
  }
}
