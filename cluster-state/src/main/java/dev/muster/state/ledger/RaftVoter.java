package dev.muster.state.ledger;

import com.google.common.net.HostAndPort;
import dev.muster.store.v1.ManagerRecord;
import org.apache.ratis.protocol.RaftPeer;

/** A voting member of the ledger's Raft group, with the address at which the others reach it. */
public record RaftVoter(String member, String host, int port) {
  public static RaftVoter of(ManagerRecord manager) {
    return new RaftVoter(manager.getMember(), manager.getHost(), manager.getLedgerPort());
  }

  static RaftVoter of(RaftPeer peer) {
    return at(peer.getId().toString(), peer.getAddress());
  }

  static RaftVoter at(String member, String address) {
    HostAndPort parts = HostAndPort.fromString(address);
    return new RaftVoter(member, parts.getHost(), parts.getPortOrDefault(0));
  }

  String address() {
    return HostAndPort.fromParts(host, port).toString();
  }

  RaftPeer peer() {
    return RaftPeer.newBuilder().setId(member).setAddress(address()).build();
  }
}
