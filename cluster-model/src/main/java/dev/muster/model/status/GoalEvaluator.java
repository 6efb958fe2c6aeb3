package dev.muster.model.status;

import static dev.muster.api.v1.TaskState.TASK_STATE_COMPLETED;
import static dev.muster.api.v1.TaskState.TASK_STATE_STOPPING;
import static java.util.Comparator.comparing;

import dev.muster.api.v1.Goal;
import dev.muster.api.v1.PullProgress;
import dev.muster.api.v1.ServiceProgress;
import dev.muster.model.query.ApiTaskMapper;
import dev.muster.model.status.GoalStatus.State;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.store.v1.RevisionRecord;
import dev.muster.store.v1.RollbackRecord;
import dev.muster.store.v1.TaskStatus;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

/** Evaluates one goal against the current view, which may be past the goal's revision. */
final class GoalEvaluator {
  /** A goal's status, with the service's task counts. */
  record Evaluation(GoalStatus result, ServiceProgress counts) {}

  private GoalEvaluator() {}

  static Evaluation evaluate(ClusterView view, Goal goal, Instant now) {
    String name = goal.getService();
    ServiceProgress.Builder counts =
        ServiceProgress.newBuilder()
            .setService(
                name.isEmpty() ? "network " + String.join(", ", goal.getNetworksList()) : name)
            .setStopping(
                (int)
                    view.tasksOf(name).stream()
                        .filter(
                            task ->
                                ApiTaskMapper.state(view, task) == TASK_STATE_STOPPING
                                    && !task.wanted())
                        .count());
    if (goal.getRemoved())
      return new Evaluation(
          new CleanupCheck(view, name).checkRemoval(goal.getNetworksList()), counts.build());
    Optional<ServiceView> found = view.service(name).filter(service -> !service.removed());
    if (found.isEmpty())
      return new Evaluation(GoalStatus.failed("it has been removed"), counts.build());
    ServiceView service = found.get();
    var convergence = new ConvergenceCheck(view, service, goal, now);
    List<TaskView> replicas = convergence.replicas();
    counts.setWanted(convergence.wantedCount()).setRunning(convergence.servingCount());
    counts.setCompleted(
        (int) replicas.stream().filter(task -> task.state() == TASK_STATE_COMPLETED).count());
    if (goal.getRevision() != 0)
      counts.setOutdated(
          (int)
              view.tasksOf(name).stream()
                  .filter(task -> !service.upToDate(task) && ApiTaskMapper.serving(view, task))
                  .count());
    counts.addAllPorts(service.current().getPortsList());
    replicas.stream()
        .map(TaskView::status)
        .filter(TaskStatus::hasPull)
        .map(TaskStatus::getPull)
        .min(comparing(PullProgress::getDoneBytes))
        .ifPresent(counts::setPull);
    GoalStatus result = forRevision(service, goal.getRevision(), convergence.result());
    return new Evaluation(withNote(view, service, result), counts.build());
  }

  private static GoalStatus forRevision(
      ServiceView service, long revision, GoalStatus currentStatus) {
    RevisionRecord current = service.current();
    if (revision == 0 || revision == current.getNumber()) return currentStatus;
    RollbackRecord rollback = current.getRollback();
    if (!rollback.getFailure().isEmpty() && rollback.getAbandons() >= revision)
      return afterRollback(rollback, currentStatus);
    boolean sameTasks =
        service.history().stream()
            .anyMatch(
                earlier ->
                    earlier.getNumber() == revision
                        && earlier.getTemplate() == current.getTemplate());
    return sameTasks
        ? currentStatus
        : GoalStatus.failed(
            "revision " + revision + " was superseded by revision " + current.getNumber());
  }

  /** The change has failed, but the wait goes on until the rollback's outcome is known. */
  private static GoalStatus afterRollback(RollbackRecord rollback, GoalStatus currentStatus) {
    String target = "revision " + rollback.getRestores();
    return switch (currentStatus.state()) {
      case DONE -> GoalStatus.failed(rollback.getFailure() + "; rolled back to " + target);
      case WORKING, QUEUED ->
          GoalStatus.working("rolling back to " + target + ": " + currentStatus.message());
      case BLOCKED, CRASHING, FAILING, FAILED, UNKNOWN ->
          new GoalStatus(
              currentStatus.state() == State.FAILED ? State.FAILED : State.FAILING,
              rollback.getFailure()
                  + "; the rollback to "
                  + target
                  + " has not succeeded: "
                  + currentStatus.message());
    };
  }

  private static GoalStatus withNote(ClusterView view, ServiceView service, GoalStatus result) {
    if (result.state() != State.WORKING) return result;
    return view.find(RecordKind.ROLLOUT, service.name())
        .filter(rollout -> service.matchesRollout(rollout) && !rollout.getNote().isEmpty())
        .map(rollout -> GoalStatus.working(result.message() + " (" + rollout.getNote() + ")"))
        .orElse(result);
  }
}
