package dev.muster.scheduler.plan;

import static dev.muster.api.v1.Cause.CAUSE_CANCELLED;
import static dev.muster.api.v1.Cause.CAUSE_DEPENDENCY;
import static dev.muster.api.v1.TaskState.TASK_STATE_COMPLETED;
import static dev.muster.api.v1.TaskState.TASK_STATE_FAILED;
import static dev.muster.api.v1.TaskState.TASK_STATE_STARTING;

import dev.muster.api.v1.Dependency;
import dev.muster.model.change.DependencyGate;
import dev.muster.model.placement.ServiceSlots;
import dev.muster.model.spec.ServiceSpecs;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.store.v1.TaskStatus;
import java.util.List;
import java.util.Optional;

/** Checks whether a service's {@code depends_on} conditions are met. */
final class DependencyCheck {
  private static final int OPTIONAL_FAILURE_LIMIT = 3;

  private DependencyCheck() {}

  /** The first unmet dependency. A dependency that should have no tasks counts as met. */
  static Optional<BlockedReason> firstUnmet(ClusterView view, ServiceView service) {
    String cancellation = service.current().getCancellation();
    if (!cancellation.isEmpty())
      return Optional.of(new BlockedReason(CAUSE_CANCELLED, cancellation, ""));
    return ServiceSpecs.dependencies(service.spec()).stream()
        .filter(dependency -> blocks(view, service, dependency))
        .findFirst()
        .map(
            dependency ->
                new BlockedReason(
                    CAUSE_DEPENDENCY,
                    "waiting for "
                        + dependency.getService()
                        + " to "
                        + describeCondition(dependency),
                    ""));
  }

  private static boolean blocks(ClusterView view, ServiceView service, Dependency dependency) {
    if (DependencyGate.superseded(view, service, dependency.getService())) return true;
    // A rollback remedies a failure, so it waits only for services that are rolling back too.
    return view.service(dependency.getService())
        .filter(other -> other.rollingBack() || !service.rollingBack())
        .filter(other -> !isMet(view, other, dependency))
        .isPresent();
  }

  private static boolean isMet(ClusterView view, ServiceView other, Dependency dependency) {
    int slots = ServiceSlots.of(view, other).wanted().size();
    List<TaskView> tasks =
        view.tasksOf(other.name()).stream()
            .filter(task -> task.wanted() && other.upToDate(task))
            .toList();
    if (slots == 0
        || (dependency.getOptional() && tasks.stream().anyMatch(DependencyCheck::failed)))
      return true;
    long completed = tasks.stream().filter(task -> task.state() == TASK_STATE_COMPLETED).count();
    return switch (dependency.getCondition()) {
      case DEPENDENCY_CONDITION_COMPLETED -> completed >= slots;
      case DEPENDENCY_CONDITION_HEALTHY ->
          completed > 0 || tasks.stream().anyMatch(TaskView::running);
      case DEPENDENCY_CONDITION_STARTED, DEPENDENCY_CONDITION_UNSPECIFIED, UNRECOGNIZED ->
          completed > 0 || tasks.stream().anyMatch(DependencyCheck::started);
    };
  }

  private static boolean started(TaskView task) {
    TaskStatus status = task.status();
    return status.hasFirstRunningTime()
        || (task.state() == TASK_STATE_STARTING && status.hasDue())
        || status.getProblemReportsList().stream()
            .anyMatch(problemReport -> problemReport.getProblem().hasExitCode());
  }

  private static boolean failed(TaskView task) {
    return !task.placed()
        || task.state() == TASK_STATE_FAILED
        || task.status().getFailures() >= OPTIONAL_FAILURE_LIMIT
        || task.blocker()
            .filter(problemReport -> problemReport.getProblem().getGivenUp())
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
