package dev.muster.cli.server;

import static java.util.Comparator.comparing;

import dev.muster.rules.IpAddresses;
import dev.muster.rules.ObjectNames;
import java.io.IOException;
import java.net.DatagramSocket;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.URI;
import java.net.URISyntaxException;
import java.net.UnknownHostException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

/** Finds this host's name and IP addresses. */
final class HostAddresses {
  static final String LOOPBACK = "127.0.0.1";

  private static final Pattern CONTAINER_INTERFACE =
      Pattern.compile("docker.*|veth.*|br-\\p{XDigit}{12}|mu[bx]\\p{XDigit}{6}|mubw.*");

  private HostAddresses() {}

  /** Returns the address at which a local process reaches a server bound to {@code listen}. */
  static String localAddressFor(String listen) {
    return IpAddresses.parse(listen).filter(InetAddress::isAnyLocalAddress).isPresent()
        ? LOOPBACK
        : listen;
  }

  static boolean isLoopback(String host) {
    return IpAddresses.parse(resolve(host)).filter(InetAddress::isLoopbackAddress).isPresent();
  }

  /** Returns the addresses that other hosts may reach this host at, the default route's first. */
  static List<String> externalAddresses() {
    try {
      String defaultRouteInterface = defaultInterface();
      return NetworkInterface.networkInterfaces()
          .filter(link -> !CONTAINER_INTERFACE.matcher(link.getName()).matches())
          .sorted(
              comparing((NetworkInterface link) -> !link.getName().equals(defaultRouteInterface))
                  .thenComparing(NetworkInterface::getIndex))
          .flatMap(NetworkInterface::inetAddresses)
          .filter(Inet4Address.class::isInstance)
          .filter(address -> !address.isLoopbackAddress() && !address.isLinkLocalAddress())
          .map(InetAddress::getHostAddress)
          .toList();
    } catch (IOException none) {
      return List.of();
    }
  }

  /** Returns the source address that this host would use to reach the URL. No packet is sent. */
  static Optional<String> sourceAddressFor(URI other) {
    try (var socket = new DatagramSocket()) {
      socket.connect(new InetSocketAddress(other.getHost(), other.getPort()));
      return Optional.of(socket.getLocalAddress())
          .filter(address -> !address.isLoopbackAddress() && !address.isAnyLocalAddress())
          .map(InetAddress::getHostAddress);
    } catch (IOException noRoute) {
      return Optional.empty();
    }
  }

  /** Resolves a host name to an IP address, or returns the name if it does not resolve. */
  static String resolve(String host) {
    try {
      return InetAddress.getAllByName(host)[0].getHostAddress();
    } catch (UnknownHostException unknown) {
      return host;
    }
  }

  private static String defaultInterface() throws IOException {
    Path routes = Path.of("/proc/net/route");
    if (!Files.exists(routes)) return "";
    return Files.readAllLines(routes).stream()
        .filter(line -> line.matches("\\S+\t00000000\t.*"))
        .findFirst()
        .map(line -> line.substring(0, line.indexOf('\t')))
        .orElse("");
  }

  static URI url(String host, int port) {
    try {
      return new URI("https", null, host, port, null, null, null);
    } catch (URISyntaxException e) {
      throw new IllegalArgumentException(e.getMessage(), e);
    }
  }

  /** Returns the host's name, if it is a valid node name. */
  static Optional<String> hostName() {
    try {
      // InetAddress.getLocalHost queries DNS, which can take seconds or fail.
      Path kernel = Path.of("/proc/sys/kernel/hostname");
      String name =
          Files.exists(kernel)
              ? Files.readString(kernel).strip()
              : InetAddress.getLocalHost().getHostName();
      return Optional.of(name).filter(ObjectNames::isValid);
    } catch (IOException unknown) {
      return Optional.empty();
    }
  }
}
