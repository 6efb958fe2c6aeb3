package dev.muster.model.assignment;

/**
 * An input of a node's assignments, other than its own tasks and the inputs that all nodes share.
 */
record AssignmentDependency(Kind kind, String name) {
  static final AssignmentDependency CONTACT = new AssignmentDependency(Kind.CONTACT, "");

  enum Kind {
    /** A service's record. */
    SPEC,
    /** A service's record, tasks, task reports and networks. */
    TASKS,
    /** Which version of a service's directory entry each node reports that it routes by. */
    ROUTES,
    NETWORK,
    /** Which nodes are down, and which have reported in their current session. */
    CONTACT
  }

  static AssignmentDependency spec(String service) {
    return new AssignmentDependency(Kind.SPEC, service);
  }

  static AssignmentDependency tasks(String service) {
    return new AssignmentDependency(Kind.TASKS, service);
  }

  static AssignmentDependency routes(String service) {
    return new AssignmentDependency(Kind.ROUTES, service);
  }

  static AssignmentDependency network(String name) {
    return new AssignmentDependency(Kind.NETWORK, name);
  }
}
