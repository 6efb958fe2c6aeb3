package dev.muster.scheduler;

import dev.muster.model.view.SchedulerPreview;
import dev.muster.scheduler.plan.Scheduler;
import dev.muster.state.ControllerRunner;
import dev.muster.state.SharedState;
import io.micrometer.core.instrument.MeterRegistry;
import java.security.SecureRandom;
import java.time.Instant;

/** Runs the scheduler's decisions under its lease. */
public final class SchedulerService {
  private SchedulerService() {}

  public static ControllerRunner<?> verticle(SharedState state, MeterRegistry metrics) {
    var meters = new SchedulerMetrics(metrics);
    return new ControllerRunner<>(
        "scheduler",
        state,
        new Scheduler(new SecureRandom()),
        batch -> meters.count(batch, Instant.now()));
  }

  /** The same decisions, for a gateway that is asked what would happen. */
  public static SchedulerPreview advisor() {
    return new Scheduler(new SecureRandom());
  }
}
