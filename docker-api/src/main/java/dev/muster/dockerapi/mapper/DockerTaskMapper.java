package dev.muster.dockerapi.mapper;

import static dev.muster.api.v1.Cause.CAUSE_UNHEALTHY;
import static dev.muster.api.v1.DesiredState.DESIRED_STATE_PREPARE;
import static dev.muster.api.v1.TaskState.TASK_STATE_STOPPING;
import static dev.muster.dockerapi.http.DockerJsonWriter.time;
import static dev.muster.rules.ProtoTimes.instant;
import static dev.muster.rules.ProtoTimes.later;

import com.google.protobuf.Timestamp;
import dev.muster.api.v1.Port;
import dev.muster.api.v1.Problem;
import dev.muster.api.v1.Task;
import dev.muster.dockerapi.http.DockerJsonWriter;
import dev.muster.dockerapi.spec.DockerIds;
import dev.muster.dockerapi.spec.SwarmSpecWriter;
import dev.muster.model.query.ApiTaskMapper;
import dev.muster.model.spec.ServiceSpecs;
import dev.muster.model.status.CauseMessages;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.store.v1.ProblemReport;
import dev.muster.store.v1.RevisionRecord;
import dev.muster.store.v1.TaskRecord;
import io.vertx.core.json.JsonObject;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Converts one service's tasks to the Docker API's JSON. */
public final class DockerTaskMapper {
  private final ClusterView view;
  private final ServiceView service;
  private final Map<Long, JsonObject> specs = new HashMap<>();

  public DockerTaskMapper(ClusterView view, ServiceView service) {
    this.view = view;
    this.service = service;
  }

  public static TaskView find(ClusterView view, String idOrName) {
    return view.task(idOrName)
        .or(() -> DockerIds.find("task", idOrName, all(view), TaskView::id, TaskView::name))
        .filter(task -> view.service(task.record().getService()).isPresent())
        .orElseThrow(() -> DockerIds.notFound("task", idOrName));
  }

  private static List<TaskView> all(ClusterView view) {
    return view.services().stream().flatMap(one -> view.tasksOf(one.name()).stream()).toList();
  }

  /** The task's Swarm state. Swarm has no "stopping", so a task is running until seen stopped. */
  public static String state(ClusterView view, TaskView task) {
    // Proxies such as Traefik route by this state.
    return switch (task.containerState(view)) {
      case TASK_STATE_PENDING, TASK_STATE_UNSPECIFIED, UNRECOGNIZED -> "pending";
      case TASK_STATE_ASSIGNED -> "assigned";
      case TASK_STATE_PULLING -> "preparing";
      case TASK_STATE_PREPARED -> "ready";
      case TASK_STATE_STARTING -> "starting";
      case TASK_STATE_RUNNING, TASK_STATE_STOPPING -> "running";
      case TASK_STATE_WAITING -> stateBetweenAttempts(task);
      case TASK_STATE_STOPPED -> "shutdown";
      case TASK_STATE_COMPLETED -> "complete";
      case TASK_STATE_FAILED -> "failed";
      case TASK_STATE_LOST -> "orphaned";
    };
  }

  public String desiredState(TaskView task) {
    if (!task.wanted()) return "shutdown";
    if (task.desired() == DESIRED_STATE_PREPARE) return "ready";
    if (ServiceSpecs.isJob(service.spec())) return "complete";
    return task.finished() ? "shutdown" : "running";
  }

  public JsonObject json(TaskView task) {
    Task apiTask = ApiTaskMapper.of(view, service, task);
    TaskRecord record = task.record();
    JsonObject json =
        DockerJsonWriter.objectHeader(
                task.id(),
                view.version(RecordKind.TASK.key(task.id())),
                task.createTime(),
                later(instant(apiTask.getStateTime()), instant(record.getDesiredTime())))
            .put("Labels", new JsonObject())
            .put("Spec", specs.computeIfAbsent(record.getTemplate(), this::spec))
            .put("ServiceID", service.record().getId())
            .put("Status", status(task, apiTask))
            .put("DesiredState", desiredState(task));
    boolean job = ServiceSpecs.isJob(service.spec());
    // A job's slots count from 0, and a global task has none.
    int slot = ServiceSpecs.isGlobal(service.spec()) ? 0 : task.slot() - (job ? 1 : 0);
    if (slot > 0) json.put("Slot", slot);
    if (task.placed()) json.put("NodeID", task.nodeId());
    if (job) json.put("JobIteration", DockerServiceMapper.iteration(service, task));
    List<JsonObject> attachments = attachments(apiTask.getAddressesMap());
    return attachments.isEmpty() ? json : json.put("NetworksAttachments", attachments);
  }

  static List<JsonObject> ports(List<Port> ports) {
    return ports.stream().map(SwarmSpecWriter::port).map(DockerJsonWriter::of).toList();
  }

  /** The Swarm state for a task between attempts. Swarm would end the task and create another. */
  private static String stateBetweenAttempts(TaskView task) {
    Problem problem =
        task.blocker().map(ProblemReport::getProblem).orElse(Problem.getDefaultInstance());
    if (problem.getGivenUp()) return "rejected";
    if (CauseMessages.isPullFailure(problem.getCause())) return "preparing";
    return problem.hasExitCode() || problem.getCause() == CAUSE_UNHEALTHY ? "failed" : "starting";
  }

  private JsonObject spec(long template) {
    RevisionRecord revision = service.revisionOf(template).orElse(service.current());
    return DockerJsonWriter.of(
        SwarmSpecWriter.of(service, revision).getTaskTemplate().toBuilder().clearRuntime().build());
  }

  private JsonObject status(TaskView task, Task apiTask) {
    String state = state(view, task);
    // A running task's timestamp is its start time, even while the task is being stopped.
    Timestamp since =
        state.equals("running") && !task.wanted()
            ? (task.running() ? task.status().getSince() : task.status().getFirstRunningTime())
            : apiTask.getStateTime();
    JsonObject status =
        JsonObject.of(
            "Timestamp", time(since.getSeconds() == 0 ? apiTask.getStateTime() : since),
            "State", state,
            "Message", message(state, apiTask));
    if (apiTask.hasProblem()) status.put("Err", apiTask.getReason());
    String container = apiTask.getContainerId();
    Problem exit = apiTask.getProblem();
    if (!container.isEmpty() || exit.hasExitCode() || state.equals("complete"))
      status.put(
          "ContainerStatus",
          JsonObject.of("ContainerID", container, "PID", 0, "ExitCode", exit.getExitCode()));
    List<JsonObject> ports = ports(apiTask.getPortsList());
    return status.put(
        "PortStatus", ports.isEmpty() ? new JsonObject() : JsonObject.of("Ports", ports));
  }

  private static String message(String state, Task apiTask) {
    if (state.equals("complete")) return "finished";
    if (!apiTask.getReason().isEmpty() && !apiTask.hasProblem()) return apiTask.getReason();
    return state.equals("running") ? "started" : state;
  }

  private List<JsonObject> attachments(Map<String, String> addresses) {
    List<JsonObject> attachments = new ArrayList<>();
    for (var lease : new TreeMap<>(addresses).entrySet()) {
      view.find(RecordKind.NETWORK, lease.getKey())
          .map(network -> DockerNetworkMapper.attachment(view, network, lease.getValue()))
          .ifPresent(attachments::add);
    }
    return attachments;
  }
}
