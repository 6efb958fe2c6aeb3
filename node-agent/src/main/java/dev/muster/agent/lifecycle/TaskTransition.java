package dev.muster.agent.lifecycle;

import dev.muster.protocol.v1.TaskCheckpoint;
import java.time.Instant;
import java.util.Optional;

/**
 * The result of one decision about a task. The checkpoint must be on disk before the action begins.
 *
 * @param wakeTime when to decide again, even if nothing else changes
 */
public record TaskTransition(
    TaskCheckpoint checkpoint, Optional<ContainerAction> action, Optional<Instant> wakeTime) {}
