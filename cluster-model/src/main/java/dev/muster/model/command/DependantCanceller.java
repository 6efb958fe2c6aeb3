package dev.muster.model.command;

import static dev.muster.api.v1.Cause.CAUSE_DEPENDENCY;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import dev.muster.api.v1.Goal;
import dev.muster.api.v1.WaitRequest;
import dev.muster.model.change.DependencyGate;
import dev.muster.model.status.RolloutWaiter;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.RevisionRecord;
import java.time.Instant;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * Cancels revisions that are still waiting for a dependency when their deploy fails. Otherwise they
 * would start as soon as the dependency recovered or was rolled back. The leader runs this even if
 * no client is waiting, and evaluates the deploy by the same rules as a client's wait.
 */
public final class DependantCanceller {
  private final Map<String, RolloutWaiter> waitersByStack = new HashMap<>();

  /** Whether there is anything to {@link #decide}. */
  public boolean hasWork(ClusterView view) {
    return !waitersByStack.isEmpty()
        || !DependencyGate.awaitingSchedules(view).isEmpty()
        || view.blockedTasks().stream()
            .anyMatch(task -> task.record().getHeldBy() == CAUSE_DEPENDENCY);
  }

  public void decide(Proposal proposal) {
    ClusterView view = proposal.view();
    Map<String, List<ServiceView>> held =
        Stream.concat(
                view.blockedTasks().stream().map(TaskView::service),
                DependencyGate.awaitingSchedules(view).stream())
            .distinct()
            .flatMap(name -> view.service(name).stream())
            .filter(service -> DependencyGate.awaited(view, service).isPresent())
            .collect(groupingBy(ServiceView::stack, TreeMap::new, toList()));
    waitersByStack.keySet().retainAll(held.keySet());
    held.forEach((stack, services) -> decide(proposal, stack, services));
  }

  private void decide(Proposal proposal, String stack, List<ServiceView> held) {
    ClusterView view = proposal.view();
    boolean failed = waiterFor(proposal, stack, held).failed(view, proposal.now());
    for (ServiceView service : held) {
      Optional<String> superseded = supersededDependency(view, service);
      if (superseded.isEmpty() && !failed) continue;
      String cause =
          superseded
              .map(other -> other + " was rolled back, changed or removed")
              .orElse("its deploy failed");
      String awaited = DependencyGate.awaited(view, service).orElseThrow();
      DependencyGate.cancel(proposal, service, "while " + awaited + ", because " + cause);
    }
  }

  private static Optional<String> supersededDependency(ClusterView view, ServiceView service) {
    return service.current().getAwaitedTemplatesMap().keySet().stream()
        .sorted()
        .filter(other -> DependencyGate.superseded(view, service, other))
        .findFirst();
  }

  /**
   * Returns the stack's waiter. It tracks how long each goal has been failing, so it is reused
   * while the goals stay the same.
   */
  private RolloutWaiter waiterFor(Proposal proposal, String stack, List<ServiceView> held) {
    Instant deployed =
        held.stream().map(ServiceView::changeTime).max(Comparator.naturalOrder()).orElseThrow();
    List<Goal> goals =
        proposal
            .view()
            .liveServices()
            .filter(service -> service.stack().equals(stack))
            .map(service -> goal(service, deployed))
            .toList();
    RolloutWaiter waiter = waitersByStack.get(stack);
    if (waiter != null && waiter.goals().equals(goals)) return waiter;
    var request = WaitRequest.newBuilder().addAllGoals(goals).build();
    waiter = new RolloutWaiter(proposal.view(), request, proposal.now());
    waitersByStack.put(stack, waiter);
    return waiter;
  }

  /**
   * The service's goal in the deploy. After an automatic rollback since the deploy, the goal names
   * the abandoned revision, so that it counts as failed.
   */
  private static Goal goal(ServiceView service, Instant deployed) {
    RevisionRecord current = service.current();
    boolean rolledBack =
        !current.getRollback().getFailure().isEmpty()
            && !ProtoTimes.instant(current.getCreateTime()).isBefore(deployed);
    return Goal.newBuilder()
        .setService(service.name())
        .setRevision(rolledBack ? current.getRollback().getFromRevision() : current.getNumber())
        .setStopped(service.stopped())
        .setSince(ProtoTimes.timestamp(deployed))
        .build();
  }
}
