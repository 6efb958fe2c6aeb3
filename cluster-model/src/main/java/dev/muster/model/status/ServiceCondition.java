package dev.muster.model.status;

/**
 * Whether a change to a service has taken effect, and if not, why.
 *
 * @param message what the service is doing or waiting for, or what went wrong
 */
public record ServiceCondition(State state, Reason reason, String message) {
  /** What a condition means for a wait. Of several blocked tasks, the latest state here wins. */
  public enum State {
    DONE,
    /** Waits for a dependency, and shares that service's outcome. */
    QUEUED,
    /** Its canaries run, and the other replicas wait for their promotion. */
    CANARY,
    WORKING,
    /** Waits for something external, such as an image. */
    BLOCKED,
    /** Keeps crashing, which may end once the services that it needs are up. */
    CRASHING,
    /** Looks failed, but a newer report may be on its way. */
    FAILING,
    FAILED,
    /** Cannot be confirmed, because a node is silent. */
    UNKNOWN
  }

  /** Why a service is in its state. */
  public enum Reason {
    CONVERGED(State.DONE),
    AWAITING_DEPENDENCY(State.QUEUED),
    AWAITING_OTHER_TASKS(State.QUEUED),
    AWAITING_PROMOTION(State.CANARY),
    AWAITING_PROMOTE_TIME(State.CANARY),
    SCHEDULING(State.WORKING),
    PULLING(State.WORKING),
    STARTING(State.WORKING),
    RETRYING(State.WORKING),
    AWAITING_AGENT(State.WORKING),
    RUNNING_JOB(State.WORKING),
    AWAITING_JOB(State.WORKING),
    AWAITING_TRANSFER(State.WORKING),
    RUNNING_HOOK(State.WORKING),
    MOVING(State.WORKING),
    STOPPING(State.WORKING),
    UPDATING_NETWORK(State.WORKING),
    MONITORING(State.WORKING),
    ROLLING_BACK(State.WORKING),
    REMOVING(State.WORKING),
    AWAITING_IMAGE(State.BLOCKED),
    AWAITING_NODE(State.BLOCKED),
    CRASH_LOOP(State.CRASHING),
    PULL_FAILED(State.FAILING),
    UNSCHEDULABLE(State.FAILING),
    PORT_UNAVAILABLE(State.FAILING),
    TASK_FAILED(State.FAILING),
    ROLLBACK_FAILED(State.FAILING),
    ROLLOUT_PAUSED(State.FAILED),
    ROLLED_BACK(State.FAILED),
    CANCELLED(State.FAILED),
    MOVE_FAILED(State.FAILED),
    SUPERSEDED(State.FAILED),
    NODE_SILENT(State.UNKNOWN);

    private final State state;

    Reason(State state) {
      this.state = state;
    }

    ServiceCondition with(String message) {
      return new ServiceCondition(state, this, message);
    }
  }

  /** The same condition, once no newer report is expected to change it. */
  ServiceCondition asFailed() {
    return new ServiceCondition(State.FAILED, reason, message);
  }
}
