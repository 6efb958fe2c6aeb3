package dev.muster.stories;

import static dev.muster.api.v1.DesiredState.DESIRED_STATE_KILL;
import static dev.muster.api.v1.DesiredState.DESIRED_STATE_RUN;
import static dev.muster.api.v1.DesiredState.DESIRED_STATE_STOP;
import static dev.muster.api.v1.TaskState.TASK_STATE_ASSIGNED;
import static dev.muster.api.v1.TaskState.TASK_STATE_COMPLETED;
import static dev.muster.api.v1.TaskState.TASK_STATE_FAILED;
import static dev.muster.api.v1.TaskState.TASK_STATE_PREPARED;
import static dev.muster.api.v1.TaskState.TASK_STATE_PULLING;
import static dev.muster.api.v1.TaskState.TASK_STATE_RUNNING;
import static dev.muster.api.v1.TaskState.TASK_STATE_STARTING;
import static dev.muster.api.v1.TaskState.TASK_STATE_STOPPED;
import static dev.muster.api.v1.TaskState.TASK_STATE_STOPPING;
import static dev.muster.api.v1.TaskState.TASK_STATE_WAITING;

import dev.muster.api.v1.Cause;
import dev.muster.api.v1.DesiredState;
import dev.muster.api.v1.Problem;
import dev.muster.api.v1.TaskState;
import dev.muster.protocol.v1.TaskAssignment;
import dev.muster.protocol.v1.Template;
import dev.muster.rules.ProtoTimes;
import dev.muster.rules.TaskStates;
import dev.muster.store.v1.ProblemReport;
import dev.muster.store.v1.TaskStatus;
import java.time.Duration;
import java.time.Instant;

/**
 * One task on a modelled node. Its image's tag says how it behaves: "missing" cannot be pulled,
 * "crash" dies once it runs, and "hang" never gets past starting. A command of "exit 0" or "exit 1"
 * ends it for good.
 */
final class ModelTask {
  private static final Duration BACK_OFF = Duration.ofSeconds(2);

  final TaskStatus.Builder status;
  TaskAssignment assignment;
  Template template;
  boolean hasContainer;

  ModelTask(TaskAssignment assignment, Template template) {
    this.assignment = assignment;
    this.template = template;
    status = TaskStatus.newBuilder().setTaskId(assignment.getId()).setState(TASK_STATE_ASSIGNED);
  }

  /** Takes one step of its life, if one is due. */
  void advance(Instant now) {
    TaskState state = status.getState();
    DesiredState desired = assignment.getDesired();
    if (TaskStates.isFinal(state)) return;
    if (!assignment.getQueryTime().equals(status.getQueryTime()))
      status.setQueryTime(assignment.getQueryTime()).setSequence(status.getSequence() + 1);
    if (desired == DESIRED_STATE_STOP || desired == DESIRED_STATE_KILL) {
      boolean graceful =
          hasContainer && state != TASK_STATE_STOPPING && desired == DESIRED_STATE_STOP;
      hasContainer = graceful;
      enter(graceful ? TASK_STATE_STOPPING : TASK_STATE_STOPPED, now);
    } else if (state == TASK_STATE_ASSIGNED) {
      enter(TASK_STATE_PULLING, now);
    } else if (state == TASK_STATE_PULLING) {
      if (tagged("missing"))
        fail(
            Problem.newBuilder()
                .setCause(Cause.CAUSE_IMAGE_NOT_FOUND)
                .setMessage("manifest unknown")
                .setGivenUp(true),
            now);
      else enter(TASK_STATE_PREPARED, now);
    } else if (desired == DESIRED_STATE_RUN) {
      run(state, now);
    }
  }

  void crash(Instant now) {
    if (status.getState() != TASK_STATE_RUNNING) return;
    hasContainer = false;
    if (!status.hasFirstFailureTime()) status.setFirstFailureTime(ProtoTimes.timestamp(now));
    status.setFailures(status.getFailures() + 1);
    fail(
        Problem.newBuilder()
            .setCause(Cause.CAUSE_EXITED)
            .setMessage("exited with code 3")
            .setExitCode(3),
        now);
  }

  private void run(TaskState state, Instant now) {
    boolean rested =
        status.getAttempts() > 0
            && !now.isBefore(ProtoTimes.instant(status.getSince()).plus(BACK_OFF));
    if (state == TASK_STATE_PREPARED || (state == TASK_STATE_WAITING && rested)) {
      hasContainer = true;
      status.setAttempts(status.getAttempts() + 1);
      status.setContainerId(assignment.getId() + "/" + status.getAttempts());
      enter(TASK_STATE_STARTING, now);
    } else if (state == TASK_STATE_STARTING && command().startsWith("exit ")) {
      enter(TASK_STATE_RUNNING, now);
      boolean succeeds = command().equals("exit 0");
      if (!succeeds) crash(now);
      hasContainer = false;
      enter(succeeds ? TASK_STATE_COMPLETED : TASK_STATE_FAILED, now);
    } else if (state == TASK_STATE_STARTING && !tagged("hang")) {
      if (!status.hasFirstRunningTime()) status.setFirstRunningTime(ProtoTimes.timestamp(now));
      status.clearBlockedBy();
      enter(TASK_STATE_RUNNING, now);
      if (tagged("crash")) crash(now);
    }
  }

  /** Its program prints a line and fails, and is not restarted. */
  void giveUp(Instant now, String lastLine) {
    crash(now);
    status.getProblemReportsBuilder(0).getProblemBuilder().addLastLogs(lastLine);
    enter(TASK_STATE_FAILED, now);
  }

  /** Its program exits with 0. */
  void complete(Instant now) {
    hasContainer = false;
    enter(TASK_STATE_COMPLETED, now);
  }

  private void fail(Problem.Builder problem, Instant now) {
    problem
        .setCount(Math.max(1, status.getFailures()))
        .setFirstTime(ProtoTimes.timestamp(now))
        .setLastTime(ProtoTimes.timestamp(now));
    status
        .clearProblemReports()
        .addProblemReports(
            ProblemReport.newBuilder().setProblem(problem).setSeries(assignment.getId()))
        .setBlockedBy(problem.getCause());
    enter(TASK_STATE_WAITING, now);
  }

  private void enter(TaskState state, Instant now) {
    status
        .setState(state)
        .setSince(ProtoTimes.timestamp(now))
        .setSequence(status.getSequence() + 1);
  }

  private boolean tagged(String tag) {
    return template.getTask().getImage().endsWith(":" + tag);
  }

  private String command() {
    return String.join(" ", template.getTask().getCommand().getValuesList());
  }
}
