package dev.muster.model.volume;

import static dev.muster.api.v1.VolumeState.VOLUME_STATE_KEPT;
import static dev.muster.api.v1.VolumeState.VOLUME_STATE_ORPHAN;
import static dev.muster.api.v1.VolumeState.VOLUME_STATE_STALE;
import static dev.muster.api.v1.VolumeState.VOLUME_STATE_USED;
import static java.util.stream.Collectors.toCollection;

import dev.muster.api.v1.Volume;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.protocol.v1.EngineVolume;
import dev.muster.rules.MusterLabels;
import dev.muster.rules.VolumeNames;
import dev.muster.store.v1.DataRecord;
import dev.muster.store.v1.StaleCopy;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/** Says of each volume on one node whose it is, and whether anything needs it. */
public final class VolumeCatalog {
  private final ClusterView view;
  private final NodeView node;
  private final VolumesView volumes;
  private final List<SlotVolumes.Claim> claims;

  public VolumeCatalog(ClusterView view, NodeView node) {
    this.view = view;
    this.node = node;
    volumes = VolumesView.of(view);
    claims = SlotVolumes.claimsOn(view, node);
  }

  /** What the ledger and the node's last report know, for a node that cannot be asked. */
  public List<EngineVolume> lastKnown() {
    Set<String> names = new TreeSet<>(node.status().getVolumesList());
    if (!node.ready()) {
      claims.forEach(claim -> names.add(claim.volume()));
      volumes.record().getStaleCopiesList().stream()
          .filter(copy -> copy.getNodeId().equals(node.id()))
          .forEach(copy -> names.add(copy.getVolume()));
    }
    return names.stream().map(name -> EngineVolume.newBuilder().setName(name).build()).toList();
  }

  /** Empty if the volume has nothing to do with this cluster, or is one of Muster's own. */
  public Optional<Volume> describe(EngineVolume found) {
    String name = found.getName();
    if (VolumeNames.isInternal(name)) return Optional.empty();
    List<SlotVolumes.Claim> own =
        claims.stream().filter(claim -> claim.volume().equals(name)).toList();
    Set<String> users =
        SlotVolumes.users(view, name, node).stream()
            .map(this::owner)
            .collect(toCollection(TreeSet::new));
    Set<String> keepers = new TreeSet<>(servicesWithoutClaim(name));
    own.stream().filter(SlotVolumes.Claim::current).forEach(claim -> keepers.add(claim.slotName()));
    // A slot gets its unnamed volumes back whenever it returns, and a global one has no claim.
    VolumeNames.slotOfUnnamed(name)
        .filter(slot -> view.liveService(slot.substring(0, slot.lastIndexOf('.'))).isPresent())
        .ifPresent(keepers::add);
    Optional<StaleCopy> stale = volumes.staleCopy(name, node);
    Set<String> stacks = stacks(name, own);
    String label = found.getLabelsOrDefault(MusterLabels.STACK, "");
    boolean made =
        stale.isPresent()
            || found.getLabelsOrDefault(MusterLabels.CLUSTER, "-").equals(volumes.clusterId())
            || VolumeNames.slotOfUnnamed(name).isPresent()
            || own.stream().anyMatch(SlotVolumes.Claim::isUnnamed)
            || (!label.isEmpty() && stacks.contains(label));
    if (!made && stacks.isEmpty() && users.isEmpty() && keepers.isEmpty()) return Optional.empty();

    Volume.Builder volume =
        Volume.newBuilder()
            .setName(name)
            .setNode(node.name())
            .setDriver(found.getDriver())
            .setExternal(!made)
            .setStack(stacks.stream().findFirst().orElse(label));
    if (found.hasSizeBytes()) volume.setSizeBytes(found.getSizeBytes());
    if (!users.isEmpty()) {
      volume.setState(VOLUME_STATE_USED).addAllOwners(users);
    } else if (found.getContainersCount() > 0) {
      volume
          .setState(VOLUME_STATE_USED)
          .addAllOwners(keepers)
          .setDetail("mounted by " + String.join(", ", found.getContainersList()));
    } else if (stale.isPresent()) {
      volume.setState(VOLUME_STATE_STALE).setDetail(stale.get().getReason());
      if (!hasSuccessor(name))
        volume.setCaution("no node that is up is known to have the newer copy");
    } else if (!keepers.isEmpty()) {
      volume.setState(VOLUME_STATE_KEPT).addAllOwners(keepers);
    } else {
      Set<String> former =
          own.stream().map(SlotVolumes.Claim::slotName).collect(toCollection(TreeSet::new));
      VolumeNames.slotOfUnnamed(name).ifPresent(former::add);
      if (own.isEmpty() && !former.isEmpty() && !found.containsLabels(MusterLabels.CLUSTER))
        volume.setCaution("only its name says that it was this cluster's");
      view.liveServices()
          .filter(service -> SlotVolumes.of(view, service, 1, node).contains(name))
          .findFirst()
          .ifPresent(
              service ->
                  volume.setCaution(
                      service.name() + " mounts a volume of this name on another node"));
      volume.setState(VOLUME_STATE_ORPHAN);
      if (!former.isEmpty()) volume.setDetail("last used by " + String.join(", ", former));
      else
        VolumeNames.formerName(name)
            .map(old -> "what " + old + " held before an import or a move replaced it")
            .ifPresent(volume::setDetail);
    }
    volumes.activity(name, node).ifPresent(volume::setDetail);
    return Optional.of(volume.build());
  }

  private boolean hasSuccessor(String volume) {
    return view.nodes().stream()
        .anyMatch(
            other ->
                other.ready()
                    && other.status().getVolumesList().contains(volume)
                    && volumes.staleCopy(volume, other).isEmpty());
  }

  private String owner(TaskView task) {
    return view.hasService(task.service(), ServiceView::global)
        ? task.service()
        : task.service() + "." + task.slot();
  }

  /** The services that would mount the volume here, since no claim ties them to another node. */
  private List<String> servicesWithoutClaim(String volume) {
    return view.liveServices()
        .filter(
            service ->
                service.spec().getTemplate().getMountsList().stream()
                    .filter(
                        mount ->
                            SlotVolumes.name(service, mount.getSource(), 1, node).equals(volume))
                    .anyMatch(
                        mount ->
                            SlotVolumes.ownClaim(view, service, 1, mount.getSource())
                                .filter(claim -> !claim.getNodeId().isEmpty())
                                .isEmpty()))
        .map(ServiceView::name)
        .toList();
  }

  /** The stacks that use or have used a volume of this name. A lone service's stack is empty. */
  private Set<String> stacks(String volume, List<SlotVolumes.Claim> own) {
    Set<String> stacks = new LinkedHashSet<>();
    for (SlotVolumes.Claim claim : own)
      stacks.add(
          view.service(claim.service()).map(ServiceView::stack).orElse(claim.stored().getStack()));
    DataRecord data = view.find(RecordKind.DATA, volume).orElse(DataRecord.getDefaultInstance());
    data.getClaimsList().forEach(claim -> stacks.add(claim.getStack()));
    data.getUsersList().forEach(user -> stacks.add(user.getStack()));
    return stacks;
  }
}
