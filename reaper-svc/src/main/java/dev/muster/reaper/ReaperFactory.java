package dev.muster.reaper;

import dev.muster.api.v1.Event;
import dev.muster.reaper.plan.Reaper;
import dev.muster.reaper.plan.ReaperAction;
import dev.muster.reaper.plan.ReaperConfig;
import dev.muster.state.ClusterStateAccess;
import dev.muster.state.ControllerRunner;
import dev.muster.store.v1.Batch;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;

/** Creates the controller that runs the reaper under its lease, and counts its actions. */
public final class ReaperFactory {
  private ReaperFactory() {}

  public static ControllerRunner<?> verticle(
      ClusterStateAccess state, ReaperConfig config, MeterRegistry metrics) {
    for (ReaperAction action : ReaperAction.values())
      Counter.builder("muster.reaper.actions")
          .description("What the reaper has stopped, killed, collected, freed or swept")
          .tag("action", action.word())
          .register(metrics);
    return new ControllerRunner<>(
        "reaper", state, new Reaper(config), batch -> count(batch, metrics));
  }

  private static void count(Batch committed, MeterRegistry metrics) {
    for (Event event : committed.getEventsList()) {
      metrics.counter("muster.reaper.actions", "action", event.getAction()).increment();
    }
  }
}
