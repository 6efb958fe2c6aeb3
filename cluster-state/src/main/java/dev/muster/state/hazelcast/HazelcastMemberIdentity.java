package dev.muster.state.hazelcast;

import dev.muster.trust.CertificateIdentity;

/**
 * One manager's place in the Hazelcast cluster of one leader.
 *
 * @param leader the node id of the manager that holds the data
 */
record HazelcastMemberIdentity(
    LoopbackAddresses addresses, String node, int seat, String leader, int leaderSeat) {
  /** The only manager of a cluster, which may not have its record yet. */
  static HazelcastMemberIdentity alone(CertificateIdentity manager) {
    return new HazelcastMemberIdentity(
        new LoopbackAddresses(manager.cluster()), manager.name(), 1, manager.name(), 1);
  }

  boolean hosts() {
    return node.equals(leader);
  }
}
