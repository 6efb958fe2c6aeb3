package dev.muster.scheduler.plan;

import java.util.Optional;
import java.util.Set;

/**
 * How far the rollout has come, as each slot needs to know it.
 *
 * @param judging failures count against the new revision
 * @param batch the slots whose turn it is
 * @param failed the ids of its tasks that have failed
 * @param dependency what must happen before any new task starts
 */
record RolloutProgress(
    boolean paused,
    boolean judging,
    boolean startFirst,
    Set<Integer> batch,
    Set<String> failed,
    Optional<BlockedReason> dependency) {}
