package dev.muster.agent.session;

import dev.muster.protocol.v1.Report;
import dev.muster.store.v1.NodeStatus;
import dev.muster.store.v1.TaskStatus;
import java.util.List;
import java.util.Optional;

/** Lets the simulation ask the agent's own code what one stream has yet to be told. */
public final class OpenReporter {
  private final StatusReporter reporter = new StatusReporter();

  public List<Report> news(List<TaskStatus> tasks, Optional<NodeStatus> node) {
    return reporter.news(tasks, node);
  }
}
