package dev.muster.reaper.plan;

import dev.muster.api.v1.DesiredState;
import dev.muster.api.v1.TaskState;

/**
 * The reaper's state table: what to do with a task, given its desired state, its observed state,
 * and the state of its service and node. No switch has a default, so a new state does not compile
 * until its cells are decided.
 */
final class TaskSweepRules {
  enum ServiceState {
    PRESENT,
    REMOVED
  }

  enum NodeState {
    NONE,
    UP,
    DOWN,
    REMOVED
  }

  enum Decision {
    /** Do nothing: the task is as it should be, or nothing more can be done. */
    KEEP,
    /** Tell the task to stop. */
    STOP,
    /** The task is in a transitional state: kill it if it stays there too long. */
    DEADLINE,
    /** Record the task's outcome, and keep it as history. */
    SETTLE,
    /** The task's node will never report again: record the task as lost. */
    WRITE_OFF,
    /** Delete the task's record. */
    COLLECT
  }

  private TaskSweepRules() {}

  static Decision decide(
      DesiredState desired, TaskState state, ServiceState service, NodeState node) {
    return switch (state) {
      // Only a task that has been written off is recorded as lost.
      case TASK_STATE_STOPPED, TASK_STATE_COMPLETED, TASK_STATE_FAILED, TASK_STATE_LOST ->
          whenFinished(service, Decision.SETTLE);
      // An unrecognized state from a newer agent is treated like no report.
      case TASK_STATE_PENDING,
          TASK_STATE_ASSIGNED,
          TASK_STATE_STARTING,
          TASK_STATE_STOPPING,
          TASK_STATE_UNSPECIFIED,
          UNRECOGNIZED ->
          whenLive(desired, service, node, Decision.DEADLINE, Decision.DEADLINE);
      case TASK_STATE_PREPARED ->
          whenLive(desired, service, node, Decision.KEEP, Decision.DEADLINE);
      // No deadline: the agent detects stalled pulls, and a back-off ends by itself.
      case TASK_STATE_PULLING, TASK_STATE_WAITING, TASK_STATE_RUNNING ->
          whenLive(desired, service, node, Decision.KEEP, Decision.KEEP);
    };
  }

  private static Decision whenFinished(ServiceState service, Decision asHistory) {
    return switch (service) {
      case PRESENT -> asHistory;
      case REMOVED -> Decision.COLLECT;
    };
  }

  private static Decision whenLive(
      DesiredState desired,
      ServiceState service,
      NodeState node,
      Decision toPrepare,
      Decision toRun) {
    return switch (desired) {
      case DESIRED_STATE_PREPARE -> whenWanted(service, node, toPrepare);
      case DESIRED_STATE_RUN -> whenWanted(service, node, toRun);
      case DESIRED_STATE_STOP -> whenUnwanted(service, node, Decision.DEADLINE);
      case DESIRED_STATE_KILL, DESIRED_STATE_UNSPECIFIED, UNRECOGNIZED ->
          whenUnwanted(service, node, Decision.KEEP);
    };
  }

  private static Decision whenWanted(ServiceState service, NodeState node, Decision whenNodeIsUp) {
    return switch (service) {
      case PRESENT ->
          switch (node) {
            case UP -> whenNodeIsUp;
            case NONE, DOWN -> Decision.KEEP;
            case REMOVED -> Decision.WRITE_OFF;
          };
      case REMOVED ->
          switch (node) {
            case UP, DOWN -> Decision.STOP;
            case NONE, REMOVED -> Decision.COLLECT;
          };
    };
  }

  private static Decision whenUnwanted(
      ServiceState service, NodeState node, Decision whenNodeIsUp) {
    return switch (node) {
      case NONE -> Decision.COLLECT;
      case UP -> whenNodeIsUp;
      // The container may be running, and only the record will stop it when the node returns.
      case DOWN -> Decision.KEEP;
      case REMOVED -> whenFinished(service, Decision.WRITE_OFF);
    };
  }
}
