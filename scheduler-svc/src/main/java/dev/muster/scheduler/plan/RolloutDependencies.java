package dev.muster.scheduler.plan;

import static dev.muster.api.v1.Cause.CAUSE_DEPENDENCY;

import dev.muster.api.v1.Dependency;
import dev.muster.model.change.DependencyGate;
import dev.muster.model.change.DependencyOrder;
import dev.muster.model.spec.ServiceSpecs;
import dev.muster.model.status.ServiceStatus;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.ServiceView;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Finds what a rollout must wait for before it starts a task.
 *
 * @param starting whether the service is being started after a stop
 */
record RolloutDependencies(ClusterView view, ServiceView service, boolean starting) {
  /** The first unmet dependency. A dependency that should have no tasks counts as met. */
  Optional<TaskStartBlocker> firstUnmet() {
    Optional<TaskStartBlocker> cancelled = TaskStartBlocker.ifCancelled(service);
    if (cancelled.isPresent()) return cancelled;
    return dependencies()
        .filter(this::blocks)
        .findFirst()
        .map(unmet -> "waiting for " + unmet.getService() + " to " + describeCondition(unmet))
        .map(message -> new TaskStartBlocker(CAUSE_DEPENDENCY, message, ""));
  }

  /**
   * A start also waits for what the dependencies need. A job that completed before the stop meets
   * its condition at once, and no longer shows that the services behind it are up.
   */
  private Stream<Dependency> dependencies() {
    if (!starting) return ServiceSpecs.dependencies(service.spec()).stream();
    return DependencyOrder.withDependencies(view, service, other -> !other.getOptional()).stream()
        .flatMap(name -> view.service(name).stream())
        .flatMap(each -> ServiceSpecs.dependencies(each.spec()).stream())
        .filter(other -> !other.getService().equals(service.name()));
  }

  private boolean blocks(Dependency dependency) {
    if (DependencyGate.superseded(view, service, dependency.getService())) return true;
    // A rollback remedies a failure, so it waits only for services that are rolling back too.
    return view.service(dependency.getService())
        .filter(other -> other.rollingBack() || !service.rollingBack() || starting)
        .filter(other -> !ServiceStatus.of(view, other).meets(dependency))
        .isPresent();
  }

  private static String describeCondition(Dependency dependency) {
    return switch (dependency.getCondition()) {
      case DEPENDENCY_CONDITION_COMPLETED -> "complete";
      case DEPENDENCY_CONDITION_HEALTHY -> "be healthy";
      case DEPENDENCY_CONDITION_STARTED, DEPENDENCY_CONDITION_UNSPECIFIED, UNRECOGNIZED -> "start";
    };
  }
}
