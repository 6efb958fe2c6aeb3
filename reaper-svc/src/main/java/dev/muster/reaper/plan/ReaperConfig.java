package dev.muster.reaper.plan;

import java.time.Duration;

/**
 * The reaper's settings.
 *
 * @param stuckAfter how long a task may stay in a transitional state, beyond the time that its own
 *     health check, drain and grace period allow
 * @param history how many finished tasks are kept for each replica of a service
 */
public record ReaperConfig(Duration stuckAfter, int history) {}
