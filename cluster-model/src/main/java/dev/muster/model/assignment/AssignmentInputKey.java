package dev.muster.model.assignment;

/** An input of a node's assignments, other than its own tasks and what all nodes share. */
record AssignmentInputKey(Kind kind, String name) {
  static final AssignmentInputKey ANY_CONTACT = Kind.CONTACT.of("");

  enum Kind {
    /** A service's record. */
    SPEC,
    /** A service's record, tasks, task reports and networks. */
    TASKS,
    /** Which version of a service's directory entry each node reports that it routes by. */
    ROUTES,
    NETWORK,
    /** Which nodes are down, and which have reported in their current session. */
    CONTACT;

    AssignmentInputKey of(String name) {
      return new AssignmentInputKey(this, name);
    }
  }
}
