package dev.muster.agent.session;

import dev.muster.protocol.v1.NodeRole;

/** What the cluster says of this node's role, in one generation of its ledger. */
public record NodeRoleUpdate(NodeRole office, long generation) {
  /** Without the authority's key. */
  @Override
  public String toString() {
    return office.getManager() ? "manager" : "worker";
  }
}
