package dev.muster.agent.session;

import dev.muster.protocol.v1.NodeRole;

/** This node's role as the gateway sent it, with the ledger generation that it belongs to. */
public record NodeRoleUpdate(NodeRole nodeRole, long generation) {
  /** Overridden so that the certificate authority's key is never printed. */
  @Override
  public String toString() {
    return nodeRole.getManager() ? "manager" : "worker";
  }
}
