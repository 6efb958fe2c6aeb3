package dev.muster.agent.session;

import java.net.URI;
import java.util.List;
import java.util.stream.Stream;

/** The gateways that a node knows, and the one whose turn it is. */
final class GatewayRotation {
  private final URI first;
  private List<URI> known;
  private URI current;

  GatewayRotation(List<URI> configured) {
    known = configured;
    first = configured.get(0);
    current = first;
  }

  static URI url(String address) {
    return URI.create("https://" + address);
  }

  URI current() {
    return current;
  }

  void next() {
    current = known.get((known.indexOf(current) + 1) % known.size());
  }

  void choose(URI gateway) {
    current = gateway;
  }

  /** The first that it was given stays: it may be the way through a NAT, or this host's own. */
  void learn(List<String> addresses) {
    if (addresses.isEmpty()) return;
    known =
        Stream.concat(addresses.stream().map(GatewayRotation::url), Stream.of(first))
            .distinct()
            .toList();
  }
}
