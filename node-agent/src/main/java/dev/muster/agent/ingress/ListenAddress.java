package dev.muster.agent.ingress;

import static java.net.StandardProtocolFamily.INET;

import dev.muster.api.v1.Port;
import dev.muster.api.v1.Protocol;
import io.netty.util.NetUtil;
import java.io.IOException;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.channels.DatagramChannel;
import java.nio.channels.ServerSocketChannel;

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

  DatagramChannel openUdp() throws IOException {
    return isIpv4Only() ? DatagramChannel.open(INET) : DatagramChannel.open();
  }

  ServerSocketChannel openTcp() throws IOException {
    return isIpv4Only() ? ServerSocketChannel.open(INET) : ServerSocketChannel.open();
  }

  /** A dual-stack socket would take 0.0.0.0 to mean IPv6 too. */
  private boolean isIpv4Only() {
    return !hostIp.isEmpty() && parseIp(hostIp) instanceof Inet4Address;
  }

  /** Whether both have the same port and protocol, so that binding one may block the other. */
  boolean sharesPortWith(ListenAddress other) {
    return port == other.port && udp == other.udp;
  }
}
