package dev.muster.rules;

import static dev.muster.api.v1.Protocol.PROTOCOL_UDP;

import dev.muster.api.v1.Port;

/** What Muster's networks take on every node. */
public final class OverlayConstants {
  public static final int PORT = 4789;

  /**
   * Where each gateway address answers names. Port 53 is led here, and so stays free for others.
   */
  public static final int NAME_PORT = 7353;

  /** The first id in VXLAN. Swarm numbers its networks from the bottom, on the same port. */
  public static final int FIRST_VNI = 1 << 20;

  public static final int END_OF_VNIS = 1 << 24;

  /** Where tasks ask for names, and where nodes test their tunnels to each other. */
  public static final int DNS_PORT = 53;

  /** A network's MTU unless it has its own, or a node's link is too narrow for it. */
  public static final int USUAL_MTU = 1450;

  /** Docker's name for a network's MTU, among its driver's options. */
  public static final String MTU_OPTION = "com.docker.network.driver.mtu";

  private static final int LEAST_MTU = 576;
  private static final int MOST_MTU = 65_000;

  private OverlayConstants() {}

  /** Whether publishing this port would take one of them. */
  public static boolean takes(Port port) {
    return port.getPublished() == NAME_PORT
        || (port.getPublished() == PORT && port.getProtocol() == PROTOCOL_UDP);
  }

  /** Throws an {@link IllegalArgumentException} unless a network can have this MTU. */
  public static int mtu(String text) {
    if (!text.matches("\\d{3,5}")
        || Integer.parseInt(text) < LEAST_MTU
        || Integer.parseInt(text) > MOST_MTU)
      throw new IllegalArgumentException(
          "'" + text + "' is not an MTU from " + LEAST_MTU + " to " + MOST_MTU);
    return Integer.parseInt(text);
  }
}
