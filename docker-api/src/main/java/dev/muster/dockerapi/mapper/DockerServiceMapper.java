package dev.muster.dockerapi.mapper;

import static dev.muster.api.v1.RolloutState.ROLLOUT_STATE_COMPLETED;
import static dev.muster.dockerapi.http.DockerJsonWriter.time;
import static dev.muster.rules.ProtoTimes.instant;
import static dev.muster.rules.ProtoTimes.later;

import com.google.protobuf.Timestamp;
import dev.muster.dockerapi.http.DockerJsonWriter;
import dev.muster.dockerapi.spec.DockerIds;
import dev.muster.dockerapi.spec.SwarmDefaults;
import dev.muster.dockerapi.spec.SwarmSpecWriter;
import dev.muster.model.access.CallerScope;
import dev.muster.model.change.Canary;
import dev.muster.model.change.Rollbacks;
import dev.muster.model.placement.NetworkMembership;
import dev.muster.model.spec.ServiceSpecs;
import dev.muster.model.status.LastChangeStatus;
import dev.muster.model.status.ServiceStatus;
import dev.muster.model.status.ServiceStatus.ReplicaCounts;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.NetworkRecord;
import dev.muster.store.v1.RevisionRecord;
import dev.muster.store.v1.RolloutRecord;
import dev.muster.store.v1.SwarmService;
import dev.muster.store.v1.TaskRecord;
import io.vertx.core.json.JsonObject;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Converts a service to the Docker API's JSON, including its update and job status. */
public record DockerServiceMapper(ClusterView view, ServiceView service, Instant now) {
  /** Marks a removed service, which is listed only until its tasks are reported stopped. */
  public static final String REMOVED_LABEL = "muster.removed";

  /**
   * Marks a service whose secrets or configs have newer content than the service uses. A client
   * that edits the spec it read sends the label back, and so rolls out no new content by accident.
   * `docker stack deploy` does not send the label.
   */
  public static final String KEPT_FILES_LABEL = "muster.kept-files";

  // Docker 20.10 reports a rollback as failed if it completes before the client sees its tasks up.
  private static final Duration CLIENT_POLL = Duration.ofSeconds(1);

  /** The services to list. A removed service is listed for as long as it may have a container. */
  public static List<ServiceView> visible(CallerScope caller) {
    ClusterView view = caller.view();
    return caller.services().stream()
        .filter(
            service ->
                !service.removed()
                    || !view.tasksOf(service.name()).stream().allMatch(TaskView::finished))
        .toList();
  }

  public static ServiceView find(CallerScope caller, String idOrName) {
    return DockerIds.find(
            "service",
            idOrName,
            visible(caller),
            service -> service.record().getId(),
            ServiceView::name)
        .orElseThrow(() -> DockerIds.notFound("service", idOrName));
  }

  public static long version(ClusterView view, ServiceView service) {
    return view.version(RecordKind.SERVICE.key(service.name()));
  }

  public JsonObject json(boolean defaults, boolean status) {
    RevisionRecord current = service.current();
    SwarmService spec = SwarmSpecWriter.of(service, current);
    if (service.removed()) spec = spec.toBuilder().putLabels(REMOVED_LABEL, "true").build();
    if (usesOutdatedFiles()) spec = spec.toBuilder().putLabels(KEPT_FILES_LABEL, "true").build();
    JsonObject json =
        DockerJsonWriter.objectHeader(
                service.record().getId(),
                version(view, service),
                instant(service.record().getCreateTime()),
                service.changeTime())
            .put("Spec", spec(defaults ? SwarmDefaults.withDefaults(spec) : spec))
            .put("Endpoint", endpoint(spec));
    Rollbacks.previous(service)
        .ifPresent(
            previous -> json.put("PreviousSpec", spec(SwarmSpecWriter.of(service, previous))));
    updateStatus().ifPresent(update -> json.put("UpdateStatus", update));
    if (status) json.put("ServiceStatus", taskCounts());
    if (!ServiceSpecs.isJob(service.spec())) return json;
    Timestamp lastRun =
        service.rollout(view).map(RolloutRecord::getStartTime).orElse(current.getCreateTime());
    return json.put(
        "JobStatus",
        JsonObject.of("JobIteration", iteration(service), "LastExecution", time(lastRun)));
  }

  /** A task that is still wanted belongs to the current run, even if an earlier run started it. */
  static JsonObject iteration(ServiceView service, TaskView task) {
    TaskRecord record = task.record();
    return task.wanted() && service.upToDate(task)
        ? iteration(service)
        : iteration(record.getTemplate(), record.getTemplateSince(), record.getRestarts());
  }

  private static JsonObject iteration(ServiceView service) {
    RevisionRecord current = service.current();
    return iteration(
        current.getTemplate(), current.getTemplateSince(), service.record().getRestarts());
  }

  /** Numbers a job's runs. The number only grows, even when an earlier template is restored. */
  private static JsonObject iteration(long template, long templateSince, long restarts) {
    return JsonObject.of("Index", Math.max(template, templateSince) + restarts);
  }

  private boolean usesOutdatedFiles() {
    return service.current().getContentsMap().entrySet().stream()
        .anyMatch(
            used ->
                view.find(RecordKind.FILE, used.getKey())
                    .filter(file -> !file.getContent().equals(used.getValue()))
                    .isPresent());
  }

  private static JsonObject spec(SwarmService spec) {
    return DockerJsonWriter.of(spec).put("Labels", DockerJsonWriter.labels(spec.getLabelsMap()));
  }

  private JsonObject endpoint(SwarmService spec) {
    JsonObject endpoint = JsonObject.of("Spec", DockerJsonWriter.of(spec.getEndpointSpec()));
    List<JsonObject> ports = DockerTaskMapper.ports(service.current().getPortsList());
    if (!ports.isEmpty()) endpoint.put("Ports", ports);
    List<JsonObject> addresses = new ArrayList<>();
    for (NetworkRecord network : NetworkMembership.withVirtualIp(view, service)) {
      String address =
          DockerNetworkMapper.withPrefix(network, network.getVirtualIpsOrThrow(service.name()));
      addresses.add(JsonObject.of("NetworkID", DockerNetworkMapper.id(network), "Addr", address));
    }
    return addresses.isEmpty() ? endpoint : endpoint.put("VirtualIPs", addresses);
  }

  private JsonObject taskCounts() {
    var status = ServiceStatus.of(view, service);
    ReplicaCounts replicas = status.replicas();
    int completed = ServiceSpecs.isJob(service.spec()) ? replicas.completed() : 0;
    return JsonObject.of(
        "RunningTasks",
        status.runningContainers(),
        "DesiredTasks",
        ServiceSpecs.maxConcurrent(service.spec()).orElse(replicas.wanted())
            - (ServiceSpecs.isGlobal(service.spec()) ? completed : 0),
        "CompletedTasks",
        completed);
  }

  /**
   * The UpdateStatus field. It is absent after a change that replaced no tasks, because a client
   * would read the earlier "completed" as the success of the change that it has just sent.
   */
  private Optional<JsonObject> updateStatus() {
    boolean updated = service.history().size() > 1 || service.record().getRestarts() > 0;
    if (!updated || service.removed() || ServiceSpecs.isJob(service.spec()))
      return Optional.empty();
    Instant changed = service.changeTime();
    boolean isRollback = service.rollingBack() && !service.current().hasAmendTime();
    Optional<RolloutRecord> rollout = service.rollout(view);
    Optional<Instant> end =
        rollout
            .filter(found -> found.getState() == ROLLOUT_STATE_COMPLETED)
            .map(found -> instant(found.getEndTime()));
    if (!isRollback && end.filter(changed::isAfter).isPresent()) return Optional.empty();

    Instant start = rollout.map(found -> instant(found.getStartTime())).orElse(changed);
    JsonObject status =
        JsonObject.of("StartedAt", time(isRollback ? later(start, changed) : start));
    String failure = isRollback ? service.current().getRollback().getFailure() : "";
    String cause = failure.isEmpty() ? "" : ": " + failure;
    Optional<Instant> ended = end.map(time -> later(time, changed));
    LastChangeStatus lastChange = LastChangeStatus.of(view, service, now);
    String change = isRollback ? "rollback" : "update";
    if (ended.isPresent()
        && isUpdateFinished(lastChange, ended.get(), isRollback && failure.isEmpty())) {
      status.put("State", isRollback ? "rollback_completed" : "completed");
      status.put("CompletedAt", time(ended.get())).put("Message", change + " completed" + cause);
    } else if (lastChange.phase() == LastChangeStatus.Phase.FAILED
        || lastChange.phase() == LastChangeStatus.Phase.AWAITING_PROMOTION) {
      status.put("State", isRollback ? "rollback_paused" : "paused");
      status.put("Message", lastChange.message());
    } else {
      status.put("State", isRollback ? "rollback_started" : "updating");
      Optional<String> canary =
          Canary.of(view, service).filter(Canary::waits).map(Canary::describe);
      status.put("Message", canary.orElse(change + " in progress" + cause));
    }
    return Optional.of(status);
  }

  private boolean isUpdateFinished(
      LastChangeStatus lastChange, Instant end, boolean manualRollback) {
    if (LastChangeStatus.isPast(view, service, end, now)) return true;
    if (lastChange.phase() != LastChangeStatus.Phase.DONE
        && lastChange.phase() != LastChangeStatus.Phase.UNDONE) return false;
    Instant last =
        view.tasksOf(service.name()).stream().map(TaskView::since).reduce(end, ProtoTimes::later);
    return !manualRollback || now.isAfter(last.plus(CLIENT_POLL));
  }
}
