package dev.muster.rules;

import static dev.muster.api.v1.Encryption.ENCRYPTION_ON;
import static dev.muster.api.v1.Encryption.ENCRYPTION_SWITCHING;
import static dev.muster.api.v1.Protocol.PROTOCOL_UDP;

import dev.muster.api.v1.NetworkSettings;
import dev.muster.api.v1.Port;

/** The ports, VXLAN ids and MTUs that Muster's overlay networks use on every node. */
public final class OverlayConstants {
  /** A new cluster's settings. Its ports are not Swarm's, so that both can run on one host. */
  public static final NetworkSettings DEFAULT_SETTINGS =
      NetworkSettings.newBuilder()
          .setEncryption(ENCRYPTION_ON)
          .setWireguardPort(7388)
          .setVxlanPort(7389)
          .build();

  /** The settings of a cluster of format 1, which has stored none. */
  public static final NetworkSettings UPGRADED_SETTINGS =
      DEFAULT_SETTINGS.toBuilder().setEncryption(ENCRYPTION_SWITCHING).setVxlanPort(4789).build();

  public static final int WIREGUARD_KEY_BYTES = 32;

  /** The driver option with which Docker asks for encryption. Any value but "false" does. */
  public static final String ENCRYPTED_OPTION = "encrypted";

  /**
   * The port of each node's DNS server. Queries to a gateway address are redirected here, so the
   * standard DNS port stays free for other programs.
   */
  public static final int DNS_SERVER_PORT = 7353;

  /**
   * The first VXLAN id. It is high because Swarm, which may use the same port, starts with low ids.
   */
  public static final int FIRST_VNI = 1 << 20;

  public static final int END_OF_VNIS = 1 << 24;

  /** The port to which tasks send DNS queries. Nodes also use it to probe each other's tunnels. */
  public static final int DNS_PORT = 53;

  /** A network's MTU unless the network sets its own, or a node's link has too small an MTU. */
  public static final int DEFAULT_MTU = 1450;

  /** The driver option with which Docker sets a network's MTU. */
  public static final String MTU_OPTION = "com.docker.network.driver.mtu";

  private static final int MIN_MTU = 576;
  private static final int MAX_MTU = 65_000;

  private OverlayConstants() {}

  /** Whether publishing this port would clash with the tunnels' ports or the DNS server's. */
  public static boolean reservesPort(NetworkSettings settings, Port port) {
    return port.getPublished() == DNS_SERVER_PORT
        || (port.getProtocol() == PROTOCOL_UDP
            && (port.getPublished() == settings.getVxlanPort()
                || port.getPublished() == settings.getWireguardPort()));
  }

  /** Parses an MTU. Throws an {@link IllegalArgumentException} unless a network can have it. */
  public static int parseMtu(String text) {
    if (!text.matches("\\d{3,5}")
        || Integer.parseInt(text) < MIN_MTU
        || Integer.parseInt(text) > MAX_MTU)
      throw new IllegalArgumentException(
          "'" + text + "' is not an MTU from " + MIN_MTU + " to " + MAX_MTU);
    return Integer.parseInt(text);
  }
}
