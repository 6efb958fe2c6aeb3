package dev.muster.agent.network.plan;

import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * One of the host's network devices, as the kernel describes it.
 *
 * @param master the bridge that the device is a port of, or empty
 * @param addresses its IPv4 addresses, as in "10.48.0.1/21"
 * @param peers for a tunnel, the nodes to which it floods frames with an unknown destination
 * @param learnt for a tunnel, the node behind each MAC address that it has heard from
 */
public record NetworkDevice(
    String name,
    String alias,
    String hardwareAddress,
    String master,
    int mtu,
    boolean up,
    List<String> addresses,
    Set<String> peers,
    Map<String, String> learnt) {
  public boolean hasAddress(String address) {
    return addresses.stream().anyMatch(own -> own.startsWith(address + "/"));
  }
}
