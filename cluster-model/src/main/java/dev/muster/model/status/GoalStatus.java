package dev.muster.model.status;

/**
 * The state of one goal at one moment.
 *
 * @param message what the service is doing or waiting for, or what went wrong
 */
record GoalStatus(State state, String message) {
  enum State {
    DONE,
    /** Waits for a dependency, and shares that service's outcome. */
    QUEUED,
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

  static final GoalStatus DONE = new GoalStatus(State.DONE, "");

  static GoalStatus working(String message) {
    return new GoalStatus(State.WORKING, message);
  }

  static GoalStatus failed(String message) {
    return new GoalStatus(State.FAILED, message);
  }
}
