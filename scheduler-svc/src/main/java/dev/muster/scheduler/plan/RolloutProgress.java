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
 * The state of a rollout, as {@link SlotReconciler} needs it.
 *
 * @param monitoring whether failures count against the new revision
 * @param batch the slots that are being replaced now
 * @param failed the ids of the new tasks that have failed
 * @param dependency what must happen before any new task starts
 * @param canary present if the rollout may replace only that canary's slots
 */
record RolloutProgress(
    boolean paused,
    boolean monitoring,
    boolean startFirst,
    Set<Integer> batch,
    Set<String> failed,
    Optional<TaskStartBlocker> dependency,
    Optional<Canary> canary,
    PreStartProgress preStart) {
  /**
   * For the slots that keep an earlier revision: they are filled and moved, and never updated.
   */
  RolloutProgress forOtherSlots() {
    boolean starting = canary.filter(held -> held.rollout().getInterrupted()).isPresent();
    return new RolloutProgress(
        /* paused= */ true,
        /* monitoring= */ false,
        /* startFirst= */ false,
        Set.of(),
        Set.of(),
        starting ? dependency : Optional.empty(),
        Optional.empty(),
        // Their revisions have had the steps that run once.
        preStart.toBuilder().setStepsDone(Integer.MAX_VALUE).clearFailure().build());
  }
}

