package dev.muster.model.run;

import static dev.muster.api.v1.DesiredState.DESIRED_STATE_STOP;
import static dev.muster.api.v1.EventKind.EVENT_KIND_RUN;
import static dev.muster.api.v1.RunState.RUN_STATE_FAILED;
import static dev.muster.api.v1.RunState.RUN_STATE_PENDING;
import static dev.muster.api.v1.RunState.RUN_STATE_REPLACED;
import static dev.muster.api.v1.RunState.RUN_STATE_RUNNING;
import static dev.muster.api.v1.RunState.RUN_STATE_SUCCEEDED;
import static dev.muster.api.v1.TaskState.TASK_STATE_COMPLETED;
import static dev.muster.api.v1.TaskState.TASK_STATE_FAILED;
import static dev.muster.model.change.EventBuilders.taskEvent;

import dev.muster.api.v1.Event;
import dev.muster.api.v1.RunState;
import dev.muster.model.ApiException;
import dev.muster.model.access.CallerScope;
import dev.muster.model.access.ScopeGuard;
import dev.muster.model.change.EventBuilders;
import dev.muster.model.placement.DataClaims;
import dev.muster.model.query.QueryTarget;
import dev.muster.model.status.CauseMessages;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.rules.TaskStates;
import dev.muster.store.v1.TaskRecord;
import java.util.Collections;

/** The rules that all runs share, whatever started them. */
public final class Runs {
  public static final String SERVICE_STOPPED = "its service was stopped";

  private Runs() {}

  /** Finds the service, or throws if the caller cannot start a run of it. */
  static ServiceView requireRunnable(Proposal proposal, CallerScope caller, String name) {
    ServiceView service = QueryTarget.service(caller, name);
    ScopeGuard.checkRun(caller, service);
    if (service.removed()) throw ApiException.refused(name + " is being removed");
    if (service.record().hasHandover())
      throw ApiException.refused(
          name + " is being imported: let `muster import swarm` finish first");
    if (service.current().getRecovered())
      throw ApiException.refused(
          name + " is newer than the restored backup; deploy it again first");
    proposal.relyOn(RecordKind.SERVICE, name);
    return service;
  }

  /**
   * Whether two tasks of the service must not run at once, because one is a run and both write the
   * same data. Among replicas, their slots see to that.
   */
  public static boolean wouldShareData(ServiceView service, TaskRecord one, TaskRecord other) {
    if (!one.hasRun() && !other.hasRun()) return false;
    // Several slots may share one volume, and a one-off command is to have it to itself.
    boolean meet =
        one.getSlot() == other.getSlot()
            || one.getRun().hasCommand()
            || other.getRun().hasCommand();
    return meet
        && DataClaims.isSoleWriter(service.spec(), one)
        && !Collections.disjoint(one.getDataList(), other.getDataList());
  }

  /** Tells the run's task to stop. One that has no node ends at once. */
  public static void stop(Proposal proposal, TaskView task, String reason) {
    ClusterView view = proposal.view();
    TaskRecord stopped =
        task.withDesired(DESIRED_STATE_STOP, reason, proposal.timestamp())
            .clearHeldBy()
            .clearAwaitedTask()
            .build();
    proposal.put(RecordKind.TASK, stopped);
    String end = TaskStates.displayName(state(new TaskView(stopped, null)));
    proposal.record(
        task.placed()
            ? taskEvent(view, stopped, "stopping", reason)
            : event(view, stopped, end, reason));
  }

  /** How a finished run ended, in words. */
  public static String describeEnd(TaskView task) {
    if (task.state() == TASK_STATE_COMPLETED) return "exited with code 0";
    return task.blocker()
        .filter(report -> task.state() == TASK_STATE_FAILED)
        .map(report -> CauseMessages.describe(report.getProblem()))
        .orElse(task.wanted() ? "its node stopped it" : task.record().getReason());
  }

  public static RunState state(TaskView task) {
    if (!task.finished())
      return task.status().getAttempts() > 0 ? RUN_STATE_RUNNING : RUN_STATE_PENDING;
    if (task.state() == TASK_STATE_COMPLETED) return RUN_STATE_SUCCEEDED;
    return task.record().getRun().getReplaced() ? RUN_STATE_REPLACED : RUN_STATE_FAILED;
  }

  public static Event.Builder event(
      ClusterView view, TaskRecord task, String action, String message) {
    return EventBuilders.about(view, task, EVENT_KIND_RUN, action, message);
  }
}
