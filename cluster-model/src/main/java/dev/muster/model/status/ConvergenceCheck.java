package dev.muster.model.status;

import static dev.muster.api.v1.DesiredState.DESIRED_STATE_RUN;
import static dev.muster.api.v1.RolloutState.ROLLOUT_STATE_COMPLETED;
import static dev.muster.api.v1.RolloutState.ROLLOUT_STATE_PAUSED;
import static dev.muster.api.v1.TaskState.TASK_STATE_COMPLETED;
import static dev.muster.api.v1.TaskState.TASK_STATE_PULLING;
import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Streams;
import dev.muster.api.v1.Port;
import dev.muster.api.v1.ServiceProblem;
import dev.muster.model.change.Canary;
import dev.muster.model.change.DependencyGate;
import dev.muster.model.placement.EvictionReason;
import dev.muster.model.placement.NodeFilter;
import dev.muster.model.placement.ServiceSlots;
import dev.muster.model.run.PreStartRuns;
import dev.muster.model.run.ServiceSchedule;
import dev.muster.model.spec.PortSources;
import dev.muster.model.spec.ServiceSpecs;
import dev.muster.model.status.ServiceCondition.Reason;
import dev.muster.model.status.ServiceCondition.State;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.rules.ProtoTimes;
import dev.muster.rules.PublishedPorts;
import dev.muster.store.v1.ListenerStatus;
import dev.muster.store.v1.RevisionRecord;
import dev.muster.store.v1.RollbackRecord;
import dev.muster.store.v1.RolloutRecord;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Computes a {@link ServiceStatus}'s condition: whether one change has taken effect. */
final class ConvergenceCheck {
  static final ServiceCondition REMOVED = Reason.SUPERSEDED.with("it has been removed");

  private final ClusterView view;
  private final ServiceView service;
  private final ServiceSlots slots;
  private final long revision;
  private final boolean anyRevision;
  private final Instant now;
  private final RemovalCompletionCheck cleanup;
  private final ServiceProblems problems;
  private final TaskFailureCheck health;
  private final BlockedReplicaCheck blocked;
  private final RolloutRecord rollout;
  private final Optional<Canary> canary;
  // The slots that the change must fill. A canary holds the others back.
  private final Set<Integer> awaitedSlots;
  private final EvictionReason.Finder evictions;
  private final List<TaskView> tasks;
  // The task that stands for each slot that has one.
  private final List<TaskView> replicas;
  private final List<TaskView> leaving;

  ConvergenceCheck(
      ClusterView view,
      ServiceView service,
      ServiceSlots slots,
      long revision,
      Instant since,
      Instant now) {
    this.view = view;
    this.service = service;
    this.slots = slots;
    this.revision = revision;
    this.now = now;
    anyRevision = revision == 0;
    cleanup = new RemovalCompletionCheck(view, service.name());
    problems = new ServiceProblems(view, service);
    health = new TaskFailureCheck(service);
    blocked = new BlockedReplicaCheck(view, service, anyRevision, now);
    rollout = service.rollout(view).orElse(RolloutRecord.getDefaultInstance());
    canary = Canary.of(view, service, rollout);
    awaitedSlots =
        anyRevision || canary.isEmpty()
            ? slots.wanted()
            : slots.wanted().stream().filter(canary.get()::includes).collect(toSet());
    tasks = view.tasksOf(service.name());
    evictions = new EvictionReason.Finder(view, service, this::reached);
    Map<Integer, TaskView> bySlot = new TreeMap<>();
    tasks.stream()
        .filter(task -> countsAsReplica(task) && evictions.of(task).isEmpty())
        .forEach(
            task -> bySlot.merge(task.slot(), task, (one, other) -> one.running() ? one : other));
    replicas = List.copyOf(bySlot.values());

    leaving =
        tasks.stream().filter(task -> task.leaving() && !exemptFromWait(task, since)).toList();
  }

  ServiceCondition result() {
    ServiceCondition result = forRevision(currentCondition());
    return result.state() == State.WORKING && !rollout.getNote().isEmpty()
        ? result.reason().with(result.message() + " (" + rollout.getNote() + ")")
        : result;
  }

  /** What the current revision's condition means for the revision that was asked about. */
  private ServiceCondition forRevision(ServiceCondition condition) {
    RevisionRecord current = service.current();
    if (anyRevision || revision == current.getNumber()) return condition;
    RollbackRecord rollback = current.getRollback();
    if (!rollback.getFailure().isEmpty() && rollback.getFromRevision() >= revision)
      return afterRollback(rollback, condition);
    boolean sameTasks =
        service.history().stream()
            .anyMatch(
                earlier ->
                    earlier.getNumber() == revision
                        && earlier.getTemplate() == current.getTemplate());
    if (sameTasks) return condition;
    return Reason.SUPERSEDED.with(
        "revision " + revision + " was superseded by revision " + current.getNumber());
  }

  /** The change has failed, but a wait goes on until the rollback's outcome is known. */
  private static ServiceCondition afterRollback(
      RollbackRecord rollback, ServiceCondition condition) {
    String target = "revision " + rollback.getToRevision();
    ServiceCondition failing =
        Reason.ROLLBACK_FAILED.with(
            "%s; the rollback to %s has not succeeded: %s"
                .formatted(rollback.getFailure(), target, condition.message()));
    return switch (condition.state()) {
      case DONE -> Reason.ROLLED_BACK.with(rollback.getFailure() + "; rolled back to " + target);
      case WORKING, QUEUED, CANARY ->
          Reason.ROLLING_BACK.with("rolling back to " + target + ": " + condition.message());
      case BLOCKED, CRASHING, FAILING, UNKNOWN -> failing;
      case FAILED -> failing.asFailed();
    };
  }

  /** The first check that finds something gives the condition. */
  private ServiceCondition currentCondition() {
    return checkPaused()
        .or(this::checkServiceProblems)
        .or(this::checkHeldSchedule)
        .or(() -> checkBlocked(replicas))
        .or(this::checkPulling)
        .or(this::checkPreStart)
        .or(() -> cleanup.checkStopping(leaving))
        .or(this::checkStarting)
        .or(this::checkMoving)
        .or(this::checkListeners)
        .or(cleanup::checkPorts)
        .or(cleanup::checkRoutes)
        .or(this::checkMonitorPeriod)
        .or(() -> cleanup.checkUnconfirmed(leaving))
        .orElseGet(this::done);
  }

  /**
   * Succeeds, but mentions tasks that an earlier change or a lost node left behind. This change
   * does not wait for those.
   */
  private ServiceCondition done() {
    Stream<String> unseen =
        tasks.stream()
            .filter(task -> task.leaving() && !cleanup.onUnreachableNode(task))
            .map(task -> task.name() + " has not been seen to stop");
    Stream<String> silent = cleanup.checkUnconfirmed(tasks).map(ServiceCondition::message).stream();
    Stream<String> waiting = canary.filter(Canary::waits).map(Canary::describe).stream();
    return Reason.CONVERGED.with(Streams.concat(silent, unseen, waiting).collect(joining("; ")));
  }

  private boolean exemptFromWait(TaskView task, Instant since) {
    // Runs come and go by themselves, and only a drain answers for their end.
    if (task.isRun() && !view.hasNode(task.nodeId(), NodeView::drained)) return true;
    boolean earlier = task.wasOrderedBefore(since);
    boolean notAwaited = task.record().getStoppedUnreachable();
    if (cleanup.onUnreachableNode(task)) return earlier || notAwaited;
    return notAwaited
        && (task.record().hasStuck() || (earlier && !view.hasNode(task.nodeId(), NodeView::ready)));
  }

  private boolean countsAsReplica(TaskView task) {
    return task.wanted()
        && !task.isRun()
        && awaitedSlots.contains(task.slot())
        && (anyRevision || service.upToDate(task));
  }

  private Optional<ServiceCondition> checkPaused() {
    if (anyRevision || rollout.getState() != ROLLOUT_STATE_PAUSED) return Optional.empty();
    String note = rollout.getNote().isEmpty() ? "" : ": " + rollout.getNote();
    String message = rollout.getFailure() + "; the rollout is paused" + note;
    return cleanup
        .checkStopping(leaving.stream().filter(task -> !task.record().hasStuck()).toList())
        .or(() -> Optional.of(Reason.ROLLOUT_PAUSED.with(message)));
  }

  /** A scheduled service has no replica to show that its revision is held back. */
  private Optional<ServiceCondition> checkHeldSchedule() {
    if (anyRevision || ServiceSchedule.of(view, service).isEmpty()) return Optional.empty();
    String cancellation = service.current().getCancellation();
    return cancellation.isEmpty()
        ? DependencyGate.awaited(view, service).map(Reason.AWAITING_DEPENDENCY::with)
        : Optional.of(Reason.CANCELLED.with(cancellation));
  }

  /** Checks for ports that cannot be opened, and for a global service that fits no node. */
  private Optional<ServiceCondition> checkServiceProblems() {
    List<ServiceProblem> ports = problems.listenerProblems();
    if (!ports.isEmpty())
      return Optional.of(
          Reason.PORT_UNAVAILABLE.with(CauseMessages.describe(ports.get(0).getProblem())));
    if (anyRevision) return Optional.empty();
    return problems
        .globalPlacementProblem()
        .map(ServiceProblem::getProblem)
        .map(found -> blocked.unplacedReason(found.getCause()).with(CauseMessages.describe(found)));
  }

  /**
   * The condition of the worst blocked replica. An unknown one ends a wait, so it is delayed until
   * the leaving tasks have stopped and the final report is complete.
   */
  Optional<ServiceCondition> checkBlocked(List<TaskView> awaited) {
    return awaited.stream()
        .flatMap(task -> problems.blocker(task).map(problem -> blocked.of(task, problem)).stream())
        .max(comparing(ServiceCondition::state))
        .map(
            worst ->
                worst.state() == State.UNKNOWN
                    ? cleanup.checkStopping(leaving).orElse(worst)
                    : worst);
  }

  private Optional<ServiceCondition> checkPulling() {
    return replicas.stream()
        .filter(task -> task.state() == TASK_STATE_PULLING)
        .findFirst()
        .map(task -> Reason.PULLING.with("pulling " + service.spec().getTemplate().getImage()));
  }

  /** Names the step that runs, or else one that cannot. */
  private Optional<ServiceCondition> checkPreStart() {
    return PreStartRuns.of(view, service.name())
        .filter(run -> run.active() && PreStartRuns.isAwaited(view, run))
        .filter(run -> run.desired() == DESIRED_STATE_RUN || problems.blocker(run).isPresent())
        .max(comparing(TaskView::desired))
        .map(
            run -> {
              String step = PreStartRuns.stepName(run) + " in " + run.name();
              return run.desired() == DESIRED_STATE_RUN
                  ? Reason.RUNNING_HOOK.with("running " + step)
                  : Reason.STARTING.with(step + ": " + problems.reason(run));
            });
  }

  private Optional<ServiceCondition> checkStarting() {
    boolean takesTurns =
        ServiceSpecs.maxConcurrent(service.spec()).isPresent()
            && replicas.stream().anyMatch(task -> !task.finished());
    if ((replicas.size() < awaitedSlots.size() && !takesTurns)
        || tasks.stream().anyMatch(slots::isSurplus))
      return Optional.of(Reason.SCHEDULING.with("waiting for the scheduler"));
    List<TaskView> incomplete =
        replicas.stream().filter(task -> task.state() != TASK_STATE_COMPLETED).toList();
    Optional<TaskView> starting =
        incomplete.stream().filter(task -> !task.serving(view)).max(comparing(TaskView::desired));
    if (starting.isPresent())
      return starting.map(
          task ->
              (task.status().getRunningHook().isEmpty() ? Reason.STARTING : Reason.RUNNING_HOOK)
                  .with(problems.reason(task)));
    if (incomplete.isEmpty() || !ServiceSpecs.isJob(service.spec())) return Optional.empty();
    return Optional.of(Reason.RUNNING_JOB.with("running to completion"));
  }

  /** Checks for a wanted task on a node where it cannot stay. */
  private Optional<ServiceCondition> checkMoving() {
    var filter = new NodeFilter(service);

    for (TaskView task : tasks) {
      if (task.isRun() && task.active() && view.hasNode(task.nodeId(), NodeView::drained))
        return Optional.of(Reason.MOVING.with("stopping " + task.name()));
      if (!countsAsReplica(task) || task.finished()) continue;
      String node = view.nodeName(task.nodeId());
      Optional<ServiceView> kept =
          canary.filter(held -> !held.includes(task.slot())).map(held -> held.asOf(task));
      if (kept.isPresent()) {
        if (new EvictionReason.Finder(view, kept.get(), this::reached).of(task).isEmpty()) continue;
        return Optional.of(Reason.MOVING.with("moving off " + node));
      }
      boolean evicted = evictions.of(task).isPresent();
      if (!evicted && !view.hasNode(task.nodeId(), found -> !filter.allows(found.record())))
        continue;
      if (evicted || rollout.getState() != ROLLOUT_STATE_PAUSED || service.upToDate(task))
        return Optional.of(Reason.MOVING.with("moving off " + node));
      String message = task.name() + " cannot leave " + node + " while the rollout is paused";
      return Optional.of(Reason.ROLLOUT_PAUSED.with(message));
    }
    return Optional.empty();
  }

  private Optional<ServiceCondition> checkListeners() {
    if (!service.published()) return Optional.empty();
    for (NodeView node : view.nodes()) {
      Set<Port> open =
          node.status().getListenersList().stream()
              .filter(listener -> listener.getService().equals(service.name()))
              .filter(
                  listener ->
                      listener.getListening() && listener.getRevision() >= service.revision())
              .map(ListenerStatus::getPort)
              .collect(toSet());
      for (Port port : service.current().getPortsList()) {
        if (node.down()
            || PublishedPorts.hostMode(port)
            || !PortSources.mayListen(node, service.spec(), port)
            || open.contains(PublishedPorts.withoutTarget(port))) continue;
        return Optional.of(
            Reason.UPDATING_NETWORK.with(
                "opening port " + PublishedPorts.address(port) + " on " + node.name()));
      }
    }
    return Optional.empty();
  }

  /** Waits out the monitor period, since a container may die just after it starts. */
  private Optional<ServiceCondition> checkMonitorPeriod() {
    if (!replicas.stream().allMatch(task -> health.hasPassed(task, this::reached))) {
      String monitor = ProtoTimes.describe(ProtoTimes.duration(service.policy().getMonitor()));
      return Optional.of(Reason.MONITORING.with("checking that it stays up for " + monitor));
    }
    if (anyRevision || rollout.getState() == ROLLOUT_STATE_COMPLETED) return Optional.empty();
    return canary
        .filter(Canary::waits)
        .map(ConvergenceCheck::awaitingPromotion)
        .or(() -> Optional.of(Reason.MONITORING.with("finishing the rollout")));
  }

  private static ServiceCondition awaitingPromotion(Canary canary) {
    Reason reason =
        canary.promotesItself() ? Reason.AWAITING_PROMOTE_TIME : Reason.AWAITING_PROMOTION;
    return reason.with(canary.describe());
  }

  private boolean reached(Instant time) {
    return !now.isBefore(time);
  }
}
