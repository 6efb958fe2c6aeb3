package dev.muster.gateway.docker.show;

import static dev.muster.api.v1.RolloutState.ROLLOUT_STATE_COMPLETED;
import static dev.muster.api.v1.TaskState.TASK_STATE_COMPLETED;

import dev.muster.gateway.docker.spec.Completion;
import dev.muster.gateway.docker.spec.Ids;
import dev.muster.gateway.docker.spec.ServiceWriter;
import dev.muster.gateway.docker.wire.JsonWriter;
import dev.muster.gateway.goal.Outlook;
import dev.muster.rules.Times;
import dev.muster.state.change.Rollbacks;
import dev.muster.state.model.ClusterView;
import dev.muster.state.model.Kind;
import dev.muster.state.model.ServiceView;
import dev.muster.state.model.TaskView;
import dev.muster.state.place.Meshes;
import dev.muster.state.place.Slots;
import dev.muster.state.spec.Specs;
import dev.muster.store.v1.RevisionRecord;
import dev.muster.store.v1.RolloutRecord;
import dev.muster.store.v1.SwarmService;
import dev.muster.store.v1.TaskRecord;
import io.vertx.core.json.JsonObject;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

/** A service as Docker's clients read it. */
public final class ServiceShape {
  /** On one that is listed only until its tasks are seen stopped. */
  public static final String REMOVED_LABEL = "muster.removed";

  /**
   * On one whose secrets or configs have newer content than it uses. A client that edits what it
   * has read sends the label back, and so ships no content by accident. `docker stack deploy` does
   * not.
   */
  public static final String KEPT_FILES_LABEL = "muster.kept-files";

  // Docker 20.10 takes a rollback for a failure if it has completed before its tasks are seen up.
  private static final Duration CLIENT_POLL = Duration.ofSeconds(1);
  // Trouble that begins later than this after a rollout's end is no longer the update's.
  private static final Duration AFTERMATH = Duration.ofMinutes(1);

  private final ClusterView view;
  private final ServiceView service;
  private final Instant now;

  public ServiceShape(ClusterView view, ServiceView service, Instant now) {
    this.view = view;
    this.service = service;
    this.now = now;
  }

  /** One that is being removed stays in sight for as long as it may have a container. */
  public static List<ServiceView> visible(ClusterView view) {
    return view.services().stream()
        .filter(
            service ->
                !service.removed()
                    || !view.tasksOf(service.name()).stream().allMatch(TaskView::finished))
        .toList();
  }

  public static ServiceView find(ClusterView view, String word) {
    return Ids.find(
            "service", word, visible(view), service -> service.record().getId(), ServiceView::name)
        .orElseThrow(() -> Ids.notFound("service", word));
  }

  public static long version(ClusterView view, ServiceView service) {
    return view.version(Kind.SERVICE.key(service.name()));
  }

  public JsonObject json(boolean defaults, boolean status) {
    RevisionRecord current = service.current();
    SwarmService spec = ServiceWriter.of(service, current);
    if (service.removed()) spec = spec.toBuilder().putLabels(REMOVED_LABEL, "true").build();
    if (behindItsFiles()) spec = spec.toBuilder().putLabels(KEPT_FILES_LABEL, "true").build();
    JsonObject json =
        JsonWriter.head(
                service.record().getId(),
                version(view, service),
                Times.instant(service.record().getCreateTime()),
                Outlook.changeTime(service))
            .put("Spec", spec(defaults ? Completion.withDefaults(spec) : spec))
            .put("Endpoint", endpoint(spec));
    Rollbacks.previous(service)
        .ifPresent(previous -> json.put("PreviousSpec", spec(ServiceWriter.of(service, previous))));
    updateStatus().ifPresent(update -> json.put("UpdateStatus", update));
    if (status) json.put("ServiceStatus", counts());
    if (Specs.job(service.spec()))
      json.put(
          "JobStatus",
          JsonObject.of(
              "JobIteration", iteration(service),
              "LastExecution",
                  JsonWriter.time(
                      rollout().map(RolloutRecord::getStartTime).orElse(current.getCreateTime()))));
    return json;
  }

  /** A task that is still wanted belongs to the present run, even if an earlier one began it. */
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

  /** Tells a job's runs apart. It only grows, also when an earlier template comes back. */
  private static JsonObject iteration(long template, long templateSince, long restarts) {
    return JsonObject.of("Index", Math.max(template, templateSince) + restarts);
  }

  private boolean behindItsFiles() {
    return service.current().getContentsMap().entrySet().stream()
        .anyMatch(
            used ->
                view.find(Kind.FILE, used.getKey())
                    .filter(file -> !file.getContent().equals(used.getValue()))
                    .isPresent());
  }

  private static JsonObject spec(SwarmService spec) {
    return JsonWriter.of(spec).put("Labels", JsonWriter.labels(spec.getLabelsMap()));
  }

  private JsonObject endpoint(SwarmService spec) {
    JsonObject endpoint = JsonObject.of("Spec", JsonWriter.of(spec.getEndpointSpec()));
    List<JsonObject> ports = TaskShape.ports(service.current().getPortsList());
    if (!ports.isEmpty()) endpoint.put("Ports", ports);
    List<JsonObject> addresses =
        Meshes.of(view, service).stream()
            .flatMap(name -> view.find(Kind.NETWORK, name).stream())
            .filter(
                network ->
                    network.getConfinedTo().isEmpty() && network.containsVirtualIps(service.name()))
            .map(
                network ->
                    JsonObject.of(
                        "NetworkID", NetworkShape.id(network),
                        "Addr",
                            NetworkShape.withPrefix(
                                network, network.getVirtualIpsOrThrow(service.name()))))
            .toList();
    return addresses.isEmpty() ? endpoint : endpoint.put("VirtualIPs", addresses);
  }

  private JsonObject counts() {
    List<TaskView> tasks = view.tasksOf(service.name());
    long running =
        tasks.stream().filter(task -> TaskShape.state(view, task).equals("running")).count();
    long completed =
        tasks.stream()
            .filter(task -> Specs.job(service.spec()) && task.wanted() && service.upToDate(task))
            .filter(task -> task.state() == TASK_STATE_COMPLETED)
            .count();
    long desired = Slots.of(view, service).wanted().size();
    return JsonObject.of(
        "RunningTasks", running,
        "DesiredTasks", Specs.global(service.spec()) ? Math.max(0, desired - completed) : desired,
        "CompletedTasks", completed);
  }

  private Optional<RolloutRecord> rollout() {
    return view.find(Kind.ROLLOUT, service.name()).filter(service::describedBy);
  }

  /**
   * A client takes "completed" for the success of whatever it has just sent, so there is no status
   * once a later change has replaced no tasks.
   */
  private Optional<JsonObject> updateStatus() {
    boolean updated = service.history().size() > 1 || service.record().getRestarts() > 0;
    if (!updated || service.removed() || Specs.job(service.spec())) return Optional.empty();
    Instant changed = Outlook.changeTime(service);
    boolean back = service.rollingBack() && !service.current().hasAmendTime();
    Optional<Instant> end =
        rollout()
            .filter(found -> found.getState() == ROLLOUT_STATE_COMPLETED)
            .map(found -> Times.instant(found.getEndTime()));
    if (!back && end.filter(changed::isAfter).isPresent()) return Optional.empty();

    Instant start = rollout().map(found -> Times.instant(found.getStartTime())).orElse(changed);
    JsonObject status =
        JsonObject.of("StartedAt", JsonWriter.time(back ? Times.later(start, changed) : start));
    String failure = back ? service.current().getRollback().getFailure() : "";
    String cause = failure.isEmpty() ? "" : ": " + failure;
    Optional<Instant> ended = end.map(time -> Times.later(time, changed));
    Outlook outlook = Outlook.of(view, service, now);
    if (ended.isPresent() && over(outlook, ended.get(), back && failure.isEmpty()))
      return Optional.of(
          status
              .put("State", back ? "rollback_completed" : "completed")
              .put("CompletedAt", JsonWriter.time(ended.get()))
              .put("Message", (back ? "rollback" : "update") + " completed" + cause));
    if (outlook.phase() == Outlook.Phase.FAILED)
      return Optional.of(
          status.put("State", back ? "rollback_paused" : "paused").put("Message", outlook.words()));
    return Optional.of(
        status
            .put("State", back ? "rollback_started" : "updating")
            .put("Message", (back ? "rollback" : "update") + " in progress" + cause));
  }

  private boolean over(Outlook outlook, Instant end, boolean askedBack) {
    List<TaskView> tasks = view.tasksOf(service.name());
    if (outlook.phase() != Outlook.Phase.DONE && outlook.phase() != Outlook.Phase.UNDONE)
      return now.isAfter(end.plus(AFTERMATH))
          && tasks.stream().noneMatch(task -> task.leaving() && !service.upToDate(task));
    Instant last = tasks.stream().map(TaskView::since).reduce(end, Times::later);
    return !askedBack || now.isAfter(end.plus(AFTERMATH)) || now.isAfter(last.plus(CLIENT_POLL));
  }
}
