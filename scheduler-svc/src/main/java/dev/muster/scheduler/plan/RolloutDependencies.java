package dev.muster.scheduler.plan;

import static dev.muster.api.v1.Cause.CAUSE_DEPENDENCY;
import static dev.muster.api.v1.DesiredState.DESIRED_STATE_KILL;
import static dev.muster.api.v1.DesiredState.DESIRED_STATE_PREPARE;
import static dev.muster.api.v1.EventKind.EVENT_KIND_ROLLOUT;
import static dev.muster.api.v1.FailureAction.FAILURE_ACTION_CONTINUE;
import static dev.muster.api.v1.FailureAction.FAILURE_ACTION_ROLLBACK;
import static dev.muster.api.v1.RolloutState.ROLLOUT_STATE_COMPLETED;
import static dev.muster.api.v1.RolloutState.ROLLOUT_STATE_PAUSED;
import static dev.muster.api.v1.RolloutState.ROLLOUT_STATE_RUNNING;
import static dev.muster.api.v1.UpdateOrder.UPDATE_ORDER_START_FIRST;
import static dev.muster.model.view.RecordKind.ROLLOUT;
import static java.util.Comparator.comparing;

import dev.muster.api.v1.Dependency;
import dev.muster.api.v1.Problem;
import dev.muster.api.v1.UpdatePolicy;
import dev.muster.model.change.Canary;
import dev.muster.model.change.DependencyGate;
import dev.muster.model.change.DependencyOrder;
import dev.muster.model.change.EventBuilders;
import dev.muster.model.change.PortOrNetworkUnavailableException;
import dev.muster.model.change.Revisions;
import dev.muster.model.change.Rollbacks;
import dev.muster.model.run.PreStartRuns;
import dev.muster.model.run.ServiceSchedule;
import dev.muster.model.spec.ServiceSpecs;
import dev.muster.model.status.CauseMessages;
import dev.muster.model.status.ServiceStatus;
import dev.muster.model.status.TaskFailureCheck;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.PreStartProgress;
import dev.muster.store.v1.RevisionRecord;
import dev.muster.store.v1.RolloutRecord;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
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
