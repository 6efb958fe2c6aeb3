package dev.muster.model.placement;

import static dev.muster.api.v1.MountType.MOUNT_TYPE_BIND;
import static dev.muster.api.v1.UpdateOrder.UPDATE_ORDER_START_FIRST;
import static dev.muster.model.view.RecordKind.DATA;

import dev.muster.api.v1.Mount;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.api.v1.VolumeOptions;
import dev.muster.model.spec.ServiceSpecs;
import dev.muster.model.spec.TaskTemplates;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.ServiceView;
import dev.muster.model.volume.MovedClaims;
import dev.muster.rules.MusterLabels;
import dev.muster.store.v1.DataClaim;
import dev.muster.store.v1.DataRecord;
import dev.muster.store.v1.TaskRecord;
import dev.muster.store.v1.VolumeUser;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Records which node holds each slot's local volumes and bind mounts. The scheduler uses these
 * claims to keep a slot on the node with its data, and to allow one writer at a time.
 */
public final class DataClaims {
  private static final Pattern NETWORK_FILE_SYSTEM =
      Pattern.compile("nfs\\d?|cifs|smb\\d?|ceph|glusterfs|fuse\\..*");

  private static final String UNNAMED = "unnamed/";

  private DataClaims() {}

  /** Whether the task's successor must wait until the task is reported as stopped. */
  public static boolean isSoleWriter(ServiceSpec spec, TaskRecord task) {
    return task.getDataCount() > 0
        && !isDisposable(spec)
        && spec.getUpdatePolicy().getOrder() != UPDATE_ORDER_START_FIRST;
  }

  public static boolean isDisposable(ServiceSpec spec) {
    return ServiceSpecs.labelValue(spec, MusterLabels.DATA).equals(MusterLabels.DATA_DISPOSABLE);
  }

  /**
   * The mounts that tie a slot to one node, which read-only bind mounts do not. Empty if the
   * service has the data label.
   */
  public static List<Mount> localMounts(ServiceSpec spec) {
    return ServiceSpecs.labelValue(spec, MusterLabels.DATA).isEmpty()
        ? claimableMounts(spec)
        : List.of();
  }

  /** The mounts to record claims for. This ignores the data label, which may be removed later. */
  private static List<Mount> claimableMounts(ServiceSpec spec) {
    if (ServiceSpecs.isGlobal(spec) || spec.getTemplate().getMountsCount() == 0) return List.of();
    return TaskTemplates.dataMounts(spec.getTemplate()).stream()
        .filter(
            mount ->
                mount.getType() == MOUNT_TYPE_BIND
                    ? !mount.getReadOnly()
                    : isNodeLocal(mount.getVolume()))
        .toList();
  }

  /**
   * Records, provisionally, that the slot's data is on this task's node. If the task has no node,
   * records that the slot may start anywhere.
   */
  public static void claim(Proposal proposal, ServiceView service, TaskRecord task) {
    claim(proposal, service, task, task.getNodeId().isEmpty());
  }

  /** Like {@link #claim}, but permanent, because the task has had a container. */
  public static void confirm(Proposal proposal, ServiceView service, TaskRecord task) {
    claim(proposal, service, task, true);
  }

  /**
   * Withdraws the provisional claims of a task that never had a container and never will. A report
   * that the task has not started yet is not enough, since the report may be stale.
   */
  public static void withdraw(Proposal proposal, TaskRecord task) {
    for (String source : task.getDataList()) {
      List<DataClaim> kept = new ArrayList<>();
      for (DataClaim claim : claims(proposal, source)) {
        List<String> others = new ArrayList<>(claim.getTaskIdsList());
        if (!others.remove(task.getId()) || !others.isEmpty())
          kept.add(claim.toBuilder().clearTaskIds().addAllTaskIds(others).build());
      }
      store(proposal, source, kept);
    }
  }

  private static void claim(
      Proposal proposal, ServiceView service, TaskRecord task, boolean confirmed) {
    recordUnclaimedVolumes(proposal, service);
    Predicate<DataClaim> ofSlot =
        claim -> claim.getService().equals(service.name()) && claim.getSlot() == task.getSlot();
    for (Mount mount : claimableMounts(service.spec())) {
      boolean writes = task.getDataList().contains(mount.getSource());
      List<DataClaim> claims = new ArrayList<>(claims(proposal, mount.getSource()));
      Optional<DataClaim> existing =
          claims.stream()
              .filter(ofSlot)
              .filter(
                  old -> old.getNodeId().equals(task.getNodeId()) && (old.getWrites() || !writes))
              .findFirst();
      if (existing.filter(old -> old.getTaskIdsCount() == 0).isPresent()) continue;
      DataClaim.Builder claim =
          existing
              .map(DataClaim::toBuilder)
              .orElseGet(() -> DataClaim.newBuilder().setWrites(writes))
              .setService(service.name())
              .setStack(service.stack())
              .setSlot(task.getSlot())
              .setNodeId(task.getNodeId());
      if (confirmed) claim.clearTaskIds();
      else claim.addTaskIds(task.getId());
      if (existing.isPresent()) {
        claims.set(claims.indexOf(existing.get()), claim.build());
      } else {
        claims.removeIf(ofSlot);
        claims.add(claim.build());
      }
      store(proposal, mount.getSource(), claims);
      if (confirmed && !task.getNodeId().isEmpty())
        MovedClaims.follow(proposal, mount.getSource(), task, Map.of());
    }
  }

  /** A global service's volume ties no slot to a node, nor does one on the network. */
  private static void recordUnclaimedVolumes(Proposal proposal, ServiceView service) {
    if (service.spec().getTemplate().getMountsCount() == 0) return;
    var user = VolumeUser.newBuilder().setService(service.name()).setStack(service.stack()).build();
    for (Mount mount : TaskTemplates.dataMounts(service.spec().getTemplate())) {
      if (mount.getType() == MOUNT_TYPE_BIND
          || (!service.global() && isNodeLocal(mount.getVolume()))) continue;
      DataRecord.Builder data = record(proposal, mount.getSource());
      if (!data.getUsersList().contains(user)) proposal.put(DATA, data.addUsers(user).build());
    }
  }

  private static DataRecord.Builder record(Proposal proposal, String source) {
    return proposal.find(DATA, source).orElse(DataRecord.getDefaultInstance()).toBuilder()
        .setSource(source);
  }

  public static List<DataClaim> claims(Proposal proposal, String source) {
    return proposal.find(DATA, source).map(DataRecord::getClaimsList).orElse(List.of());
  }

  /** The claims on the source by the slots that the service has now. */
  public static Stream<DataClaim> ofCurrentSlots(
      Proposal proposal, ServiceView service, String source) {
    return claims(proposal, source).stream()
        .filter(claim -> claim.getService().equals(service.name()))
        .filter(claim -> claim.getSlot() <= service.replicas());
  }

  /** Gives the claim to another node, to which its data has been moved. */
  public static void relocate(Proposal proposal, String source, DataClaim claim, String nodeId) {
    List<DataClaim> claims = new ArrayList<>(claims(proposal, source));
    DataClaim.Builder moved = claim.toBuilder().setNodeId(nodeId).clearTaskIds();
    if (source.startsWith(UNNAMED)) {
      claims.removeIf(old -> old.equals(claim) || old.getNodeId().equals(nodeId));
      claims.add(moved.setTied(true).build());
    } else {
      claims.replaceAll(old -> old.equals(claim) ? moved.build() : old);
    }
    store(proposal, source, claims);
  }

  /** Like {@link #relocate}, for a move that a restored ledger has missed. */
  public static void recover(
      Proposal proposal, String source, DataClaim moved, List<String> formerNodeIds) {
    boolean unnamed = source.startsWith(UNNAMED);
    List<DataClaim> claims = new ArrayList<>(claims(proposal, source));
    claims.removeIf(
        old ->
            unnamed
                ? old.getNodeId().equals(moved.getNodeId())
                    || formerNodeIds.contains(old.getNodeId())
                : old.getService().equals(moved.getService()) && old.getSlot() == moved.getSlot());
    claims.add(moved.toBuilder().setTied(unnamed).build());
    store(proposal, source, claims);
  }

  /** Drops a claim whose volume is gone. The record still says which stack has used the name. */
  public static void forget(Proposal proposal, String source, DataClaim claim) {
    var user =
        VolumeUser.newBuilder().setService(claim.getService()).setStack(claim.getStack()).build();
    DataRecord.Builder data = record(proposal, source);
    if (!source.startsWith(UNNAMED) && !data.getUsersList().contains(user))
      proposal.put(DATA, data.addUsers(user).build());
    store(
        proposal,
        source,
        claims(proposal, source).stream().filter(old -> !old.equals(claim)).toList());
  }

  /** Sets whether the slot must wait for the node that has its unnamed volumes. */
  public static void tieUnnamed(Proposal proposal, String service, int slot, boolean tied) {
    String source = unnamedSource(service, slot);
    List<DataClaim> claims = new ArrayList<>(claims(proposal, source));
    if (claims.isEmpty()) return;
    claims.add(claims.remove(claims.size() - 1).toBuilder().setTied(tied).build());
    store(proposal, source, claims);
  }

  public static String serviceOfUnnamed(String source) {
    return source.substring(UNNAMED.length(), source.lastIndexOf('.'));
  }

  /** The command, for use in messages, that lets the slot start without its data. */
  public static String abandonCommand(String service, int slot) {
    return "`muster abandon " + service + "." + slot + "`";
  }

  private static void store(Proposal proposal, String source, List<DataClaim> claims) {
    DataRecord data = record(proposal, source).clearClaims().addAllClaims(claims).build();
    if (claims.isEmpty() && data.getUsersCount() == 0) proposal.delete(DATA, source);
    else proposal.put(DATA, data);
  }

  private static boolean isNodeLocal(VolumeOptions volume) {
    return volume.getDriver().isEmpty()
        && !NETWORK_FILE_SYSTEM.matcher(volume.getDriverOptionsOrDefault("type", "")).matches();
  }

  /**
   * The name of the data record for a slot's unnamed volumes. It cannot clash with another source:
   * no volume name contains a slash, and every host path begins with one.
   */
  public static String unnamedSource(String service, int slot) {
    return unnamedSource(service + "." + slot);
  }

  public static String unnamedSource(String slotName) {
    return UNNAMED + slotName;
  }

  /**
   * Deletes the records of a removed service's unnamed volumes. If the service is deployed again,
   * it starts with new ones.
   */
  public static void deleteUnnamed(Proposal proposal, String service) {
    String prefix = UNNAMED + service + ".";
    proposal.view().all(DATA).stream()
        .map(DataRecord::getSource)
        .filter(source -> source.startsWith(prefix) && source.indexOf('.', prefix.length()) < 0)
        .forEach(source -> proposal.delete(DATA, source));
  }
}
