package dev.muster.rules;

import static dev.muster.api.v1.Protocol.PROTOCOL_UDP;
import static dev.muster.api.v1.PublishMode.PUBLISH_MODE_HOST;

import dev.muster.api.v1.Port;

/** Formats and compares published ports. The ports must have their defaults filled in. */
public final class PublishedPorts {
  private PublishedPorts() {}

  /** As in "8080/tcp", which is also the name of the port's lease record. */
  public static String name(Port port) {
    return port.getPublished() + "/" + protocol(port);
  }

  /** As in "8080/tcp" or "127.0.0.1:8080/tcp". */
  public static String address(Port port) {
    return host(port) + name(port);
  }

  /** As in "127.0.0.1:8080->80/tcp". */
  public static String describe(Port port) {
    String published = port.getPublished() == 0 ? "auto" : Integer.toString(port.getPublished());
    String range = port.getPublishedEnd() == 0 ? "" : "-" + port.getPublishedEnd();
    String mode = hostMode(port) ? " (host)" : "";
    return host(port) + published + range + "->" + port.getTarget() + "/" + protocol(port) + mode;
  }

  public static boolean hostMode(Port port) {
    return port.getMode() == PUBLISH_MODE_HOST;
  }

  /** The published side only, which is all that a lease or a listener needs. */
  public static Port withoutTarget(Port port) {
    return port.toBuilder().clearTarget().build();
  }

  /** Whether the ports conflict, so that one host could not bind both. */
  public static boolean overlap(Port one, Port other) {
    return one.getPublished() != 0
        && one.getPublished() == other.getPublished()
        && one.getProtocol() == other.getProtocol()
        && (one.getHostIp().isEmpty()
            || other.getHostIp().isEmpty()
            || one.getHostIp().equals(other.getHostIp()));
  }

  public static String protocol(Port port) {
    return port.getProtocol() == PROTOCOL_UDP ? "udp" : "tcp";
  }

  private static String host(Port port) {
    String ip = port.getHostIp();
    if (ip.isEmpty()) return "";
    return ip.contains(":") ? "[" + ip + "]:" : ip + ":";
  }
}
