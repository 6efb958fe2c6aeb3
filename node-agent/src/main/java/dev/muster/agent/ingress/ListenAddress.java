package dev.muster.agent.ingress;

import dev.muster.api.v1.Port;
import dev.muster.api.v1.Protocol;
import io.netty.util.NetUtil;
import java.net.InetAddress;
import java.net.InetSocketAddress;

/**
 * The address, port and protocol that one listening socket is bound to.
 *
 * @param hostIp empty for all of the host's addresses
 */
record ListenAddress(String hostIp, int port, boolean udp) {
  static ListenAddress of(Port port) {
    return new ListenAddress(
        port.getHostIp(), port.getPublished(), port.getProtocol() == Protocol.PROTOCOL_UDP);
  }

  /**
   * Parses an IP address. Never looks up a host name, which would block.
   *
   * @throws IllegalArgumentException if the text is not an IP address
   */
  static InetAddress parseIp(String text) {
    InetAddress ip = NetUtil.createInetAddressFromIpAddressString(text);
    if (ip == null) throw new IllegalArgumentException("'" + text + "' is not an IP address");
    return ip;
  }

  InetSocketAddress socketAddress() {
    return hostIp.isEmpty()
        ? new InetSocketAddress(port)
        : new InetSocketAddress(parseIp(hostIp), port);
  }

  /** Whether both have the same port and protocol, so that binding one may block the other. */
  boolean sharesPortWith(ListenAddress other) {
    return port == other.port && udp == other.udp;
  }
}
