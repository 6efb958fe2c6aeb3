package dev.muster.scheduler.plan;

import static dev.muster.api.v1.Cause.CAUSE_DEPENDENCY;
import static dev.muster.api.v1.MountType.MOUNT_TYPE_VOLUME;
import static dev.muster.api.v1.TaskState.TASK_STATE_COMPLETED;
import static dev.muster.api.v1.TaskState.TASK_STATE_STARTING;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toSet;

import dev.muster.api.v1.Mount;
import dev.muster.api.v1.TaskTemplate;
import dev.muster.api.v1.VolumeOptions;
import dev.muster.api.v1.VolumesFrom;
import dev.muster.model.placement.DataClaims;
import dev.muster.model.placement.NodeFilter;
import dev.muster.model.spec.TaskTemplates;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.DerivedCache;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.store.v1.RevisionRecord;
import dev.muster.store.v1.TaskBindings;
import dev.muster.store.v1.TaskRecord;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Keeps a service's tasks beside those of its partners, whose network or volumes they share. Slot N
 * pairs with the partner's slot N, or with whichever of a global partner's tasks is on its node.
 * The partner is placed first, and the task follows it.
 */
final class Colocation {
  private record FollowersKey() implements DerivedCache.CacheKey<Map<String, Set<String>>> {}

  private final Proposal proposal;
  private final ClusterView view;
  private final ServiceView service;
  private final boolean hasPartners;
  private final Map<String, Map<Integer, List<TaskView>>> tasksBySlot = new HashMap<>();

  Colocation(Proposal proposal, ServiceView service) {
    this.proposal = proposal;
    this.view = proposal.view();
    this.service = service;
    hasPartners =
        service.record().getRevisionsList().stream()
            .anyMatch(
                revision -> !TaskTemplates.partners(revision.getSpec().getTemplate()).isEmpty());
  }

  /** The services that have this one as a partner, in any revision. */
  static Set<String> followers(ClusterView view, String partner) {
    return view.cachedForKind(RecordKind.SERVICE, new FollowersKey(), () -> findFollowers(view))
        .getOrDefault(partner, Set.of());
  }

  /** The services whose current spec has this one as a partner. */
  static List<ServiceView> liveFollowers(ClusterView view, ServiceView partner) {
    return followers(view, partner.name()).stream()
        .flatMap(name -> view.liveService(name).stream())
        .filter(
            other -> TaskTemplates.partners(other.spec().getTemplate()).contains(partner.name()))
        .toList();
  }

  private static Map<String, Set<String>> findFollowers(ClusterView view) {
    Map<String, Set<String>> followers = new HashMap<>();
    for (ServiceView service : view.services()) {
      for (RevisionRecord revision : service.record().getRevisionsList())
        TaskTemplates.partners(revision.getSpec().getTemplate())
            .forEach(
                partner ->
                    followers
                        .computeIfAbsent(partner, first -> new TreeSet<>())
                        .add(service.name()));
    }
    return followers;
  }

  /** Why the slot's task cannot go to the node. */
  Optional<String> rejectionReason(String nodeId, int slot) {
    for (String partner : TaskTemplates.partners(service.spec().getTemplate())) {
      if (pairedOn(partner, slot, nodeId).isEmpty())
        return Optional.of("its " + partner + " task is not there");
    }
    return Optional.empty();
  }

  /**
   * Ranks nodes for the slot of a service that others follow, lowest first: by how many of them
   * could not run there, and then by whether they or their other partners are there already.
   */
  Optional<Comparator<NodeView>> rankingForFollowers(int slot) {
    List<ServiceView> followers = liveFollowers(view, service);
    if (followers.isEmpty()) return Optional.empty();
    List<NodeFilter> filters = followers.stream().map(NodeFilter::new).toList();
    Set<String> companions =
        followers.stream()
            .flatMap(
                other ->
                    Stream.concat(
                        Stream.of(other.name()),
                        TaskTemplates.partners(other.spec().getTemplate()).stream()))
            .filter(name -> !name.equals(service.name()))
            .flatMap(name -> paired(name, slot).stream())
            .map(TaskView::nodeId)
            .collect(toSet());
    return Optional.of(
        Comparator.<NodeView>comparingLong(
                node -> filters.stream().filter(filter -> !filter.allows(node.record())).count())
            .thenComparing(node -> !companions.contains(node.id())));
  }

  /** Why the placed task must wait for a partner's container. */
  Optional<TaskStartBlocker> blockedReason(TaskRecord task) {
    TaskTemplate template = service.spec().getTemplate();
    for (String partner : TaskTemplates.partners(template)) {
      Predicate<TaskView> ready =
          partner.equals(template.getNetworkOf())
              ? Colocation::hasContainer
              : Colocation::hasStarted;
      if (newest(partner, task, ready).isEmpty())
        return Optional.of(
            new TaskStartBlocker(CAUSE_DEPENDENCY, "waiting for " + partner + " to start", ""));
    }
    return Optional.empty();
  }

  /** Adds what the task shares with its partners. Call only if it has no {@link #blockedReason}. */
  void bind(TaskRecord task, TaskBindings.Builder bindings) {
    TaskTemplate template = service.spec().getTemplate();
    if (!template.getNetworkOf().isEmpty()) {
      TaskView partner =
          newest(template.getNetworkOf(), task, Colocation::hasContainer).orElseThrow();
      bindings.setNetworkTask(partner.id()).setNetworkContainer(partner.status().getContainerId());
    }
    Map<String, Mount> byTarget = new TreeMap<>();
    for (VolumesFrom from : template.getVolumesFromList()) {
      for (Mount mount :
          volumesOf(newest(from.getService(), task, Colocation::hasStarted).orElseThrow()))
        byTarget.put(
            mount.getTarget(),
            mount.toBuilder().setReadOnly(from.getReadOnly() || mount.getReadOnly()).build());
    }
    // As in Docker, the task's own mounts win.
    TaskTemplate own = byTarget.isEmpty() ? template : TaskTemplates.withDefaults(template);
    own.getMountsList().forEach(mount -> byTarget.remove(mount.getTarget()));
    own.getFilesList().forEach(file -> byTarget.remove(file.getTarget()));
    bindings.addAllVolumes(byTarget.values());
  }

  /** Why the task must be replaced: a partner has moved, or the network that it joined is gone. */
  Optional<String> separationReason(TaskView task) {
    if (!hasPartners || !task.wanted() || !task.occupiesNode()) return Optional.empty();
    TaskTemplate template =
        service
            .revisionOf(task.template())
            .map(revision -> revision.getSpec().getTemplate())
            .orElse(TaskTemplate.getDefaultInstance());
    for (String partner : TaskTemplates.partners(template)) {
      if (!paired(partner, task.slot()).isEmpty()
          && pairedOn(partner, task.slot(), task.nodeId()).isEmpty())
        return Optional.of("its " + partner + " task is on another node");
    }
    TaskBindings bound = task.record().getBindings();
    if (bound.getNetworkTask().isEmpty()) return Optional.empty();
    // Without a report, the partner's container may well be the same.
    boolean intact =
        pairedOn(template.getNetworkOf(), task.slot(), task.nodeId()).stream()
            .filter(partner -> partner.id().equals(bound.getNetworkTask()) && !partner.finished())
            .map(partner -> partner.status().getContainerId())
            .anyMatch(
                container -> container.isEmpty() || container.equals(bound.getNetworkContainer()));
    return intact
        ? Optional.empty()
        : Optional.of(
            "the container of " + template.getNetworkOf() + ", whose network it shares, is gone");
  }

  /** The partner's unnamed volumes, and those that it has from others. */
  private List<Mount> volumesOf(TaskView partner) {
    Map<String, String> unnamed = new TreeMap<>(partner.status().getUnnamedVolumesMap());
    // A job that a rollback did not run again has its volumes only in its slot's claim.
    if (partner.status().getAttempts() == 0)
      DataClaims.claims(proposal, DataClaims.unnamedSource(partner.service(), partner.slot()))
          .stream()
          .filter(claim -> claim.getNodeId().equals(partner.nodeId()))
          .forEach(claim -> unnamed.putAll(claim.getUnnamedVolumesMap()));
    List<Mount> mounts = new ArrayList<>(partner.record().getBindings().getVolumesList());
    unnamed.forEach(
        (path, name) ->
            mounts.add(
                Mount.newBuilder()
                    .setType(MOUNT_TYPE_VOLUME)
                    .setSource(name)
                    .setTarget(path)
                    .setVolume(VolumeOptions.newBuilder().setExternal(true))
                    .build()));
    return mounts;
  }

  private Optional<TaskView> newest(String partner, TaskRecord task, Predicate<TaskView> ready) {
    return pairedOn(partner, task.getSlot(), task.getNodeId()).stream()
        .filter(ready)
        .max(TaskView.OLDEST_FIRST);
  }

  private List<TaskView> pairedOn(String partner, int slot, String nodeId) {
    return paired(partner, slot).stream().filter(task -> task.nodeId().equals(nodeId)).toList();
  }

  /**
   * The wanted, placed tasks that the slot pairs with. Another stack's service is never a partner.
   */
  private List<TaskView> paired(String name, int slot) {
    ServiceView partner =
        view.liveService(name).filter(found -> found.stack().equals(service.stack())).orElse(null);
    if (partner == null || (!partner.global() && partner.replicas() == 0)) return List.of();
    Map<Integer, List<TaskView>> bySlot =
        tasksBySlot.computeIfAbsent(
            name,
            first ->
                view.replicasOf(name).stream()
                    .filter(task -> task.wanted() && task.placed())
                    .collect(groupingBy(task -> partner.global() ? 0 : task.slot())));
    return bySlot.getOrDefault(
        partner.global() ? 0 : (slot - 1) % partner.replicas() + 1, List.of());
  }

  /** Its health check may still be pending, and may well depend on the task that joins it. */
  private static boolean hasContainer(TaskView task) {
    return !task.status().getContainerId().isEmpty()
        && (task.running() || (task.state() == TASK_STATE_STARTING && task.status().hasDue()));
  }

  private static boolean hasStarted(TaskView task) {
    return hasContainer(task)
        || task.status().hasFirstRunningTime()
        || task.state() == TASK_STATE_COMPLETED;
  }
}
