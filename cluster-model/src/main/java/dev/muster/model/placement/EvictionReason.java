package dev.muster.model.placement;

import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.NodeStatus;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.function.Predicate;

/**
 * Why a task that should keep running must be replaced on another node.
 *
 * @param unreachable whether the task cannot be stopped, so that its successor does not wait for it
 */
public record EvictionReason(String reason, boolean unreachable) {
  // Long enough for an upgrade of the engine, after which its agent restarts the task in place.
  private static final Duration ENGINE_TIMEOUT = Duration.ofSeconds(30);

  /** Finds the tasks of one service that must leave their nodes. */
  public static final class Finder {
    private final ClusterView view;
    private final ServiceView service;
    private final NodeFilter nodeFilter;
    private final Predicate<Instant> reached;
    private final boolean anyNodeReady;

    /** The predicate tells whether a deadline has passed. */
    public Finder(ClusterView view, ServiceView service, Predicate<Instant> reached) {
      this.view = view;
      this.service = service;
      this.nodeFilter = new NodeFilter(service);
      this.reached = reached;
      anyNodeReady = view.nodes().stream().anyMatch(NodeView::ready);
    }

    /** Why the task must move, if it must. A global service's tasks never move. */
    public Optional<EvictionReason> of(TaskView task) {
      if (!task.wanted() || !task.occupiesNode() || service.global()) return Optional.empty();

      // A removed node's task shows its last report until the reaper marks the task as ended.
      return view.node(task.nodeId())
          .map(node -> of(task, node))
          .orElseGet(() -> Optional.of(new EvictionReason("its node was removed", true)));
    }

    private Optional<EvictionReason> of(TaskView task, NodeView node) {
      if (anyNodeReady && node.lost())
        return Optional.of(new EvictionReason("node " + node.name() + " was lost", true));
      NodeStatus status = node.status();
      if (anyNodeReady
          && !node.down()
          && status.hasEngineProblem()
          && reached.test(
              ProtoTimes.instant(status.getEngineProblem().getFirstTime()).plus(ENGINE_TIMEOUT))) {
        return Optional.of(
            new EvictionReason("the engine of " + node.name() + " did not answer", true));
      }
      if (node.inMaintenance()) {
        boolean stays =
            NodeMaintenance.mayFinish(service, task, node, reached)
                || NodeMaintenance.obstacle(view, service, task).isPresent();
        return stays
            ? Optional.empty()
            : Optional.of(new EvictionReason(NodeMaintenance.stopReason(node), false));
      }
      // An outdated task is left for the rollout to replace.
      if (!service.upToDate(task)) return Optional.empty();
      Optional<String> rejection =
          nodeFilter.rejectionReason(
              task.record().getReturning() && !task.status().hasFirstRunningTime()
                  ? node.asActive().record()
                  : node.record());
      if (rejection.isPresent())
        return rejection.map(
            why -> new EvictionReason("it was moved off " + node.name() + ": " + why, false));
      return task.record().getMoveTo().isEmpty()
          ? Optional.empty()
          : Optional.of(new EvictionReason("it was moved to even out the nodes", false));
    }
  }
}
