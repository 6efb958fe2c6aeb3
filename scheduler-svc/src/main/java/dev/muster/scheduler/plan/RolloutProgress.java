package dev.muster.scheduler.plan;

import dev.muster.model.change.Canary;
import dev.muster.store.v1.PreStartProgress;
import java.util.Optional;
import java.util.Set;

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
  /** For the slots that keep an earlier revision: they are filled and moved, and never updated. */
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
