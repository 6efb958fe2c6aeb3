package dev.muster.model.status;

import static dev.muster.api.v1.Outcome.OUTCOME_CANARY;
import static dev.muster.api.v1.Outcome.OUTCOME_DONE;
import static dev.muster.api.v1.Outcome.OUTCOME_FAILED;
import static dev.muster.api.v1.Outcome.OUTCOME_TIMED_OUT;
import static dev.muster.api.v1.Outcome.OUTCOME_UNKNOWN;
import static dev.muster.api.v1.Outcome.OUTCOME_UNSPECIFIED;
import static dev.muster.api.v1.VolumeMoveStage.VOLUME_MOVE_STAGE_DONE;
import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.toSet;

import dev.muster.api.v1.DesiredState;
import dev.muster.api.v1.Goal;
import dev.muster.api.v1.Outcome;
import dev.muster.api.v1.Progress;
import dev.muster.api.v1.PullProgress;
import dev.muster.api.v1.ServiceProblem;
import dev.muster.api.v1.ServiceProgress;
import dev.muster.api.v1.TaskState;
import dev.muster.api.v1.VolumeMove;
import dev.muster.api.v1.WaitRequest;
import dev.muster.model.ApiException;
import dev.muster.model.change.DependencyGate;
import dev.muster.model.query.QueryTarget;
import dev.muster.model.status.ServiceCondition.Reason;
import dev.muster.model.status.ServiceCondition.State;
import dev.muster.model.status.ServiceStatus.ReplicaCounts;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.model.view.ViewChanges;
import dev.muster.model.volume.VolumeMoves;
import dev.muster.model.volume.VolumesView;
import dev.muster.rules.ProgressText;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.RollbackRecord;
import dev.muster.store.v1.TaskStatus;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * The state of one wait for a set of goals. The caller polls it with the current view until it
 * gives an outcome.
 */
public final class RolloutWaiter {
  private record Evaluation(ServiceCondition result, ServiceProgress counts) {}

  /**
   * A state that a slot has reached. It has no task id, so that replacing a stuck task does not
   * count as progress.
   */
  private record Milestone(
      String service,
      int slot,
      long template,
      long restarts,
      int preStartStep,
      DesiredState desired,
      TaskState state) {
    static Milestone of(TaskView task) {
      long restarts = task.record().getRestarts();
      return new Milestone(
          task.service(),
          task.slot(),
          task.template(),
          restarts,
          task.isPreStart() ? task.preStartStep().getIndex() : -1,
          task.desired(),
          task.state());
    }
  }

  private final List<Goal> goals;
  private final Duration timeout;
  private final boolean defaultTimeout;
  private final Map<Goal, Instant> failingSince = new HashMap<>();
  // The most bytes pulled at each milestone. Reaching a milestone again is not progress.
  private final Map<Milestone, Long> milestones = new HashMap<>();
  private Duration clockJumps;
  private Instant lastProgress;

  /** Throws an {@link ApiException} if there is nothing to wait for. */
  public RolloutWaiter(ClusterView view, WaitRequest request, Instant now) {
    goals =
        request.getGoalsCount() > 0 ? request.getGoalsList() : goalsOf(view, request.getStack());
    timeout =
        request.hasTimeout()
            ? ProtoTimes.duration(request.getTimeout())
            : FailureThresholds.DEFAULT_TIMEOUT;
    defaultTimeout = !request.hasTimeout();
    if (timeout.isNegative() || timeout.isZero())
      throw ApiException.invalid("the timeout must be longer than zero");
    clockJumps = view.clockJumps();
    lastProgress = now;
  }

  /** Whether these changes could alter the result of {@link #poll}. */
  public boolean isAffectedBy(ViewChanges changes) {
    return !changes.nodes().isEmpty()
        || !changes.records().isEmpty()
        || goals.stream().anyMatch(goal -> changes.services().contains(goal.getService()));
  }

  public Progress poll(ClusterView view, Instant now) {
    List<Evaluation> evaluations = evaluate(view, now);
    Outcome outcome = outcome(evaluations, now);
    // Report a failure only once no service that it held back can still go live.
    if (outcome == OUTCOME_FAILED && goals.stream().anyMatch(goal -> awaitsDependency(view, goal)))
      outcome = overdue(now) ? OUTCOME_TIMED_OUT : OUTCOME_UNSPECIFIED;
    Progress.Builder progress = Progress.newBuilder().setOutcome(outcome);
    List<String> lines = new ArrayList<>();
    if (outcome == OUTCOME_TIMED_OUT)
      lines.add("no progress for " + ProtoTimes.describe(timeout) + "; Muster keeps trying");
    for (Evaluation evaluation : evaluations) {
      String service = evaluation.counts().getService();
      ServiceCondition result = evaluation.result();
      // The problems at the end have the advice. Only a wait that will be long needs it sooner.
      boolean advises = outcome == OUTCOME_UNSPECIFIED && result.state() == State.BLOCKED;
      progress.addServices(
          evaluation.counts().toBuilder()
              .setActivity(
                  advises ? result.message() : ProgressText.withoutAdvice(result.message()))
              .setOutcome(outcomeOf(result.state(), outcome)));
      if (outcome == OUTCOME_UNSPECIFIED || result.state() == State.DONE) continue;
      lines.add(ProgressText.subject(evaluation.counts()) + ": " + result.message());
      view.service(service)
          .ifPresent(found -> progress.addAllProblems(relevantProblems(view, found)));
    }
    return progress.setMessage(String.join("\n", lines)).build();
  }

  /** Whether the goals have failed, even if a service still waits for a dependency. */
  public boolean failed(ClusterView view, Instant now) {
    return outcome(evaluate(view, now), now) == OUTCOME_FAILED;
  }

  /** Whether a later change has ended a goal, and no other has failed. */
  boolean superseded(ClusterView view, Instant now) {
    Set<Reason> failures =
        evaluate(view, now).stream()
            .map(Evaluation::result)
            .filter(result -> result.state() == State.FAILED)
            .map(ServiceCondition::reason)
            .collect(toSet());
    return failures.equals(Set.of(Reason.SUPERSEDED));
  }

  /** If the goal is failing at the next poll, it counts as having done so since then. */
  void startGracePeriod(Goal goal, Instant since) {
    failingSince.put(goal, since);
  }

  public List<Goal> goals() {
    return goals;
  }

  private static boolean awaitsDependency(ClusterView view, Goal goal) {
    return view.service(goal.getService())
        .filter(service -> service.revision() == goal.getRevision())
        .flatMap(service -> DependencyGate.awaited(view, service))
        .isPresent();
  }

  private boolean overdue(Instant now) {
    return Duration.between(lastProgress, now).compareTo(timeout) >= 0;
  }

  /** Moves the wait's own times along with the host's clock, as the view has done with its. */
  private void followClock(ClusterView view) {
    Duration jump = view.clockJumps().minus(clockJumps);
    clockJumps = view.clockJumps();
    lastProgress = lastProgress.plus(jump);
    failingSince.replaceAll((goal, since) -> since.plus(jump));
  }

  private List<Evaluation> evaluate(ClusterView view, Instant now) {
    followClock(view);
    goals.forEach(goal -> view.tasksOf(goal.getService()).forEach(task -> noteProgress(task, now)));
    List<Evaluation> evaluations = goals.stream().map(goal -> evaluate(view, goal, now)).toList();
    // These have time limits of their own, which may be longer than the default timeout.
    boolean onlyCanariesLeft =
        evaluations.stream()
            .map(evaluation -> evaluation.result().state())
            .allMatch(state -> state == State.DONE || state == State.CANARY);
    boolean timed =
        (onlyCanariesLeft && anyHas(evaluations, Reason.AWAITING_PROMOTE_TIME))
            || anyHas(evaluations, Reason.AWAITING_JOB)
            || anyHas(evaluations, Reason.AWAITING_TRANSFER)
            || anyHas(evaluations, Reason.RUNNING_HOOK);
    if (defaultTimeout && timed) lastProgress = now;
    return evaluations;
  }

  private static boolean anyHas(List<Evaluation> evaluations, Reason reason) {
    return evaluations.stream().anyMatch(evaluation -> evaluation.result().reason() == reason);
  }

  private Evaluation evaluate(ClusterView view, Goal goal, Instant now) {
    if (!goal.getMaintenanceNode().isEmpty()) return evaluateMaintenance(view, goal, now);
    String name = goal.getService();
    var cleanup = new RemovalCompletionCheck(view, name);
    ServiceProgress.Builder counts =
        ServiceProgress.newBuilder()
            .setService(
                name.isEmpty() ? "network " + String.join(", ", goal.getNetworksList()) : name)
            .setStopping(cleanup.countStopping());
    if (goal.getRemoved())
      return new Evaluation(cleanup.checkRemoval(goal.getNetworksList()), counts.build());
    Optional<ServiceView> service = view.liveService(name);
    if (service.isEmpty()) return new Evaluation(ConvergenceCheck.REMOVED, counts.build());

    if (service.get().stopped() != goal.getStopped()) {
      String since = goal.getStopped() ? "it has been started again" : "it has been stopped";
      return new Evaluation(Reason.SUPERSEDED.with(since), counts.build());
    }
    var status = ServiceStatus.of(view, service.get());
    ReplicaCounts replicas = status.replicas();
    int outdated = goal.getRevision() == 0 ? 0 : replicas.outdated();
    counts
        .setWanted(replicas.wanted())
        .setRunning(replicas.running() - outdated)
        .setOutdated(outdated)
        .setCompleted(replicas.completed())
        .addAllPorts(service.get().current().getPortsList());
    status.upToDateTasks().stream()
        .map(TaskView::status)
        .filter(TaskStatus::hasPull)
        .map(TaskStatus::getPull)
        .min(comparing(PullProgress::getDoneBytes))
        .ifPresent(counts::setPull);
    ServiceCondition condition =
        status.condition(goal.getRevision(), ProtoTimes.instant(goal.getSince()), now);
    if (!goal.getVolumeMove().isEmpty()) condition = withMove(view, goal, condition, now);
    return new Evaluation(afterGracePeriod(goal, condition, now), counts.build());
  }

  private Evaluation evaluateMaintenance(ClusterView view, Goal goal, Instant now) {
    String name = goal.getService();
    ServiceProgress.Builder counts = ServiceProgress.newBuilder().setService(name);
    if (name.isEmpty()) counts.setNode(view.nodeName(goal.getMaintenanceNode()));
    NodeView node =
        view.node(goal.getMaintenanceNode()).filter(NodeView::inMaintenance).orElse(null);
    if (node == null) return new Evaluation(MaintenanceCheck.ENDED, counts.build());
    var check = new MaintenanceCheck(view, node, now);
    if (name.isEmpty()) return new Evaluation(check.checkNode(), counts.build());
    return new Evaluation(
        afterGracePeriod(goal, check.checkService(name), now),
        counts.addAllMaintenanceResults(check.results(name)).build());
  }

  /** A move that has failed ends the wait once its tasks are back on the source, or cannot be. */
  private ServiceCondition withMove(
      ClusterView view, Goal goal, ServiceCondition service, Instant now) {
    VolumeMove move = VolumesView.of(view).move(goal.getVolumeMove()).orElse(null);
    if (move == null) return Reason.SUPERSEDED.with("its move is no longer on record");
    if (move.getStage() == VOLUME_MOVE_STAGE_DONE) return service;
    if (VolumeMoves.isActive(move)) {
      // A large volume takes longer than the default timeout, and a transfer has its own deadlines.
      boolean working = defaultTimeout && VolumeMoves.needsAgents(move);
      lastProgress =
          ProtoTimes.later(lastProgress, working ? now : ProtoTimes.instant(move.getUpdateTime()));
      return Reason.MOVING.with(VolumeMoves.describe(move));
    }
    String ending = VolumeMoves.describe(move) + "; the data stays on " + move.getSource();
    return (service.state() == State.WORKING ? Reason.MOVING : Reason.MOVE_FAILED).with(ending);
  }

  /** Fails a goal that has looked failed for the whole grace period. */
  private ServiceCondition afterGracePeriod(Goal goal, ServiceCondition condition, Instant now) {
    if (condition.state() != State.FAILING) {
      failingSince.remove(goal);
      return condition;
    }
    Instant since = failingSince.computeIfAbsent(goal, first -> now);
    return now.isBefore(since.plus(FailureThresholds.GRACE_PERIOD))
        ? condition
        : condition.asFailed();
  }

  /** Delays a failure while other services are still working, so that the report is complete. */
  private Outcome outcome(List<Evaluation> evaluations, Instant now) {
    Set<State> states =
        evaluations.stream().map(evaluation -> evaluation.result().state()).collect(toSet());
    boolean settled = !states.contains(State.WORKING) && !states.contains(State.FAILING);
    boolean overdue = overdue(now);
    if (!settled && !overdue) return OUTCOME_UNSPECIFIED;
    if (states.contains(State.FAILED)) return OUTCOME_FAILED;
    if (states.contains(State.UNKNOWN)) return OUTCOME_UNKNOWN;
    if (settled && !states.contains(State.BLOCKED)) {
      if (states.contains(State.CRASHING)) return OUTCOME_FAILED;
      if (!states.contains(State.QUEUED)) {
        if (!states.contains(State.CANARY)) return OUTCOME_DONE;
        if (overdue || anyHas(evaluations, Reason.AWAITING_PROMOTION)) return OUTCOME_CANARY;
      }
    }
    return overdue ? OUTCOME_TIMED_OUT : OUTCOME_UNSPECIFIED;
  }

  private static Outcome outcomeOf(State state, Outcome overall) {
    return switch (state) {
      case DONE -> OUTCOME_DONE;
      case FAILED -> OUTCOME_FAILED;
      case UNKNOWN -> OUTCOME_UNKNOWN;
      case CRASHING -> overall;
      case CANARY -> overall == OUTCOME_UNSPECIFIED ? overall : OUTCOME_CANARY;
      case QUEUED, WORKING, BLOCKED, FAILING ->
          overall == OUTCOME_TIMED_OUT ? overall : OUTCOME_UNSPECIFIED;
    };
  }

  private void noteProgress(TaskView task, Instant now) {
    var milestone = Milestone.of(task);
    long bytes = task.status().getPull().getDoneBytes();
    if (bytes <= milestones.getOrDefault(milestone, -1L)) return;
    milestones.put(milestone, bytes);
    lastProgress = now;
  }

  /** The service's current problems, and past ones of the revision that was last tried. */
  private static List<ServiceProblem> relevantProblems(ClusterView view, ServiceView service) {
    long tried = lastTried(service);
    return ServiceStatus.of(view, service).problems().stream()
        .filter(problem -> problem.getCurrent() || problem.getRevision() == tried)
        .toList();
  }

  private static List<Goal> goalsOf(ClusterView view, String stack) {
    if (stack.isEmpty()) throw ApiException.invalid("name a stack, or give goals");
    return QueryTarget.stack(view, stack).stream()
        .map(
            service ->
                Goal.newBuilder()
                    .setService(service.name())
                    .setRemoved(service.removed())
                    .setStopped(service.stopped())
                    .setRevision(service.rollingBack() ? lastTried(service) : service.revision())
                    .build())
        .toList();
  }

  /** The current revision, or after an automatic rollback the one that failed. */
  private static long lastTried(ServiceView service) {
    RollbackRecord rollback = service.current().getRollback();
    return rollback.getFailure().isEmpty() ? service.revision() : rollback.getFromRevision();
  }
}
