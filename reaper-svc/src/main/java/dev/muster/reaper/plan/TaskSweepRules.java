package dev.muster.reaper.plan;

import dev.muster.api.v1.DesiredState;
import dev.muster.api.v1.TaskState;

/**
 * The reaper's state table: what to do with a task, given its desired state, its observed state, and the state of its service and node. No switch has a default, so a new state does not compile until its cells are decided.
 */
final class TaskSweepRules {
  enum Owner {
    THERE,
    REMOVED
  }

  enum Host {
    NONE,
    UP,
    DOWN,
    REMOVED
  }

  enum Verdict {
    /**
     * Do nothing: the task is as it should be, or nothing more can be done.
     */
    KEEP,
    /**
     * Tell the task to stop.
     */
    STOP,
    /**
     * The task is in a transitional state: kill it if it stays there too long.
     */
    DEADLINE,
    /**
     * Record the task's outcome, and keep it as history.
     */
    SETTLE,
    /**
     * The task's node will never report again: record the task as lost.
     */
    WRITE_OFF,
    /**
     * Delete the task's record.
     */
    COLLECT
  }

  private TaskSweepRules() {}

  static Verdict verdict(DesiredState desired, TaskState state, Owner service, Host node) {
    return switch (state) {
      // Only a task that has been written off is recorded as lost.
      case TASK_STATE_STOPPED, TASK_STATE_COMPLETED, TASK_STATE_FAILED, TASK_STATE_LOST ->
          whenOver(service, Verdict.SETTLE);
      // An unrecognized state from a newer agent is treated like no report.
      case TASK_STATE_PENDING,
          TASK_STATE_ASSIGNED,
          TASK_STATE_STARTING,
          TASK_STATE_STOPPING,
          TASK_STATE_UNSPECIFIED,
          UNRECOGNIZED ->
          whenLive(desired, service, node, Verdict.DEADLINE, Verdict.DEADLINE);
      case TASK_STATE_PREPARED -> whenLive(desired, service, node, Verdict.KEEP, Verdict.DEADLINE);
      // No deadline: the agent detects stalled pulls, and a back-off ends by itself.
      case TASK_STATE_PULLING, TASK_STATE_WAITING, TASK_STATE_RUNNING ->
          whenLive(desired, service, node, Verdict.KEEP, Verdict.KEEP);
    };
  }

  private static Verdict whenOver(Owner service, Verdict asHistory) {
    return switch (service) {
      case THERE -> asHistory;
      case REMOVED -> Verdict.COLLECT;
    };
  }

  private static Verdict whenLive(
      DesiredState desired, Owner service, Host node, Verdict toPrepare, Verdict toRun) {
    return switch (desired) {
      case DESIRED_STATE_PREPARE -> whenWanted(service, node, toPrepare);
      case DESIRED_STATE_RUN -> whenWanted(service, node, toRun);
      case DESIRED_STATE_STOP -> whenUnwanted(service, node, Verdict.DEADLINE);
      case DESIRED_STATE_KILL, DESIRED_STATE_UNSPECIFIED, UNRECOGNIZED ->
          whenUnwanted(service, node, Verdict.KEEP);
    };
  }

  private static Verdict whenWanted(Owner service, Host node, Verdict whenAllIsThere) {
    return switch (service) {
      case THERE ->
          switch (node) {
            case UP -> whenAllIsThere;
            case NONE, DOWN -> Verdict.KEEP;
            case REMOVED -> Verdict.WRITE_OFF;
          };
      case REMOVED ->
          switch (node) {
            case UP, DOWN -> Verdict.STOP;
            case NONE, REMOVED -> Verdict.COLLECT;
          };
    };
  }

  private static Verdict whenUnwanted(Owner service, Host node, Verdict whenNodeIsUp) {
    return switch (node) {
      case NONE -> Verdict.COLLECT;
      case UP -> whenNodeIsUp;
      // The container may be running, and only the record will stop it when the node returns.
      case DOWN -> Verdict.KEEP;
      case REMOVED -> whenOver(service, Verdict.WRITE_OFF);
    };
  }
}
