package dev.muster.model.placement;

import dev.muster.model.spec.ServiceSpecs;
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
 * Why a task that is wanted should be on another node.
 *
 * @param unreachable it cannot be stopped, so its successor does not wait for that
 */
public record EvictionReason(String reason, boolean unreachable) {
  // Long enough for an upgrade of the engine, after which its agent restarts the task in place.
  private static final Duration ENGINE_PATIENCE = Duration.ofSeconds(30);

  /** Finds the displaced among one service's tasks. */
  public static final class Finder {
    private final ClusterView view;
    private final ServiceView service;
    private final NodeFilter fit;
    private final Predicate<Instant> reached;
    private final boolean anyNodeReady;

    /** The predicate says whether a time has come. */
    public Finder(ClusterView view, ServiceView service, Predicate<Instant> reached) {
      this.view = view;
      this.service = service;
      this.fit = new NodeFilter(service);
      this.reached = reached;
      anyNodeReady = view.nodes().stream().anyMatch(NodeView::ready);
    }

    /** A global task belongs to its node, and goes nowhere else. */
    public Optional<EvictionReason> of(TaskView task) {
      if (!task.wanted() || task.finished() || ServiceSpecs.global(service.spec()))
        return Optional.empty();
      if (!task.placed()) return Optional.empty();
      // Until the reaper writes it off, a removed node's task still shows its last report.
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
              ProtoTimes.instant(status.getEngineProblem().getFirstTime()).plus(ENGINE_PATIENCE))) {
        return Optional.of(
            new EvictionReason("the engine of " + node.name() + " did not answer", true));
      }
      // The rollout takes an outdated task away in its turn.
      if (!service.upToDate(task)) return Optional.empty();
      Optional<String> objection = fit.objection(node.record());
      if (objection.isPresent())
        return Optional.of(
            new EvictionReason("it was moved off " + node.name() + ": " + objection.get(), false));
      return task.record().getMoveTo().isEmpty()
          ? Optional.empty()
          : Optional.of(new EvictionReason("it was moved to even out the nodes", false));
    }
  }
}
