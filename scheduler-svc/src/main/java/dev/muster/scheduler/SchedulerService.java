package dev.muster.scheduler;

import dev.muster.model.view.SchedulerPreview;
import dev.muster.scheduler.plan.Scheduler;
import dev.muster.state.ControllerRunner;
import dev.muster.state.SharedState;
import io.micrometer.core.instrument.MeterRegistry;
import java.security.SecureRandom;
import java.time.Instant;

/** Creates the controller that runs the scheduler while it holds the scheduler's lease. */
public final class SchedulerService {
  private SchedulerService() {}

  public static ControllerRunner<?> verticle(SharedState state, MeterRegistry metrics) {
    var schedulerMetrics = new SchedulerMetrics(metrics);
    return new ControllerRunner<>(
        "scheduler",
        state,
        new Scheduler(new SecureRandom()),
        batch -> schedulerMetrics.count(batch, Instant.now()));
  }

  /** The scheduler's logic, for a gateway's dry runs and rebalancing. */
  public static SchedulerPreview preview() {
    return new Scheduler(new SecureRandom());
  }
}
