package dev.muster.dockerapi.mapper;

import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import dev.muster.model.placement.ServiceSlots;
import dev.muster.model.spec.ServiceSpecs;
import dev.muster.model.status.LastChangeStatus;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import io.vertx.core.json.JsonObject;
import java.time.Instant;
import java.util.List;

/**
 * The answer to the filter "_up-to-date", which only a client that waits for a change asks for. It
 * ends its wait when it counts enough running tasks, knows nothing of tasks that are still stopping
 * or of ports, and never gives up. So this answer holds it back until Muster's own wait would end,
 * and is an error once that would fail.
 */
public final class UpToDateTaskFilter {
  private UpToDateTaskFilter() {}

  public static List<JsonObject> of(ClusterView view, ServiceView service, Instant now) {
    LastChangeStatus outlook = LastChangeStatus.of(view, service, now);
    var shape = new DockerTaskMapper(view, service);
    List<TaskView> tasks = view.tasksOf(service.name());
    ServiceSlots slots = ServiceSlots.of(view, service);
    List<JsonObject> current =
        tasks.stream()
            .filter(task -> task.wanted() && service.upToDate(task) && !slots.surplus(task))
            .map(shape::json)
            .toList();
    boolean job = ServiceSpecs.job(service.spec());
    return switch (outlook.phase()) {
      case FAILED, UNDONE ->
          throw new ApiException(ErrorCode.ABORTED, service.name() + ": " + outlook.words());
      case UNDOING -> List.of();
      // Tasks that have completed, or failed within the policy's tolerance, hold nothing up.
      case DONE -> job ? current : current.stream().map(task -> shown(task, "running")).toList();
      case WATCHING -> current;
      case WORKING -> {
        if (job) yield current;
        if (service.replicas() > 0) yield heldBack(current, outlook);
        // With no replicas, one task that runs is one too many.
        yield tasks.stream()
            .filter(task -> !task.finished())
            .limit(1)
            .map(task -> shown(shape.json(task), "running"))
            .toList();
      }
    };
  }

  private static List<JsonObject> heldBack(List<JsonObject> current, LastChangeStatus outlook) {
    if (!current.isEmpty()
        && current.stream()
            .allMatch(task -> task.getJsonObject("Status").getString("State").equals("running")))
      shown(current.get(current.size() - 1), "starting")
          .getJsonObject("Status")
          .put("Err", outlook.words());
    return current;
  }

  private static JsonObject shown(JsonObject task, String state) {
    task.getJsonObject("Status").put("State", state);
    return task.put("DesiredState", "running");
  }
}
