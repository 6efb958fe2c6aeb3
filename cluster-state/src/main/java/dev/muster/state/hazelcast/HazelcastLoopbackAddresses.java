package dev.muster.state.hazelcast;

import com.google.common.hash.Hashing;
import java.nio.charset.StandardCharsets;

/**
 * The loopback addresses of one cluster's Hazelcast members. Each manager's address is the same on
 * every host, and on the other managers' hosts it leads into the TLS tunnel to that manager.
 */
record HazelcastLoopbackAddresses(String cluster) {
  /** The port of every member's public address, on which the tunnels listen locally. */
  static final int MEMBER_PORT = 7384;

  private static final int LOCAL_MEMBER_NUMBER = 250;

  // Other systems answer on only one loopback address, so they cannot run with several managers.
  private static final boolean HAS_LOOPBACK_RANGE = System.getProperty("os.name").equals("Linux");

  /** The address for this process's own listeners, whose ports the system chooses. */
  String local() {
    return HAS_LOOPBACK_RANGE ? ofMember(LOCAL_MEMBER_NUMBER) : "127.0.0.1";
  }

  String ofMember(int memberNumber) {
    int hash = Hashing.farmHashFingerprint64().hashString(cluster, StandardCharsets.UTF_8).asInt();
    return "127.%d.%d.%d".formatted(128 + Math.floorMod(hash >> 8, 127), hash & 0xff, memberNumber);
  }

  String range() {
    return ofMember(0) + "/24";
  }
}
