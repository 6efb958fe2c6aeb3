package dev.muster.scheduler.plan;

import static dev.muster.api.v1.DesiredState.DESIRED_STATE_RUN;
import static dev.muster.api.v1.RolloutState.ROLLOUT_STATE_RUNNING;
import static dev.muster.api.v1.TaskState.TASK_STATE_COMPLETED;

import dev.muster.api.v1.Hook;
import dev.muster.model.run.PreStartRuns;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.store.v1.PreStartProgress;
import dev.muster.store.v1.PreStartStep;
import dev.muster.store.v1.RolloutRecord;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;

/** Records in a rollout which pre_start steps have succeeded, and whether one has failed. */
final class PreStartTracker {
  private PreStartTracker() {}

  /** The progress with which a rollout begins, given the rollout before it. */
  static PreStartProgress begin(ClusterView view, ServiceView service, RolloutRecord last) {
    PreStartProgress progress = PreStartRuns.withoutFailure(last.getPreStart());
    if (service.spec().getTemplate().getPreStartCount() == 0 && !last.hasPreStart())
      return progress;
    List<Long> running =
        view.replicasOf(service.name()).stream()
            .filter(task -> task.desired() == DESIRED_STATE_RUN)
            .map(TaskView::template)
            .distinct()
            .toList();
    long previous;
    if (!running.isEmpty()) previous = running.size() == 1 ? running.get(0) : 0;
    else if (last.getTemplate() == last.getGoodTemplate()) previous = last.getTemplate();
    else if (progress.getFinishedTemplatesList().contains(last.getTemplate())) previous = 0;
    // The only replica may have stopped for a step of the rollout that this one supersedes.
    else previous = progress.getPreviousTemplate();
    return progress.toBuilder().setPreviousTemplate(previous).build();
  }

  static void update(ClusterView view, ServiceView service, RolloutRecord.Builder rollout) {
    List<Hook> steps = service.spec().getTemplate().getPreStartList();
    if (steps.isEmpty() && !rollout.hasPreStart()) return;
    PreStartProgress.Builder progress = rollout.getPreStartBuilder();
    long since = service.current().getTemplateSince();
    if (progress.getTemplateSince() != since)
      progress.setTemplateSince(since).clearStepsDone().clearFailure();
    // A replica that was started has had its steps, even if a restore has lost the record of them.
    if (PreStartRuns.isRolledBackTo(service, progress.build()) || hasStartedReplica(view, service))
      progress.setStepsDone(steps.size());
    List<TaskView> runs = PreStartRuns.of(view, service.name()).toList();
    for (TaskView run : runs) {
      if (isForService(service, run) && run.state() == TASK_STATE_COMPLETED)
        progress.setStepsDone(Math.max(progress.getStepsDone(), run.preStartStep().getIndex() + 1));
    }
    if (!steps.isEmpty() && isFinished(service, progress.build())) addFinished(service, progress);
    if (!progress.getFailure().isEmpty()) return;
    runs.stream()
        .filter(run -> failsRollout(view, service, rollout, run))
        .flatMap(run -> PreStartRuns.failure(run).stream())
        .findFirst()
        .ifPresent(
            report ->
                progress
                    .setFailure(report.getProblem().getMessage())
                    .setFailedTask(report.getSeries()));
  }

  /** Whether every step that runs once for the service has succeeded. */
  static boolean isFinished(ServiceView service, PreStartProgress progress) {
    return service.spec().getTemplate().getPreStartList().stream()
        .skip(progress.getStepsDone())
        .allMatch(Hook::getPerReplica);
  }

  /** Whether the run is of a step that the current template needs once. */
  static boolean isForService(ServiceView service, TaskView run) {
    return run.record().getRun().hasPreStart()
        && !run.preStartStep().getPerReplica()
        && run.template() == service.template()
        && run.record().getTemplateSince() == service.current().getTemplateSince();
  }

  /** Once a rollout has ended, one replica's step is tried again like a crashed container. */
  private static boolean failsRollout(
      ClusterView view, ServiceView service, RolloutRecord.Builder rollout, TaskView run) {
    PreStartStep step = run.preStartStep();
    if (step.getRound() != rollout.getPreStart().getRound()) return false;
    if (!step.getPerReplica())
      return isForService(service, run) && step.getIndex() >= rollout.getPreStart().getStepsDone();
    return rollout.getState() == ROLLOUT_STATE_RUNNING
        && service.upToDate(run)
        && PreStartRuns.isAwaited(view, run);
  }

  static boolean hasStartedReplica(ClusterView view, ServiceView service) {
    return view.replicasOf(service.name()).stream()
        .anyMatch(
            task -> task.template() == service.template() && task.desired() == DESIRED_STATE_RUN);
  }

  private static void addFinished(ServiceView service, PreStartProgress.Builder progress) {
    Set<Long> finished = new TreeSet<>(progress.getFinishedTemplatesList());
    finished.add(service.template());
    finished.removeIf(template -> service.revisionOf(template).isEmpty());
    progress.clearFinishedTemplates().addAllFinishedTemplates(finished);
  }
}
