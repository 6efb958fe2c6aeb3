package dev.muster.gateway.monitoring;

import static dev.muster.api.v1.EventKind.EVENT_KIND_REAPER;
import static dev.muster.api.v1.EventKind.EVENT_KIND_TASK;

import dev.muster.api.v1.Event;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.rules.HistogramBuckets;
import dev.muster.rules.ProtoTimes;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Times each task from the order to run until it is first reported as running. */
final class TaskStartTimer {
  private final ClusterView view;
  private final MeterRegistry metrics;
  private final Map<String, Timer> timers = new HashMap<>();

  TaskStartTimer(ClusterView view, MeterRegistry metrics) {
    this.view = view;
    this.metrics = metrics;
  }

  /** Both times are a manager's, so a node's clock plays no part. */
  void note(Event event) {
    if (event.getKind() == EVENT_KIND_REAPER && view.service(event.getService()).isEmpty())
      forget(event.getService());
    // A later attempt's event says which one it is.
    if (event.getKind() != EVENT_KIND_TASK
        || !event.getAction().equals("running")
        || !event.getMessage().isEmpty()) return;
    String id = event.getTask().substring(event.getTask().lastIndexOf('.') + 1);
    Optional<TaskView> task = view.task(id).filter(TaskView::wanted);
    Optional<ServiceView> service = view.service(event.getService());
    if (task.isEmpty() || service.isEmpty()) return;
    timer(service.get())
        .record(
            Duration.between(
                ProtoTimes.instant(task.get().record().getOrderTime()),
                ProtoTimes.instant(event.getTime())));
  }

  /** Gives each service a timer, and takes away those of services that are gone. */
  void tidy() {
    for (String name : List.copyOf(timers.keySet())) {
      if (view.service(name).isEmpty()) forget(name);
    }
    view.services().forEach(this::timer);
  }

  private void forget(String service) {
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
                .serviceLevelObjectives(HistogramBuckets.ofWork())
                .register(metrics));
  }
}
