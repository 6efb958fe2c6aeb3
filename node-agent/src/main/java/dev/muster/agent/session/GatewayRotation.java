package dev.muster.agent.session;

import java.net.URI;
import java.util.List;
import java.util.stream.Stream;

/** The gateway addresses that a node knows, tried in turn. */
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

  /**
   * Replaces the known addresses. The first configured address is always kept, since it may be the
   * only route through a NAT, or this host's own gateway.
   */
  void updateAddresses(List<String> addresses) {
    if (addresses.isEmpty()) return;
    known =
        Stream.concat(addresses.stream().map(GatewayRotation::url), Stream.of(first))
            .distinct()
            .toList();
  }
}
