package dev.muster.gateway.agents;

import dev.muster.model.view.ClusterView;
import dev.muster.store.v1.Contact;
import java.util.Map;

/** Exposes the gateway's package-private {@link NodeFailureDetector} to the simulation. */
public final class OpenFailureDetector {
  private final NodeFailureDetector liveness;

  public OpenFailureDetector(AgentTimeouts timing, boolean succeeding) {
    liveness = new NodeFailureDetector(timing, succeeding);
  }

  public void heard(String nodeId) {
    liveness.recordMessage(nodeId);
  }

  public void pass() {
    liveness.tick();
  }

  public Map<String, Contact> verdicts(ClusterView view) {
    return liveness.contactChanges(view);
  }

  public void hostAnswered(String nodeId) {
    liveness.recordProbeAnswer(nodeId);
  }
}
