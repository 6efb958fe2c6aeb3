package dev.muster.agent.ingress;

import dev.muster.api.v1.Port;
import java.util.List;

/**
 * Where one task takes traffic.
 *
 * @param service its service's name, as in a listener
 * @param address an IP address that this host can reach it by
 * @param routes the published ports that lead to it, each with the target port at that address
 * @param proxyProtocol the version of the PROXY protocol that it expects over TCP; zero for none
 */
public record TaskBackend(String service, String address, List<Port> routes, int proxyProtocol) {
  public TaskBackend {
    routes = List.copyOf(routes);
  }
}
