package dev.muster.dockerapi.mapper;

import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import dev.muster.model.spec.ServiceSpecs;
import dev.muster.model.status.LastChangeStatus;
import dev.muster.model.status.ServiceStatus;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.ServiceView;
import io.vertx.core.json.JsonObject;
import java.time.Instant;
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
    List<JsonObject> current =
        ServiceStatus.of(view, service).upToDateTasks().stream().map(mapper::json).toList();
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
        yield view.tasksOf(service.name()).stream()
            .filter(task -> !task.finished())
            .limit(1)
            .map(task -> withState(mapper.json(task), "running"))
            .toList();
      }
    };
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
