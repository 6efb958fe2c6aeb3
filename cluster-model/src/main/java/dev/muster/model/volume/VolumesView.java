package dev.muster.model.volume;

import dev.muster.api.v1.VolumeMove;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.ManagerList;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.rules.VolumeNames;
import dev.muster.store.v1.ClusterRecord;
import dev.muster.store.v1.StaleCopy;
import dev.muster.store.v1.VolumeLock;
import dev.muster.store.v1.VolumesRecord;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;

/**
 * The record of volume moves, locks and stale copies, with the questions that decisions ask of it.
 */
public record VolumesView(ClusterView view, VolumesRecord record) {
  public static VolumesView of(ClusterView view) {
    return new VolumesView(
        view, view.find(RecordKind.VOLUMES, "").orElse(VolumesRecord.getDefaultInstance()));
  }

  /** As it will be once the proposal is committed, which then requires that it has not changed. */
  public static VolumesView of(Proposal proposal) {
    proposal.relyOn(RecordKind.VOLUMES, "");
    return new VolumesView(
        proposal.view(),
        proposal.find(RecordKind.VOLUMES, "").orElse(VolumesRecord.getDefaultInstance()));
  }

  static void edit(Proposal proposal, Consumer<VolumesRecord.Builder> change) {
    VolumesRecord.Builder next = of(proposal).record().toBuilder();
    change.accept(next);
    if (next.build().getSerializedSize() == 0) proposal.delete(RecordKind.VOLUMES, "");
    else proposal.put(RecordKind.VOLUMES, next.build());
  }

  public List<VolumeMove> activeMoves() {
    return record.getMovesList().stream().filter(VolumeMoves::isActive).toList();
  }

  public Optional<VolumeMove> move(String id) {
    return record.getMovesList().stream().filter(move -> move.getId().equals(id)).findFirst();
  }

  public Optional<VolumeMove> activeMove(String service, int slot) {
    return activeMoves().stream()
        .filter(move -> VolumeMoves.includes(move, service, slot))
        .findFirst();
  }

  /** Nodes are compared by name, since a host that was removed and has rejoined has its volumes. */
  public Optional<StaleCopy> staleCopy(String volume, NodeView node) {
    return staleCopy(volume, node.name());
  }

  Optional<StaleCopy> staleCopy(String volume, String nodeName) {
    return record.getStaleCopiesList().stream()
        .filter(
            copy ->
                copy.getVolume().equals(volume) && view.nodeName(copy.getNodeId()).equals(nodeName))
        .findFirst();
  }

  /** What is being done to the volume on this node, as in "shop_data on web1 is being exported". */
  Optional<String> activity(String volume, NodeView node) {
    Stream<String> moves =
        activeMoves().stream()
            .filter(
                move ->
                    move.getVolumesList().contains(volume) && VolumeMoves.touches(move, node.id()))
            .map(
                move ->
                    volume
                        + " is being moved from "
                        + move.getSource()
                        + " to "
                        + move.getTarget());
    Stream<String> locks =
        record.getLocksList().stream()
            .filter(lock -> !lock.getLive())
            .filter(lock -> lock.getVolume().equals(volume) && lock.getNodeId().equals(node.id()))
            .map(lock -> volume + " on " + node.name() + " is being " + lock.getPurpose());
    return Stream.concat(moves, locks).findFirst();
  }

  /**
   * What a reboot of the node would cut short, without names. All transfers pass through the
   * leader.
   */
  public Optional<String> transferThrough(NodeView node) {
    boolean leads = ManagerList.of(view).leads(node.id());
    Stream<String> moves =
        activeMoves().stream()
            .filter(move -> leads || VolumeMoves.touches(move, node.id()))
            .map(move -> "moved");
    Stream<String> locks =
        record.getLocksList().stream()
            .filter(lock -> leads || lock.getNodeId().equals(node.id()))
            .map(VolumeLock::getPurpose);
    return Stream.concat(moves, locks).findFirst().map(done -> "a volume is being " + done);
  }

  /** The node's staging volumes whose move or import is over. */
  public List<String> leftoverStaging(NodeView node) {
    String prefix = stagingName("");
    Set<String> needed = new HashSet<>();
    activeMoves().forEach(move -> needed.add(prefix + move.getId()));
    record.getLocksList().forEach(lock -> needed.add(prefix + lock.getId()));
    return node.status().getVolumesList().stream()
        .filter(name -> name.startsWith(prefix) && !needed.contains(name))
        .toList();
  }

  public String stagingName(String operationId) {
    return VolumeNames.staging(clusterId(), operationId);
  }

  String clusterId() {
    return view.find(RecordKind.CLUSTER, "").map(ClusterRecord::getId).orElse("");
  }

  static void markStale(Proposal proposal, String volume, String nodeId, String reason) {
    clearStale(proposal, volume, nodeId);
    edit(
        proposal,
        record ->
            record
                .addStaleCopiesBuilder()
                .setVolume(volume)
                .setNodeId(nodeId)
                .setReason(reason)
                .setTime(proposal.timestamp()));
  }

  static void clearStale(Proposal proposal, String volume, String nodeId) {
    of(proposal)
        .staleCopy(volume, proposal.view().nodeName(nodeId))
        .ifPresent(
            copy ->
                edit(
                    proposal,
                    record -> record.removeStaleCopies(record.getStaleCopiesList().indexOf(copy))));
  }
}
