package dev.muster.model.change;

import static dev.muster.api.v1.DesiredState.DESIRED_STATE_KILL;

import dev.muster.api.v1.Dependency;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.ServiceView;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/** Follows `depends_on` within a stack, for the order in which services stop and start. */
public final class DependencyOrder {
  private DependencyOrder() {}

  /** The names of the live services that this one depends on, directly or not, and its own. */
  public static Set<String> withDependencies(
      ClusterView view, ServiceView service, Predicate<Dependency> counts) {
    Set<String> found = new LinkedHashSet<>(Set.of(service.name()));
    Deque<ServiceView> unread = new ArrayDeque<>(List.of(service));
    while (!unread.isEmpty()) {
      for (Dependency dependency : unread.remove().spec().getDependenciesList()) {
        view.liveService(dependency.getService())
            .filter(other -> other.stack().equals(service.stack()) && counts.test(dependency))
            .filter(other -> !found.contains(other.name()))
            .ifPresent(
                other -> {
                  found.add(other.name());
                  unread.add(other);
                });
      }
    }
    return found;
  }

  /**
   * A stopped dependant whose tasks must be gone before this service's may stop. A task that cannot
   * be seen to stop holds nothing up, and nor does a cycle, which a rollback can leave.
   */
  public static Optional<String> stopsFirst(ClusterView view, ServiceView service) {
    Set<String> later = withDependencies(view, service, any -> true);
    return view.liveServices()
        .filter(other -> other.stopped() && other.stack().equals(service.stack()))
        .filter(other -> !later.contains(other.name()) && mayRun(view, other))
        .filter(other -> withDependencies(view, other, any -> true).contains(service.name()))
        .map(ServiceView::name)
        .findFirst();
  }

  private static boolean mayRun(ClusterView view, ServiceView service) {
    return view.tasksOf(service.name()).stream()
        .filter(task -> task.occupiesNode() && task.desired() != DESIRED_STATE_KILL)
        .filter(task -> !task.isActiveOneOff())
        .anyMatch(task -> view.hasNode(task.nodeId(), node -> !node.cannotStopTasks()));
  }
}
