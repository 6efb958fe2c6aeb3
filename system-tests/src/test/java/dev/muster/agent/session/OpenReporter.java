package dev.muster.agent.session;

import dev.muster.protocol.v1.Report;
import dev.muster.store.v1.NodeStatus;
import dev.muster.store.v1.TaskStatus;
import java.util.List;
import java.util.Optional;

/** Exposes the agent's package-private {@link SentStatusTracker} to the simulation. */
public final class OpenReporter {
  private final SentStatusTracker reporter = new SentStatusTracker();

  public List<Report> news(List<TaskStatus> tasks, Optional<NodeStatus> node) {
    return reporter.takeReports(tasks, node);
  }
}
