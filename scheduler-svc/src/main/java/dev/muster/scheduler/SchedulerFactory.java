package dev.muster.scheduler;

import static dev.muster.api.v1.EventKind.EVENT_KIND_ROLLOUT;
import static dev.muster.api.v1.EventKind.EVENT_KIND_TASK;

import dev.muster.api.v1.Event;
import dev.muster.model.view.SchedulerPreview;
import dev.muster.rules.HistogramBuckets;
import dev.muster.rules.ObjectNames;
import dev.muster.rules.ProtoTimes;
import dev.muster.scheduler.plan.Scheduler;
import dev.muster.state.ClusterStateAccess;
import dev.muster.state.ControllerRunner;
import dev.muster.store.v1.Batch;
import dev.muster.store.v1.TaskRecord;
import dev.muster.store.v1.Write;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import java.security.SecureRandom;
import java.time.Duration;
import java.time.Instant;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Creates the controller that runs the scheduler while it holds the scheduler's lease. */
public final class SchedulerFactory {
  private SchedulerFactory() {}

  public static ControllerRunner<?> verticle(ClusterStateAccess state, MeterRegistry metrics) {
    var counters = new Metrics(metrics);
    return new ControllerRunner<>(
        "scheduler",
        state,
        new Scheduler(new SecureRandom()),
        batch -> counters.count(batch, Instant.now()));
  }

  /** The scheduler's logic, for a gateway's dry runs and rebalancing. */
  public static SchedulerPreview preview() {
    return new Scheduler(new SecureRandom());
  }

  /** Records placement latency and rollout events from the batches that the scheduler commits. */
  private static final class Metrics {
    private final MeterRegistry metrics;
    private final Timer placement;

    Metrics(MeterRegistry metrics) {
      this.metrics = metrics;
      placement =
          Timer.builder("muster.task.placement")
              .description("From a task's creation until its place on a node is durable")
              .serviceLevelObjectives(HistogramBuckets.forQuickCalls())
              .register(metrics);
      List.of("started", "completed", "superseded", "rolling-back", "paused", "stop-first")
          .forEach(this::rollouts);
    }

    void count(Batch committed, Instant now) {
      Set<String> placed = new HashSet<>();
      for (Event event : committed.getEventsList()) {
        if (event.getKind() == EVENT_KIND_ROLLOUT) rollouts(event.getAction()).increment();
        if (event.getKind() == EVENT_KIND_TASK && event.getAction().equals("assigned"))
          placed.add(event.getTask());
      }
      for (Write write : committed.getWritesList()) {
        TaskRecord task = write.getEntry().getTask();
        if (placed.contains(ObjectNames.task(task.getService(), task.getSlot(), task.getId())))
          placement.record(Duration.between(ProtoTimes.instant(task.getCreateTime()), now));
      }
    }

    private Counter rollouts(String action) {
      return Counter.builder("muster.rollout.events")
          .description("Steps of rollouts")
          .tag("action", action)
          .register(metrics);
    }
  }
}
