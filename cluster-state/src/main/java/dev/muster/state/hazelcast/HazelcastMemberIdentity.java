package dev.muster.state.hazelcast;

import dev.muster.trust.CertificateIdentity;

/**
 * How a manager's Hazelcast member is set up under one leader. When this changes, the member is
 * restarted.
 *
 * @param memberNumber the manager's number, which determines its loopback address
 * @param leader the node id of the manager that holds the data
 */
record HazelcastMemberIdentity(
    HazelcastLoopbackAddresses addresses,
    String node,
    int memberNumber,
    String leader,
    int leaderNumber) {
  /** For a cluster's only manager, whose record may not be in the ledger yet. */
  static HazelcastMemberIdentity ofSoleManager(CertificateIdentity manager) {
    return new HazelcastMemberIdentity(
        new HazelcastLoopbackAddresses(manager.cluster()), manager.name(), 1, manager.name(), 1);
  }

  boolean holdsData() {
    return node.equals(leader);
  }
}
