package dev.muster.reaper.plan;

import dev.muster.api.v1.DesiredState;
import dev.muster.api.v1.TaskState;

/**
 * What becomes of a task, for every combination of what is wanted of it, what is seen of it, and
 * what is left of its service and its node. No switch has a default, so a new state does not
 * compile until its cells are decided.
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
    /** It is where it should be, or nothing more can be done. */
    KEEP,
    /** Tell it to stop. */
    STOP,
    /** It is passing through: kill it if it overstays. */
    DEADLINE,
    /** Record how it ended, and keep it as history. */
    SETTLE,
    /** Its node will never report again: record it as lost. */
    WRITE_OFF,
    /** Delete it. */
    COLLECT
  }

  private TaskSweepRules() {}

  static Verdict verdict(DesiredState desired, TaskState state, Owner service, Host node) {
    return switch (state) {
      // Only a task that has been written off is recorded as lost.
      case TASK_STATE_STOPPED, TASK_STATE_COMPLETED, TASK_STATE_FAILED, TASK_STATE_LOST ->
          whenOver(service, Verdict.SETTLE);
      // A state from a newer agent is as good as no report.
      case TASK_STATE_PENDING,
          TASK_STATE_ASSIGNED,
          TASK_STATE_STARTING,
          TASK_STATE_STOPPING,
          TASK_STATE_UNSPECIFIED,
          UNRECOGNIZED ->
          whenLive(desired, service, node, Verdict.DEADLINE, Verdict.DEADLINE);
      case TASK_STATE_PREPARED -> whenLive(desired, service, node, Verdict.KEEP, Verdict.DEADLINE);
      // The agent watches a pull for stalls, and a back-off has an end.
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
      // Its container may be running, and the record is what stops it when the node returns.
      case DOWN -> Verdict.KEEP;
      case REMOVED -> whenOver(service, Verdict.WRITE_OFF);
    };
  }
}
