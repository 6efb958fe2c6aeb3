package dev.muster.agent.network;

import static dev.muster.rules.OverlayConstants.DNS_PORT;
import static dev.muster.rules.OverlayConstants.DNS_SERVER_PORT;

import com.google.common.primitives.Ints;
import dev.muster.agent.network.plan.DesiredKernelNetwork;
import dev.muster.agent.network.plan.DesiredKernelNetwork.Bridge;
import dev.muster.rules.Subnet;
import java.io.IOException;
import java.net.DatagramPacket;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketTimeoutException;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.HexFormat;
import java.util.concurrent.ThreadLocalRandom;

/**
 * Tests whether a task's DNS query would get through the host's firewall to the DNS server.
 *
 * <p>A datagram from the host itself would arrive on loopback, which firewalls trust. So the probe
 * is wrapped in VXLAN and comes out on the network's bridge, as a task's query does. A socket
 * connected to the probe's source address receives it instead of the DNS server, and nothing is
 * sent back.
 */
final class DnsFirewallProbe {
  private static final Duration TIMEOUT = Duration.ofSeconds(1);
  private static final HexFormat MAC_FORMAT = HexFormat.ofDelimiter(":");
  private static final int SOURCE_PORT = 7;
  private static final int VXLAN_HAS_ID = 0x08000000;
  private static final short ETHERNET_IPV4 = 0x0800;
  private static final short IPV4_WITHOUT_OPTIONS = 0x4500;
  private static final short ONE_HOP_UDP = 0x0111;
  private static final int OUTER_BYTES = 8 + 14;
  private static final int IP_BYTES = 20;
  private static final int UDP_BYTES = 8;
  private static final int CHECKSUM_AT = 10;

  private DnsFirewallProbe() {}

  /** Blocks. Also false if the datagram never reached the bridge, since that proves nothing. */
  static boolean isBlocked(Bridge bridge, int vxlanPort) throws IOException {
    long gateway = Subnet.address(bridge.gateway()).orElseThrow();
    Subnet subnet = Subnet.ofRange(bridge.gateway() + "/" + bridge.prefix());
    // Use another source address, since the kernel drops packets that claim one of the host's.
    long source = subnet.first() + subnet.hostCount();
    while (source == gateway || bridge.virtualIps().containsKey(Subnet.text(source))) source--;
    if (!subnet.isHostAddress(source)) throw new IOException("no address is left to send from");
    String senderMac =
        "02:4d:" + MAC_FORMAT.formatHex(Ints.toByteArray(ThreadLocalRandom.current().nextInt()));
    try (var in = new DatagramSocket(null);
        var out = new DatagramSocket()) {
      in.setOption(StandardSocketOptions.SO_REUSEPORT, true);
      in.bind(new InetSocketAddress(bridge.gateway(), DNS_SERVER_PORT));
      in.connect(new InetSocketAddress(Subnet.text(source), SOURCE_PORT));
      in.setSoTimeout((int) TIMEOUT.toMillis());
      byte[] frame = frame(bridge, senderMac, source, gateway);
      out.send(
          new DatagramPacket(frame, frame.length, InetAddress.getLoopbackAddress(), vxlanPort));
      in.receive(new DatagramPacket(frame, frame.length));
      return false;
    } catch (SocketTimeoutException lost) {
      return NetworkToolRunner.run("bridge fdb show dev", bridge.tunnel()).contains(senderMac);
    }
  }

  /** Builds the probe: VXLAN, Ethernet, IPv4 and UDP headers, with no payload. */
  private static byte[] frame(Bridge bridge, String senderMac, long source, long gateway) {
    ByteBuffer frame = ByteBuffer.allocate(OUTER_BYTES + IP_BYTES + UDP_BYTES);
    frame.putInt(VXLAN_HAS_ID).putInt(bridge.vni() << Byte.SIZE);
    frame
        .put(MAC_FORMAT.parseHex(DesiredKernelNetwork.hardwareAddress(bridge.gateway())))
        .put(MAC_FORMAT.parseHex(senderMac))
        .putShort(ETHERNET_IPV4);
    frame.putShort(IPV4_WITHOUT_OPTIONS).putShort((short) (IP_BYTES + UDP_BYTES)).putInt(0);
    frame.putShort(ONE_HOP_UDP).putShort((short) 0).putInt((int) source).putInt((int) gateway);
    frame.putShort((short) SOURCE_PORT).putShort((short) DNS_PORT).putShort((short) UDP_BYTES);
    int sum = 0;
    for (int at = 0; at < IP_BYTES; at += Character.BYTES) sum += frame.getChar(OUTER_BYTES + at);
    return frame.putChar(OUTER_BYTES + CHECKSUM_AT, (char) ~(sum % Character.MAX_VALUE)).array();
  }
}
