package dev.muster.model.assignment;

/** Something that a node's orders rest on, beside its own tasks and what concerns all nodes. */
record AssignmentDependency(Aspect aspect, String name) {
  static final AssignmentDependency CONTACT = new AssignmentDependency(Aspect.CONTACT, "");

  enum Aspect {
    /** A service's record. */
    SPEC,
    /** All of a service: its record, its tasks, the reports on them and its networks. */
    TASKS,
    /** Which of a service's entries each node says that its traffic follows. */
    ROUTES,
    NETWORK,
    /** Which nodes are down, and which have reported on their present stream. */
    CONTACT
  }

  static AssignmentDependency spec(String service) {
    return new AssignmentDependency(Aspect.SPEC, service);
  }

  static AssignmentDependency tasks(String service) {
    return new AssignmentDependency(Aspect.TASKS, service);
  }

  static AssignmentDependency routes(String service) {
    return new AssignmentDependency(Aspect.ROUTES, service);
  }

  static AssignmentDependency network(String name) {
    return new AssignmentDependency(Aspect.NETWORK, name);
  }
}
