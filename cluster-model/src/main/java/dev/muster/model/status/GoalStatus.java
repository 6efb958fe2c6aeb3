package dev.muster.model.status;

/**
 * How one goal stands at one moment.
 *
 * @param words what it is doing or waiting for, or what went wrong
 */
record GoalStatus(Standing standing, String words) {
  enum Standing {
    DONE,
    /** It waits for another service, and shares that one's fate. */
    QUEUED,
    WORKING,
    /** It waits for something outside, such as an image. */
    BLOCKED,
    /** It keeps crashing, which may end when the services that it needs are up. */
    CRASHING,
    /** It has failed, unless this report is about to be overtaken. */
    FAILING,
    FAILED,
    /** A silent node cannot confirm it. */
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
