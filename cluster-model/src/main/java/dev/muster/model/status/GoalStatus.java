package dev.muster.model.status;

/**
 * The state of one goal at one moment.
 *
 * @param words what the service is doing or waiting for, or what went wrong
 */
record GoalStatus(Standing standing, String words) {
  enum Standing {
    DONE,
    /**
     * Waits for a dependency, and shares that service's outcome.
     */
    QUEUED,
    WORKING,
    /**
     * Waits for something external, such as an image.
     */
    BLOCKED,
    /**
     * Keeps crashing, which may end once the services that it needs are up.
     */
    CRASHING,
    /**
     * Looks failed, but a newer report may be on its way.
     */
    FAILING,
    FAILED,
    /**
     * Cannot be confirmed, because a node is silent.
     */
    UNKNOWN
  }

  static final GoalStatus DONE = new GoalStatus(Standing.DONE, "");

  static GoalStatus working(String words) {
    return new GoalStatus(Standing.WORKING, words);
  }

  static GoalStatus failed(String words) {
    return new GoalStatus(Standing.FAILED, words);
  }
}
