package dev.muster.scheduler.plan;

import static dev.muster.api.v1.Cause.CAUSE_CANCELLED;
import static dev.muster.api.v1.Cause.CAUSE_DEPENDENCY;

import dev.muster.api.v1.Dependency;
import dev.muster.model.change.DependencyGate;
import dev.muster.model.spec.ServiceSpecs;
import dev.muster.model.status.ServiceStatus;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.ServiceView;
import java.util.Optional;

/** Checks whether a service's {@code depends_on} conditions are met. */
final class DependencyCheck {
  private DependencyCheck() {}

  /** The first unmet dependency. A dependency that should have no tasks counts as met. */
  static Optional<BlockedReason> firstUnmet(ClusterView view, ServiceView service) {
    String cancellation = service.current().getCancellation();
    if (!cancellation.isEmpty())
      return Optional.of(new BlockedReason(CAUSE_CANCELLED, cancellation, ""));
    return ServiceSpecs.dependencies(service.spec()).stream()
        .filter(dependency -> blocks(view, service, dependency))
        .findFirst()
        .map(unmet -> "waiting for " + unmet.getService() + " to " + describeCondition(unmet))
        .map(message -> new BlockedReason(CAUSE_DEPENDENCY, message, ""));
  }

  private static boolean blocks(ClusterView view, ServiceView service, Dependency dependency) {
    if (DependencyGate.superseded(view, service, dependency.getService())) return true;
    // A rollback remedies a failure, so it waits only for services that are rolling back too.
    return view.service(dependency.getService())
        .filter(other -> other.rollingBack() || !service.rollingBack())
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
