package dev.muster.gateway.monitoring;

import static dev.muster.api.v1.EventKind.EVENT_KIND_REAPER;
import static dev.muster.api.v1.EventKind.EVENT_KIND_TASK;
import static dev.muster.rules.ProtoTimes.instant;

import dev.muster.api.v1.Event;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.rules.HistogramBuckets;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Measures the time from when a task is told to run until it is first reported as running. */
final class TaskStartLatencyMetric {
  private final ClusterView view;
  private final MeterRegistry metrics;
  private final Map<String, Timer> timers = new HashMap<>();

  TaskStartLatencyMetric(ClusterView view, MeterRegistry metrics) {
    this.view = view;
    this.metrics = metrics;
  }

  /** Records a start if the event is one. Both times come from managers, not the node's clock. */
  void onEvent(Event event) {
    if (event.getKind() == EVENT_KIND_REAPER && view.service(event.getService()).isEmpty())
      removeTimer(event.getService());
    if (event.getKind() != EVENT_KIND_TASK || !event.getAction().equals("running")) return;
    String id = event.getTask().substring(event.getTask().lastIndexOf('.') + 1);
    // Only the first attempt counts, since the order to run may be long before a restart.
    Optional<TaskView> task =
        view.task(id).filter(found -> found.wanted() && found.status().getAttempts() <= 1);
    Optional<ServiceView> service = view.service(event.getService());
    if (task.isEmpty() || service.isEmpty()) return;
    timer(service.get())
        .record(
            Duration.between(
                instant(task.get().record().getDesiredTime()), instant(event.getTime())));
  }

  /** Adds a timer for each service, and removes the timers of services that no longer exist. */
  void syncTimers() {
    for (String name : List.copyOf(timers.keySet())) {
      if (view.service(name).isEmpty()) removeTimer(name);
    }
    view.services().forEach(this::timer);
  }

  private void removeTimer(String service) {
    Timer timer = timers.remove(service);
    if (timer != null) metrics.remove(timer);
  }

  private Timer timer(ServiceView service) {
    return timers.computeIfAbsent(
        service.name(),
        name ->
            Timer.builder("muster.task.start")
                .description(
                    "From the order to run until a task's first container is running and healthy")
                .tags("stack", service.stack(), "service", name)
                .serviceLevelObjectives(HistogramBuckets.forSlowOperations())
                .register(metrics));
  }
}
