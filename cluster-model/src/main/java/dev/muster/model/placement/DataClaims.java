package dev.muster.model.placement;

import static dev.muster.api.v1.MountType.MOUNT_TYPE_BIND;
import static dev.muster.api.v1.UpdateOrder.UPDATE_ORDER_START_FIRST;

import dev.muster.api.v1.Mount;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.api.v1.VolumeOptions;
import dev.muster.model.spec.ServiceSpecs;
import dev.muster.model.spec.TaskTemplates;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.rules.MusterLabels;
import dev.muster.store.v1.DataClaim;
import dev.muster.store.v1.DataRecord;
import dev.muster.store.v1.TaskRecord;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.regex.Pattern;

/** What a service's data asks of its slots: one writer, and no start away from it. */
public final class DataClaims {
  private static final Pattern NETWORK_FILE_SYSTEM =
      Pattern.compile("nfs\\d?|cifs|smb\\d?|ceph|glusterfs|fuse\\..*");

  private static final String UNNAMED = "unnamed/";

  private DataClaims() {}

  /** Whether no successor may start until this task is seen stopped. */
  public static boolean soleWriter(ServiceSpec spec, TaskRecord task) {
    return task.getDataCount() > 0
        && !ServiceSpecs.setting(spec, MusterLabels.DATA).equals(MusterLabels.DATA_DISPOSABLE)
        && spec.getUpdatePolicy().getOrder() != UPDATE_ORDER_START_FIRST;
  }

  /** The mounts whose data lies on one node. Reading a host's own path ties a task to no host. */
  public static List<Mount> local(ServiceSpec spec) {
    return ServiceSpecs.setting(spec, MusterLabels.DATA).isEmpty() ? claimed(spec) : List.of();
  }

  /** A label may be taken away again, so where the data lies is recorded whatever it says. */
  private static List<Mount> claimed(ServiceSpec spec) {
    if (ServiceSpecs.global(spec) || spec.getTemplate().getMountsCount() == 0) return List.of();
    return TaskTemplates.dataMounts(spec.getTemplate()).stream()
        .filter(
            mount ->
                mount.getType() == MOUNT_TYPE_BIND
                    ? !mount.getReadOnly()
                    : onOneNode(mount.getVolume()))
        .toList();
  }

  /**
   * Records that the slot's data lies on this task's node; with no node, that it may start
   * anywhere.
   */
  public static void claim(Proposal proposal, ServiceView service, TaskRecord task) {
    claim(proposal, service, task, task.getNodeId().isEmpty());
  }

  /** As {@link #claim}, and for good, since the task has had a container. */
  public static void confirm(Proposal proposal, ServiceView service, TaskRecord task) {
    claim(proposal, service, task, true);
  }

  /**
   * For a task that has had no container and can have none. A report that it has not started yet is
   * not enough, since that may be old.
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

  private static void claim(Proposal proposal, ServiceView service, TaskRecord task, boolean firm) {
    Predicate<DataClaim> ofSlot =
        claim -> claim.getService().equals(service.name()) && claim.getSlot() == task.getSlot();
    for (Mount mount : claimed(service.spec())) {
      boolean writes = task.getDataList().contains(mount.getSource());
      List<DataClaim> claims = new ArrayList<>(claims(proposal, mount.getSource()));
      Optional<DataClaim> standing =
          claims.stream()
              .filter(ofSlot)
              .filter(
                  old -> old.getNodeId().equals(task.getNodeId()) && (old.getWrites() || !writes))
              .findFirst();
      if (standing.filter(old -> old.getTaskIdsCount() == 0).isPresent()) continue;
      DataClaim.Builder claim =
          standing
              .map(DataClaim::toBuilder)
              .orElseGet(() -> DataClaim.newBuilder().setWrites(writes))
              .setService(service.name())
              .setSlot(task.getSlot())
              .setNodeId(task.getNodeId());
      if (firm) claim.clearTaskIds();
      else claim.addTaskIds(task.getId());
      if (standing.isPresent()) {
        claims.set(claims.indexOf(standing.get()), claim.build());
      } else {
        claims.removeIf(ofSlot);
        claims.add(claim.build());
      }
      store(proposal, mount.getSource(), claims);
    }
  }

  public static List<DataClaim> claims(Proposal proposal, String source) {
    return proposal.find(RecordKind.DATA, source).map(DataRecord::getClaimsList).orElse(List.of());
  }

  /** The command that lets the slot start all the same. */
  public static String override(String service, int slot) {
    return "`muster abandon " + service + "." + slot + "`";
  }

  private static void store(Proposal proposal, String source, List<DataClaim> claims) {
    if (claims.isEmpty()) proposal.delete(RecordKind.DATA, source);
    else
      proposal.put(
          RecordKind.DATA, DataRecord.newBuilder().setSource(source).addAllClaims(claims).build());
  }

  private static boolean onOneNode(VolumeOptions volume) {
    return volume.getDriver().isEmpty()
        && !NETWORK_FILE_SYSTEM.matcher(volume.getDriverOptionsOrDefault("type", "")).matches();
  }

  /**
   * Names the record of a slot's unnamed volumes. No volume's name has a slash, and every host path
   * begins with one.
   */
  public static String unnamedSource(String service, int slot) {
    return UNNAMED + service + "." + slot;
  }

  /**
   * A service that is deployed again starts with new unnamed volumes, so their records go with it.
   */
  public static void forgetUnnamed(Proposal proposal, String service) {
    String prefix = UNNAMED + service + ".";
    proposal.view().all(RecordKind.DATA).stream()
        .map(DataRecord::getSource)
        .filter(source -> source.startsWith(prefix) && source.indexOf('.', prefix.length()) < 0)
        .forEach(source -> proposal.delete(RecordKind.DATA, source));
  }
}
