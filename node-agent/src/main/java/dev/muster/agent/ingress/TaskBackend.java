package dev.muster.agent.ingress;

import dev.muster.api.v1.Port;
import java.util.List;

/**
 * Where the proxy sends one task's traffic.
 *
 * @param service the name of the task's service, as in a listener
 * @param address an IP address at which this host can reach the task
 * @param routes the task's published ports, each with its target port at that address
 * @param proxyProtocol the PROXY protocol version that the task expects over TCP; zero for none
 */
public record TaskBackend(String service, String address, List<Port> routes, int proxyProtocol) {
  public TaskBackend {
    routes = List.copyOf(routes);
  }
}
