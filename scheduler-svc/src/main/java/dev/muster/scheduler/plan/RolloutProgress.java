package dev.muster.scheduler.plan;

import java.util.Optional;
import java.util.Set;

/**
 * The state of the rollout, as {@link SlotReconciler} needs it.
 *
 * @param monitoring whether failures count against the new revision
 * @param batch the slots that are being replaced now
 * @param failed the ids of the new tasks that have failed
 * @param dependency what must happen before any new task starts
 */
record RolloutProgress(
    boolean paused,
    boolean monitoring,
    boolean startFirst,
    Set<Integer> batch,
    Set<String> failed,
    Optional<BlockedReason> dependency) {}
