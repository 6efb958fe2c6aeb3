package dev.muster.reaper.plan;

import java.time.Duration;

/**
 * How much the reaper puts up with.
 *
 * @param stuckAfter how long a task may overstay a passing state, beyond the time that its own
 *     health check, drain and grace period allow
 * @param history finished tasks that are kept, for each replica of a service
 */
public record ReaperConfig(Duration stuckAfter, int history) {}
