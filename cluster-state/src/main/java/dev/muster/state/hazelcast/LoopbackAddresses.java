package dev.muster.state.hazelcast;

import com.google.common.hash.Hashing;
import java.nio.charset.StandardCharsets;

/**
 * The loopback addresses on which one cluster's Hazelcast is reached. Every manager has one that is
 * the same on all hosts, where it leads into the tunnel to that manager.
 */
public record LoopbackAddresses(String cluster) {
  /** Of the tunnels' entrances. */
  static final int MEMBER_PORT = 7384;

  private static final int OWN = 250;

  // Other systems answer on one loopback address only, and so cannot have several managers.
  private static final boolean WHOLE_RANGE = System.getProperty("os.name").equals("Linux");

  /** For this process's listeners on ports of the system's choice. */
  public String own() {
    return WHOLE_RANGE ? ofSeat(OWN) : "127.0.0.1";
  }

  String ofSeat(int seat) {
    int hash = Hashing.farmHashFingerprint64().hashString(cluster, StandardCharsets.UTF_8).asInt();
    return "127.%d.%d.%d".formatted(128 + Math.floorMod(hash >> 8, 127), hash & 0xff, seat);
  }

  String range() {
    return ofSeat(0) + "/24";
  }
}
