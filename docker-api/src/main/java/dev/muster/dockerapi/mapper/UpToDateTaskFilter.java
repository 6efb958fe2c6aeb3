package dev.muster.dockerapi.mapper;

import static dev.muster.api.v1.DesiredState.DESIRED_STATE_RUN;
import static dev.muster.api.v1.TaskState.TASK_STATE_COMPLETED;

import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import dev.muster.model.placement.ServiceSlots;
import dev.muster.model.run.ServiceSchedule;
import dev.muster.model.spec.ServiceSpecs;
import dev.muster.model.status.LastChangeStatus;
import dev.muster.model.status.ServiceStatus;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.store.v1.TaskRecord;
import io.vertx.core.json.JsonObject;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;

/**
 * Lists tasks for the "_up-to-date" filter, which only a client that waits for a change sends. That
 * client stops waiting once it counts enough running tasks, ignores ports and stopping tasks, and
 * never gives up. So the list is adjusted to keep the client waiting until Muster's own wait would
 * end, and becomes an error once that wait would fail.
 */
public final class UpToDateTaskFilter {
  private UpToDateTaskFilter() {}

  public static List<JsonObject> of(ClusterView view, ServiceView service, Instant now) {
    if (service.stopped()) throw new ApiException(ErrorCode.ABORTED, service.stoppedMessage());
    LastChangeStatus lastChange = LastChangeStatus.of(view, service, now);
    var mapper = new DockerTaskMapper(view, service);
    List<TaskView> tasks =
        ServiceSchedule.of(view, service).isPresent() && lastChange.succeeded()
            ? standIns(view, service)
            : ServiceStatus.of(view, service).upToDateTasks();
    List<JsonObject> current = tasks.stream().map(mapper::json).toList();
    boolean job = ServiceSpecs.isJob(service.spec());
    return switch (lastChange.phase()) {
      case FAILED, UNDONE, AWAITING_PROMOTION ->
          throw new ApiException(ErrorCode.ABORTED, service.name() + ": " + lastChange.message());
      case UNDOING -> List.of();
      // Tasks that completed, or failed within the policy's tolerance, must not block the client.
      case DONE ->
          job ? current : current.stream().map(task -> withState(task, "running")).toList();
      case WATCHING -> current;
      // A client that has seen all tasks run exits 0 if a rollback is the next thing that it sees.
      case WATCHING_FOR_ROLLBACK -> job ? current : withOneNotRunning(current, lastChange);
      case WORKING -> {
        if (job) yield current;
        if (service.replicas() > 0) yield withOneNotRunning(current, lastChange);
        // When scaling to zero, one running task is enough to keep the client waiting.
        yield view.replicasOf(service.name()).stream()
            .filter(task -> !task.finished())
            .limit(1)
            .map(task -> withState(mapper.json(task), "running"))
            .toList();
      }
    };
  }

  /** A scheduled service has no replicas, but the client would wait for ever to count them. */
  private static List<TaskView> standIns(ClusterView view, ServiceView service) {
    List<TaskView> tasks = new ArrayList<>();
    for (int slot : ServiceSlots.withReplicas(view, service, service.replicas()).wanted()) {
      TaskRecord.Builder task =
          service.newTask(service.id() + slot, slot, service.current().getCreateTime());
      view.nodes().stream()
          .filter(node -> service.global() ? node.record().getNumber() == slot : node.ready())
          .findFirst()
          .ifPresent(node -> task.setNodeId(node.id()));
      task.setDesired(DESIRED_STATE_RUN).getOutcomeBuilder().setState(TASK_STATE_COMPLETED);
      tasks.add(new TaskView(task.build(), null));
    }
    return tasks;
  }

  private static List<JsonObject> withOneNotRunning(
      List<JsonObject> current, LastChangeStatus lastChange) {
    if (!current.isEmpty()
        && current.stream()
            .allMatch(task -> task.getJsonObject("Status").getString("State").equals("running")))
      withState(current.get(current.size() - 1), "starting")
          .getJsonObject("Status")
          .put("Err", lastChange.message());
    return current;
  }

  private static JsonObject withState(JsonObject task, String state) {
    task.getJsonObject("Status").put("State", state);
    return task.put("DesiredState", "running");
  }
}
