package dev.muster.model.status;

import static dev.muster.api.v1.Cause.CAUSE_DEPENDENCY;
import static dev.muster.api.v1.Cause.CAUSE_NOT_DONE;
import static dev.muster.api.v1.Cause.CAUSE_STOPPED;
import static dev.muster.api.v1.Health.HEALTH_CHANGING;
import static dev.muster.api.v1.Health.HEALTH_DEGRADED;
import static dev.muster.api.v1.Health.HEALTH_FAILING;
import static dev.muster.api.v1.Health.HEALTH_HEALTHY;
import static dev.muster.api.v1.Health.HEALTH_IDLE;
import static dev.muster.api.v1.Health.HEALTH_STOPPED;
import static dev.muster.api.v1.Remedy.REMEDY_PROMOTE;
import static dev.muster.api.v1.Remedy.REMEDY_ROLL_BACK;
import static dev.muster.api.v1.Remedy.REMEDY_START;
import static dev.muster.api.v1.RolloutState.ROLLOUT_STATE_CANARY;
import static dev.muster.api.v1.RolloutState.ROLLOUT_STATE_RUNNING;
import static dev.muster.api.v1.TaskState.TASK_STATE_COMPLETED;
import static dev.muster.api.v1.TaskState.TASK_STATE_RUNNING;
import static dev.muster.api.v1.TaskState.TASK_STATE_STOPPING;
import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.joining;

import com.google.common.base.Suppliers;
import dev.muster.api.v1.Dependency;
import dev.muster.api.v1.Health;
import dev.muster.api.v1.Problem;
import dev.muster.api.v1.Rollout;
import dev.muster.api.v1.RolloutState;
import dev.muster.api.v1.ServiceProblem;
import dev.muster.model.change.Canary;
import dev.muster.model.placement.ServiceSlots;
import dev.muster.model.run.RunHistory;
import dev.muster.model.run.ServiceSchedule;
import dev.muster.model.status.ServiceCondition.State;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.rules.ProtoTimes;
import dev.muster.rules.TaskStates;
import dev.muster.store.v1.HistoryRecord;
import dev.muster.store.v1.RolloutRecord;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * How a service is doing, as a pure function of a view and, for its condition, the time. Waits,
 * {@code ls}, {@code why}, rollouts, metrics and the Docker API all read it, so they cannot
 * disagree.
 *
 * <p>Each part is computed only when it is asked for, since a list covers thousands of services. Do
 * not keep a status across a change to the view.
 */
public final class ServiceStatus {
  /**
   * A service's replicas in numbers.
   *
   * @param wanted the slots that should have a task
   * @param running the tasks that serve, which are more than wanted while a successor overlaps
   * @param outdated those of the running tasks that an earlier revision made
   * @param completed the wanted slots whose up-to-date task has run to completion
   */
  public record ReplicaCounts(int wanted, int running, int outdated, int completed) {}

  private final ClusterView view;
  private final ServiceView service;
  private final Supplier<ServiceSlots> slots;
  private final Supplier<List<ServiceProblem>> problems;
  private final Supplier<ReplicaCounts> replicas = Suppliers.memoize(this::countReplicas);

  private ServiceStatus(ClusterView view, ServiceView service) {
    this.view = view;
    this.service = service;
    slots = Suppliers.memoize(() -> ServiceSlots.of(view, service));
    problems = Suppliers.memoize(this::findProblems);
  }

  public static ServiceStatus of(ClusterView view, ServiceView service) {
    return new ServiceStatus(view, service);
  }

  /** Whether the service's last change, which may be its removal, has taken effect. */
  public ServiceCondition condition(Instant now) {
    return service.removed()
        ? new RemovalCompletionCheck(view, service.name()).checkRemoval(List.of())
        : condition(service.revision(), service.changeTime(), now);
  }

  /**
   * Whether one change has taken effect. The service may have changed again since.
   *
   * @param revision the change's revision. Zero accepts any, so that only the number and placement
   *     of tasks matter
   * @param since when the change was made. It does not wait for tasks that were lost before then
   */
  ServiceCondition condition(long revision, Instant since, Instant now) {
    if (service.removed()) return ConvergenceCheck.REMOVED;
    if (service.stopped())
      return new RemovalCompletionCheck(view, service.name()).checkStop(service);
    return new ConvergenceCheck(view, service, slots.get(), revision, since, now).result();
  }

  public ReplicaCounts replicas() {
    return replicas.get();
  }

  private ReplicaCounts countReplicas() {
    Set<Integer> wanted = slots.get().wanted();
    List<TaskView> serving = serving();
    long outdated = serving.stream().filter(task -> !service.upToDate(task)).count();
    long completed =
        upToDateTasks().stream()
            .filter(task -> task.state() == TASK_STATE_COMPLETED && wanted.contains(task.slot()))
            .map(TaskView::slot)
            .distinct()
            .count();
    return new ReplicaCounts(wanted.size(), serving.size(), (int) outdated, (int) completed);
  }

  /** The containers that run, including those that drain or stop. Docker's API counts these. */
  public long runningContainers() {
    return view.replicasOf(service.name()).stream()
        .map(task -> task.containerState(view))
        .filter(state -> state == TASK_STATE_RUNNING || state == TASK_STATE_STOPPING)
        .count();
  }

  public List<TaskView> serving() {
    return wantedTasks().filter(task -> task.serving(view)).toList();
  }

  /** The wanted tasks that match the spec, without those whose slot is gone. */
  public List<TaskView> upToDateTasks() {
    return wantedTasks()
        .filter(task -> service.upToDate(task) && !slots.get().isSurplus(task))
        .toList();
  }

  public TaskFailureCheck taskHealth() {
    return new TaskFailureCheck(service);
  }

  /** The most attempts that any wanted task has failed in a row. */
  public int consecutiveFailures() {
    return wantedTasks().mapToInt(task -> task.status().getFailures()).max().orElse(0);
  }

  /** Whether those of the wanted tasks that pass the filter stay up. */
  public CrashLoopStatus crashLoopStatus(Predicate<TaskView> filter, Instant now) {
    return CrashLoopStatus.of(view, service, wantedTasks().filter(filter).toList(), now);
  }

  /** The containers tried in all, also by tasks that are no longer listed. */
  public long attempts() {
    return view.find(RecordKind.HISTORY, service.name()).map(HistoryRecord::getAttempts).orElse(0L)
        + view.tasksOf(service.name()).stream()
            .mapToLong(task -> task.status().getAttempts())
            .sum();
  }

  /** The rollout of the last change. It counts as running until the scheduler has begun it. */
  public Rollout rollout() {
    Rollout.Builder rollout =
        Rollout.newBuilder()
            .setState(ROLLOUT_STATE_RUNNING)
            .setRevision(service.revision())
            .setRollback(service.rollingBack());
    if (service.rollingBack()) rollout.setFailure(service.current().getRollback().getFailure());
    RolloutRecord begun = service.rollout(view).orElse(null);
    if (begun == null) return rollout.build();
    if (!begun.getFailure().isEmpty()) rollout.setFailure(begun.getFailure());
    rollout.setState(begun.getState()).setNote(begun.getNote()).setStartTime(begun.getStartTime());
    Canary canary = Canary.of(view, service, begun).orElse(null);
    if (canary == null) return rollout.build();
    if (canary.waits()) rollout.setState(ROLLOUT_STATE_CANARY);
    canary.promoteTime().map(ProtoTimes::timestamp).ifPresent(rollout::setPromoteTime);
    return rollout
        .addAllCanarySlots(begun.getCanarySlotsList())
        .setStableRevision(canary.stableRevision())
        .build();
  }

  /** All problems, the current ones first. */
  public List<ServiceProblem> problems() {
    return problems.get();
  }

  private List<ServiceProblem> findProblems() {
    List<ServiceProblem> found = new ArrayList<>(new ServiceProblems(view, service).all());
    if (found.isEmpty()) return found;
    if (!found.get(0).getCurrent() && consecutiveFailures() >= FailureThresholds.FLAPPING)
      found.set(0, found.get(0).toBuilder().setRecurring(true).build());
    if (needsStoppedService())
      found.replaceAll(
          one -> isDependencyWait(one) ? one.toBuilder().addRemedies(REMEDY_START).build() : one);
    return found;
  }

  private boolean needsStoppedService() {
    return service.spec().getDependenciesList().stream()
        .anyMatch(
            other ->
                !other.getOptional() && view.hasService(other.getService(), ServiceView::stopped));
  }

  private static boolean isDependencyWait(ServiceProblem found) {
    return found.getProblem().getCause() == CAUSE_DEPENDENCY;
  }

  /**
   * The problems of the service, or of one task. If none is current, an unfinished change counts as
   * one, so that {@code muster why} can explain every timeout. A waiting canary always does.
   */
  public List<ServiceProblem> explain(Optional<TaskView> task, Instant now) {
    List<ServiceProblem> known =
        task.map(new ServiceProblems(view, service)::of).orElseGet(this::problems);
    if (task.filter(one -> one.finished() || one.serving(view)).isPresent()) return known;
    ServiceCondition condition = condition(now);
    boolean explained =
        condition.state() != State.CANARY && known.stream().anyMatch(ServiceProblem::getCurrent);
    boolean done = condition.state() == State.DONE;
    if (explained || (done && !service.stopped())) return known;
    Problem problem =
        Problem.newBuilder()
            .setCause(done ? CAUSE_STOPPED : CAUSE_NOT_DONE)
            .setMessage(done ? "a user has stopped it" : condition.message())
            .build();
    ServiceProblem.Builder unfinished =
        ServiceProblems.describe(service.name(), problem)
            .setCurrent(true)
            .setRevision(service.revision())
            .setImage(service.spec().getTemplate().getImage());
    // Muster itself is trying nothing in these two.
    if (service.record().hasHandover())
      unfinished.setAdvice("If `muster import swarm` is no longer running, run it again.");
    else if (condition.state() == State.CANARY)
      unfinished
          .setAdvice("Go on with `muster promote`, or back with `muster rollback`.")
          .clearRemedies()
          .addAllRemedies(List.of(REMEDY_PROMOTE, REMEDY_ROLL_BACK));
    return Stream.concat(known.stream(), Stream.of(unfinished.build())).toList();
  }

  /** The {@link #summary} as one of a few words, by which services can be counted and sorted. */
  public Health health() {
    ReplicaCounts counts = replicas();
    // A wait for a dependency is a step of every deploy, and one that fails shows that itself. Only
    // a wait for a stopped one would go unnoticed.
    boolean troubled =
        problems().stream()
            .anyMatch(one -> one.getCurrent() && (!isDependencyWait(one) || needsStoppedService()));
    if (troubled)
      return counts.running() == 0 && counts.wanted() > counts.completed()
          ? HEALTH_FAILING
          : HEALTH_DEGRADED;
    if (service.removed()) return HEALTH_CHANGING;
    if (service.stopped()) return isSeenStopped() ? HEALTH_STOPPED : HEALTH_CHANGING;
    if (consecutiveFailures() >= FailureThresholds.FLAPPING) return HEALTH_DEGRADED;
    RolloutState rollout = rollout().getState();
    if (rollout == ROLLOUT_STATE_RUNNING
        || rollout == ROLLOUT_STATE_CANARY
        || counts.outdated() > 0
        || counts.running() + counts.completed() != counts.wanted()) return HEALTH_CHANGING;
    return counts.running() == 0 ? HEALTH_IDLE : HEALTH_HEALTHY;
  }

  /** A few words on why the service is not simply running as specified; empty when it is. */
  public String summary() {
    String current =
        problems().stream()
            .filter(ServiceProblem::getCurrent)
            .map(
                found ->
                    found.getSummary() + (found.getProblem().getGivenUp() ? " (given up)" : ""))
            .distinct()
            .collect(joining(", "));
    if (service.removed()) return current.isEmpty() ? "removing" : "removing: " + current;
    if (service.stopped()) return stoppedSummary() + (current.isEmpty() ? "" : "; " + current);
    Optional<Canary> canary = Canary.of(view, service).filter(Canary::waits);
    if (canary.isPresent())
      return "canary waits: "
          + canary.get().revisions()
          + (current.isEmpty() ? "" : "; " + current);
    if (!current.isEmpty()) return current;
    if (service.record().hasHandover()) return "being imported";
    Optional<String> scheduled = RunHistory.summary(view, service);
    if (scheduled.isPresent()) return scheduled.get();
    if (!wantedTasks().allMatch(service::upToDate))
      return service.rollingBack() ? "rolling back" : "updating";
    int failures = consecutiveFailures();
    if (failures >= FailureThresholds.FLAPPING) return "failed " + failures + " times in a row";
    int stopping = new RemovalCompletionCheck(view, service.name()).countStopping();
    if (stopping > 0) return stopping + " stopping";
    if (wantedTasks().count() < slots.get().wanted().size()) return "waiting for the scheduler";
    return wantedTasks()
        .filter(task -> !task.running())
        .min(comparing(task -> task.state() == TASK_STATE_COMPLETED))
        .map(task -> TaskStates.displayName(task.state()))
        .orElseGet(() -> rollout().getFailure().isEmpty() ? "" : "rolled back");
  }

  private boolean isSeenStopped() {
    return view.tasksOf(service.name()).stream()
        .allMatch(task -> task.finished() || task.isActiveOneOff());
  }

  private String stoppedSummary() {
    if (!isSeenStopped()) return "stopping";
    boolean counted = !service.global() && ServiceSchedule.of(view, service).isEmpty();
    return (counted ? "stopped (replicas: " + service.replicas() + ")" : "stopped")
        + new RemovalCompletionCheck(view, service.name()).commandNote();
  }

  /** Whether a dependency on this service is met, as it always is if it has no replicas. */
  public boolean meets(Dependency dependency) {
    if (service.stopped()) return dependency.getOptional();
    ReplicaCounts counts = replicas();
    List<TaskView> tasks = upToDateTasks();
    if (counts.wanted() == 0
        || (dependency.getOptional() && tasks.stream().anyMatch(TaskFailureCheck::unlikelyToStart)))
      return true;
    return switch (dependency.getCondition()) {
      case DEPENDENCY_CONDITION_COMPLETED -> counts.completed() == counts.wanted();
      // The last report counts, so that a silent agent does not stall other services' rollouts.
      case DEPENDENCY_CONDITION_HEALTHY ->
          counts.completed() > 0 || tasks.stream().anyMatch(TaskView::running);
      case DEPENDENCY_CONDITION_STARTED, DEPENDENCY_CONDITION_UNSPECIFIED, UNRECOGNIZED ->
          counts.completed() > 0 || tasks.stream().anyMatch(TaskFailureCheck::hasStarted);
    };
  }

  private Stream<TaskView> wantedTasks() {
    return view.replicasOf(service.name()).stream().filter(TaskView::wanted);
  }
}
