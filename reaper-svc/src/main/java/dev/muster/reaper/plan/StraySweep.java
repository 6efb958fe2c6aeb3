package dev.muster.reaper.plan;

import static dev.muster.store.v1.StrayKind.STRAY_KIND_CONTAINER;

import dev.muster.model.placement.NetworkMembership;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.TaskView;
import dev.muster.store.v1.Stray;
import dev.muster.store.v1.SweepRecord;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Tells a node to remove the containers and networks that no task owns. The agent only reports
 * them, because its assignments may be stale; the reaper decides from the ledger.
 */
final class StraySweep {
  private StraySweep() {}

  static void decide(Proposal proposal, String nodeId) {
    ClusterView view = proposal.view();
    Optional<NodeView> node = view.node(nodeId);
    if (node.isPresent() && node.get().report() == null) return;
    List<Stray> strays =
        node.stream()
            .flatMap(found -> found.status().getStraysList().stream())
            .filter(stray -> !owned(view, nodeId, stray) && !kept(node.get(), stray))
            .toList();
    if (strays.isEmpty()) {
      proposal.delete(RecordKind.SWEEP, nodeId);
      return;
    }
    List<Stray> alreadySweeping =
        view.find(RecordKind.SWEEP, nodeId).map(SweepRecord::getStraysList).orElse(List.of());
    for (Stray stray : strays) {
      if (alreadySweeping.contains(stray)) continue;
      boolean container = stray.getKind() == STRAY_KIND_CONTAINER;
      if (container) proposal.relyOn(RecordKind.TASK, stray.getTaskId());
      ReaperAction action = container ? ReaperAction.CONTAINER_SWEPT : ReaperAction.NETWORK_SWEPT;
      proposal.record(
          action.event("no task owns " + stray.getName()).setNode(view.nodeName(nodeId)));
    }
    proposal.put(
        RecordKind.SWEEP, SweepRecord.newBuilder().setNodeId(nodeId).addAllStrays(strays).build());
  }

  /** All networks stay while a container is kept, since any may be one that it needs. */
  private static boolean kept(NodeView node, Stray stray) {
    return stray.getKind() == STRAY_KIND_CONTAINER
        ? node.keptContainers().contains(stray)
        : !node.keptContainers().isEmpty();
  }

  private static boolean owned(ClusterView view, String nodeId, Stray stray) {
    Stream<TaskView> tasks =
        view.tasksOn(nodeId).stream().filter(task -> !task.record().hasOutcome());
    return switch (stray.getKind()) {
      case STRAY_KIND_CONTAINER -> tasks.anyMatch(task -> task.id().equals(stray.getTaskId()));
      case STRAY_KIND_NETWORK ->
          tasks.anyMatch(
              task ->
                  view.hasService(
                      task.service(),
                      service -> NetworkMembership.attaches(service, task, stray.getName())));
      case STRAY_KIND_UNSPECIFIED, UNRECOGNIZED -> true;
    };
  }
}
