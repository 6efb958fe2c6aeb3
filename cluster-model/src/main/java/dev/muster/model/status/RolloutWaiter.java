package dev.muster.model.status;

import static dev.muster.api.v1.Outcome.OUTCOME_DONE;
import static dev.muster.api.v1.Outcome.OUTCOME_FAILED;
import static dev.muster.api.v1.Outcome.OUTCOME_TIMED_OUT;
import static dev.muster.api.v1.Outcome.OUTCOME_UNKNOWN;
import static dev.muster.api.v1.Outcome.OUTCOME_UNSPECIFIED;
import static java.util.stream.Collectors.toSet;

import dev.muster.api.v1.DesiredState;
import dev.muster.api.v1.Goal;
import dev.muster.api.v1.Outcome;
import dev.muster.api.v1.Progress;
import dev.muster.api.v1.ServiceProblem;
import dev.muster.api.v1.TaskState;
import dev.muster.api.v1.WaitRequest;
import dev.muster.model.ApiException;
import dev.muster.model.change.DependencyGate;
import dev.muster.model.query.QueryTarget;
import dev.muster.model.status.GoalEvaluator.Finding;
import dev.muster.model.status.GoalStatus.Standing;
import dev.muster.model.view.ChangeSet;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.RevisionRecord;
import dev.muster.store.v1.RollbackRecord;
import dev.muster.store.v1.TaskRecord;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * The state of one wait for a set of goals. The caller polls it with the current view until it gives an outcome.
 */
public final class RolloutWaiter {
  static final Duration DEFAULT_TIMEOUT = Duration.ofMinutes(10);
  // Long enough for an agent or the scheduler to react to the change that is being waited for.
  static final Duration SECOND_THOUGHTS = Duration.ofSeconds(2);

  /**
   * A state that a slot has reached. It has no task id, so that replacing a stuck task does not count as progress.
   */
  private record Milestone(
      String service,
      int slot,
      long template,
      long restarts,
      DesiredState desired,
      TaskState state) {
    static Milestone of(TaskView task) {
      TaskRecord record = task.record();
      return new Milestone(
          record.getService(),
          task.slot(),
          record.getTemplate(),
          record.getRestarts(),
          task.desired(),
          task.state());
    }
  }

  private final List<Goal> goals;
  private final Duration timeout;
  private final Map<Goal, Instant> failingSince = new HashMap<>();
  // The most bytes pulled at each milestone. Reaching a milestone again is not progress.
  private final Map<Milestone, Long> milestones = new HashMap<>();
  private Instant lastProgress;

  /** Throws an {@link ApiException} if there is nothing to wait for. */
  public RolloutWaiter(ClusterView view, WaitRequest request, Instant now) {
    goals =
        request.getGoalsCount() > 0 ? request.getGoalsList() : goalsOf(view, request.getStack());
    timeout = request.hasTimeout() ? ProtoTimes.duration(request.getTimeout()) : DEFAULT_TIMEOUT;
    if (timeout.isNegative() || timeout.isZero())
      throw ApiException.invalid("the timeout must be longer than zero");
    lastProgress = now;
  }

  /**
   * Whether these changes could alter the result of {@link #look}.
   */
  public boolean concerns(ChangeSet touched) {
    return !touched.nodes().isEmpty()
        || !touched.records().isEmpty()
        || goals.stream().anyMatch(goal -> touched.services().contains(goal.getService()));
  }

  public Progress look(ClusterView view, Instant now) {
    List<Finding> findings = judge(view, now);
    Outcome outcome = outcome(findings, now);
    // Report a failure only once no service that it held back can still go live.
    if (outcome == OUTCOME_FAILED && goals.stream().anyMatch(goal -> held(view, goal)))
      outcome = overdue(now) ? OUTCOME_TIMED_OUT : OUTCOME_UNSPECIFIED;
    Progress.Builder progress = Progress.newBuilder().setOutcome(outcome);
    List<String> lines = new ArrayList<>();
    if (outcome == OUTCOME_TIMED_OUT)
      lines.add("no progress for " + ProtoTimes.describe(timeout) + "; Muster keeps trying");
    for (Finding finding : findings) {
      String service = finding.counts().getService();
      GoalStatus verdict = finding.verdict();
      progress.addServices(
          finding.counts().toBuilder()
              .setActivity(verdict.words())
              .setOutcome(outcomeOf(verdict.standing(), outcome)));
      if (outcome == OUTCOME_UNSPECIFIED || verdict.standing() == Standing.DONE) continue;
      lines.add(service + ": " + verdict.words());
      view.service(service).ifPresent(found -> progress.addAllProblems(relevant(view, found)));
    }
    return progress.setMessage(String.join("\n", lines)).build();
  }

  /** Whether the goals have failed, even if a service still waits for a dependency. */
  public boolean failed(ClusterView view, Instant now) {
    return outcome(judge(view, now), now) == OUTCOME_FAILED;
  }

  public List<Goal> goals() {
    return goals;
  }

  private static boolean held(ClusterView view, Goal goal) {
    return view.service(goal.getService())
        .filter(service -> service.current().getNumber() == goal.getRevision())
        .flatMap(service -> DependencyGate.awaited(view, service))
        .isPresent();
  }

  private boolean overdue(Instant now) {
    return Duration.between(lastProgress, now).compareTo(timeout) >= 0;
  }

  private List<Finding> judge(ClusterView view, Instant now) {
    goals.forEach(goal -> view.tasksOf(goal.getService()).forEach(task -> noteProgress(task, now)));
    return goals.stream().map(goal -> judge(view, goal, now)).toList();
  }

  private Finding judge(ClusterView view, Goal goal, Instant now) {
    Finding finding = GoalEvaluator.judge(view, goal, now);
    if (finding.verdict().standing() != Standing.FAILING) {
      failingSince.remove(goal);
      return finding;
    }
    boolean lasting =
        !now.isBefore(failingSince.computeIfAbsent(goal, first -> now).plus(SECOND_THOUGHTS));
    return lasting
        ? new Finding(GoalStatus.failed(finding.verdict().words()), finding.counts())
        : finding;
  }

  /**
   * Delays a failure while other services are still working, so that the report is complete.
   */
  private Outcome outcome(List<Finding> findings, Instant now) {
    Set<Standing> standings =
        findings.stream().map(finding -> finding.verdict().standing()).collect(toSet());
    boolean atRest = !standings.contains(Standing.WORKING) && !standings.contains(Standing.FAILING);
    boolean overdue = overdue(now);
    if (!atRest && !overdue) return OUTCOME_UNSPECIFIED;
    if (standings.contains(Standing.FAILED)) return OUTCOME_FAILED;
    if (standings.contains(Standing.UNKNOWN)) return OUTCOME_UNKNOWN;
    if (atRest && !standings.contains(Standing.BLOCKED)) {
      if (standings.contains(Standing.CRASHING)) return OUTCOME_FAILED;
      if (!standings.contains(Standing.QUEUED)) return OUTCOME_DONE;
    }
    return overdue ? OUTCOME_TIMED_OUT : OUTCOME_UNSPECIFIED;
  }

  private static Outcome outcomeOf(Standing standing, Outcome overall) {
    return switch (standing) {
      case DONE -> OUTCOME_DONE;
      case FAILED -> OUTCOME_FAILED;
      case UNKNOWN -> OUTCOME_UNKNOWN;
      case CRASHING -> overall;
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

  /**
   * The service's current problems, and past ones of the revision that was last tried.
   */
  private static List<ServiceProblem> relevant(ClusterView view, ServiceView service) {
    RevisionRecord current = service.current();
    long tried =
        current.getRollback().getFailure().isEmpty()
            ? current.getNumber()
            : current.getRollback().getAbandons();
    return new ServiceProblems(view, service)
        .all().stream()
            .filter(problem -> problem.getCurrent() || problem.getRevision() == tried)
            .toList();
  }

  private static List<Goal> goalsOf(ClusterView view, String stack) {
    if (stack.isEmpty()) throw ApiException.invalid("name a stack, or give goals");
    return QueryTarget.stack(view, stack).stream()
        .map(
            service -> {
              RollbackRecord rollback = service.current().getRollback();
              // After an automatic rollback, the goal is the revision that was asked for and
              // failed.
              long asked =
                  service.rollingBack() && !rollback.getFailure().isEmpty()
                      ? rollback.getAbandons()
                      : service.current().getNumber();
              return Goal.newBuilder()
                  .setService(service.name())
                  .setRemoved(service.removed())
                  .setRevision(asked)
                  .build();
            })
        .toList();
  }
}
