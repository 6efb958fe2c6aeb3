package dev.muster.model.volume;

import static dev.muster.api.v1.DesiredState.DESIRED_STATE_PREPARE;
import static dev.muster.api.v1.MountType.MOUNT_TYPE_BIND;

import dev.muster.api.v1.Mount;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.model.placement.DataClaims;
import dev.muster.model.placement.VolumeConflicts;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.store.v1.DataClaim;
import dev.muster.store.v1.DataRecord;
import dev.muster.store.v1.RevisionRecord;
import dev.muster.store.v1.ServiceRecord;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/**
 * Finds the engine's names of the volumes that slots and tasks mount, and that slots have claimed.
 */
public final class SlotVolumes {
  /**
   * One slot's claim on one volume of a node.
   *
   * @param source the name of the claim's data record
   * @param current whether the slot's next task would mount this very volume
   */
  record Claim(
      String volume, String source, String service, int slot, DataClaim stored, boolean current) {
    String slotName() {
      return service + "." + slot;
    }

    boolean isUnnamed() {
      return stored.getUnnamedVolumesCount() > 0;
    }
  }

  private SlotVolumes() {}

  /** The named and unnamed volumes that the slot's next task would mount on the node. */
  static Set<String> of(ClusterView view, ServiceView service, int slot, NodeView node) {
    return of(view, service, service.spec(), slot, node);
  }

  static Set<String> of(ClusterView view, TaskView task, NodeView node) {
    Set<String> names = new TreeSet<>(task.status().getUnnamedVolumesMap().values());
    task.record().getBindings().getVolumesList().forEach(mount -> names.add(mount.getSource()));
    view.service(task.service())
        .ifPresent(
            service ->
                service
                    .revisionOf(task.template())
                    .ifPresent(
                        revision ->
                            names.addAll(
                                of(view, service, revision.getSpec(), task.slot(), node))));
    return names;
  }

  private static Set<String> of(
      ClusterView view, ServiceView service, ServiceSpec spec, int slot, NodeView node) {
    Set<String> names = new TreeSet<>();
    for (Mount mount : spec.getTemplate().getMountsList()) {
      if (mount.getType() != MOUNT_TYPE_BIND && !mount.getSource().isEmpty())
        names.add(name(service, mount.getSource(), slot, node));
    }
    unnamedClaims(view, service, slot)
        .forEach(claim -> names.addAll(claim.getUnnamedVolumesMap().values()));
    return names;
  }

  /** A mount's source, with its placeholders filled in. */
  static String name(ServiceView service, String source, int slot, NodeView node) {
    if (!source.contains("{{")) return source;
    return VolumeConflicts.expand(service, Mount.newBuilder().setSource(source).build(), node, slot)
        .map(Mount::getSource)
        .orElse(source);
  }

  /** One for each node that the slot has been on, the current one last. */
  static List<DataClaim> unnamedClaims(ClusterView view, ServiceView service, int slot) {
    return stored(view, DataClaims.unnamedSource(service.name(), slot)).stream()
        .filter(claim -> claim.getService().equals(service.id()))
        .toList();
  }

  static Optional<DataClaim> ownClaim(
      ClusterView view, ServiceView service, int slot, String source) {
    return stored(view, source).stream()
        .filter(claim -> claim.getService().equals(service.name()) && claim.getSlot() == slot)
        .findFirst();
  }

  /** The node's tasks that mount the volume, or are about to. */
  static List<TaskView> users(ClusterView view, String volume, NodeView node) {
    return view.tasksOn(node.id()).stream()
        .filter(task -> !task.finished() && task.desired() != DESIRED_STATE_PREPARE)
        .filter(task -> task.wanted() || task.record().getVolumeMove().isEmpty())
        .filter(task -> of(view, task, node).contains(volume))
        .toList();
  }

  /** All claims on the node's volumes, including those of services that are gone. */
  static List<Claim> claimsOn(ClusterView view, NodeView node) {
    List<Claim> claims = new ArrayList<>();
    for (DataRecord data : view.all(RecordKind.DATA)) {
      if (data.getSource().startsWith("/")) continue;
      for (DataClaim claim : data.getClaimsList()) {
        if (!view.nodeName(claim.getNodeId()).equals(node.name())) continue;
        if (claim.getUnnamedVolumesCount() > 0) claims.addAll(unnamed(view, data, claim));
        else claims.add(named(view, data.getSource(), claim, node));
      }
    }
    return claims;
  }

  private static Claim named(ClusterView view, String source, DataClaim claim, NodeView node) {
    Optional<ServiceView> live = view.liveService(claim.getService());
    String volume = name(live.orElseGet(() -> formerService(claim)), source, claim.getSlot(), node);
    boolean current =
        live.filter(service -> of(view, service, claim.getSlot(), node).contains(volume))
            .isPresent();
    return new Claim(volume, source, claim.getService(), claim.getSlot(), claim, current);
  }

  private static List<Claim> unnamed(ClusterView view, DataRecord data, DataClaim claim) {
    String service = DataClaims.serviceOfUnnamed(data.getSource());
    boolean current =
        claim.equals(data.getClaims(data.getClaimsCount() - 1))
            && view.liveService(service)
                .filter(found -> found.id().equals(claim.getService()))
                .isPresent();
    return new TreeSet<>(claim.getUnnamedVolumesMap().values())
        .stream()
            .map(
                volume ->
                    new Claim(volume, data.getSource(), service, claim.getSlot(), claim, current))
            .toList();
  }

  private static ServiceView formerService(DataClaim claim) {
    return new ServiceView(
        ServiceRecord.newBuilder()
            .setName(claim.getService())
            .setStack(claim.getStack())
            .addRevisions(RevisionRecord.getDefaultInstance())
            .build());
  }

  private static List<DataClaim> stored(ClusterView view, String source) {
    return view.find(RecordKind.DATA, source).map(DataRecord::getClaimsList).orElse(List.of());
  }
}
