package dev.muster.agent.ingress;

import static java.net.StandardSocketOptions.SO_REUSEADDR;

import dev.muster.api.v1.Port;
import java.io.IOException;
import java.nio.channels.NetworkChannel;

/** Finds out whether a program on this host has bound a port, by binding it for a moment. */
public final class PortProbe {
  private PortProbe() {}

  /** False if the bind fails for another reason, since the engine may have more rights. */
  public static boolean isInUse(Port port) {
    ListenAddress address = ListenAddress.of(port);
    try (NetworkChannel socket = address.udp() ? address.openUdp() : address.openTcp()) {
      if (!address.udp()) socket.setOption(SO_REUSEADDR, true);
      socket.bind(address.socketAddress());
      return false;
    } catch (IOException | UnsupportedOperationException e) {
      return isInUse(e);
    }
  }

  static boolean isInUse(Exception bindFailure) {
    return String.valueOf(bindFailure.getMessage()).contains("in use");
  }
}
