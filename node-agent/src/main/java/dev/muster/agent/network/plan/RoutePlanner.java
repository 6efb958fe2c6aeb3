package dev.muster.agent.network.plan;

import static dev.muster.protocol.v1.Serving.SERVING_LAST_RESORT;
import static dev.muster.protocol.v1.Serving.SERVING_NO;
import static dev.muster.protocol.v1.Serving.SERVING_UNSPECIFIED;
import static dev.muster.protocol.v1.Serving.SERVING_YES;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

import dev.muster.agent.ingress.TaskBackend;
import dev.muster.api.v1.Port;
import dev.muster.protocol.v1.Assignments;
import dev.muster.protocol.v1.DirectoryEntry;
import dev.muster.protocol.v1.Endpoint;
import dev.muster.protocol.v1.Lease;
import dev.muster.protocol.v1.NetworkAssignment;
import dev.muster.protocol.v1.NetworkPresence;
import dev.muster.protocol.v1.Serving;
import dev.muster.rules.PublishedPorts;
import dev.muster.rules.Subnet;
import dev.muster.store.v1.ListenerStatus;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;

/**
 * Decides where one node sends traffic: the proxy's backends, the kernel's layout and the DNS table. It follows the directory, except for the node's own tasks, whose state the node knows sooner and without a manager.
 */
public final class RoutePlanner {
  /**
   * The state of one of the node's own tasks.
   *
   * @param address an address at which the host can reach the task
   * @param checking whether its container runs but has yet to pass its health check
   */
  public record Own(Serving serving, String address, boolean checking) {
    public Own(Serving serving, String address) {
      this(serving, address, false);
    }
  }

  private final String nodeId;
  private final Assignments orders;
  private final Map<String, Own> own;
  private final Map<String, NetworkAssignment> joined = new TreeMap<>();

  public RoutePlanner(String nodeId, Assignments orders, Map<String, Own> own, boolean meshes) {
    this.nodeId = nodeId;
    this.orders = orders;
    this.own = own;
    orders.getNetworksList().stream()
        .filter(network -> meshes && !network.getGateway().isEmpty())
        .forEach(network -> joined.put(network.getSpec().getName(), network));
  }

  /**
   * A gateway that has just started may not know which tasks serve. This fills in those states from the earlier assignments.
   */
  public static Assignments informed(Assignments given, Assignments earlier) {
    Map<String, Serving> known =
        earlier.getDirectoryList().stream()
            .flatMap(entry -> entry.getEndpointsList().stream())
            .collect(toMap(Endpoint::getTaskId, Endpoint::getServing));
    Assignments.Builder informed = given.toBuilder();
    informed.getDirectoryBuilderList().stream()
        .flatMap(entry -> entry.getEndpointsBuilderList().stream())
        .filter(endpoint -> endpoint.getServing() == SERVING_UNSPECIFIED)
        .forEach(
            endpoint -> endpoint.setServing(known.getOrDefault(endpoint.getTaskId(), SERVING_NO)));
    return informed.build();
  }

  /**
   * The proxy's backends, by task id. If none of a service's serving tasks can be reached directly, traffic goes to the published port on their nodes.
   */
  public Map<String, TaskBackend> destinations() {
    Map<String, TaskBackend> destinations = new LinkedHashMap<>();
    for (DirectoryEntry entry : orders.getDirectoryList()) {
      List<Endpoint> chosen = chosen(entry);
      boolean direct = chosen.stream().anyMatch(endpoint -> address(endpoint).isPresent());
      for (Endpoint endpoint : chosen) {
        address(endpoint)
            .ifPresent(
                address ->
                    destinations.put(
                        endpoint.getTaskId(),
                        new TaskBackend(
                            entry.getService(),
                            address,
                            endpoint.getRoutesList(),
                            entry.getProxyProtocol())));
        if (!direct && !endpoint.getNodeId().equals(nodeId) && valid(endpoint.getNodeAddress()))
          destinations.put(endpoint.getTaskId(), throughNode(entry, endpoint));
      }
    }
    return destinations;
  }

  /**
   * The kernel's layout. It includes only published ports that the proxy has bound, so that the kernel never takes another program's traffic.
   */
  public NetworkLayout layout(List<ListenerStatus> claimed) {
    Map<String, DirectoryEntry> entries =
        orders.getDirectoryList().stream()
            .collect(toMap(DirectoryEntry::getService, entry -> entry));
    List<NetworkLayout.Published> published =
        claimed.stream()
            .filter(
                listener -> listener.getListening() && entries.containsKey(listener.getService()))
            .flatMap(
                listener ->
                    published(
                        listener.getPort(), requireNonNull(entries.get(listener.getService())))
                        .stream())
            .toList();
    return new NetworkLayout(
        joined.values().stream().map(this::bridge).toList(),
        orders.getNodesList().stream().filter(RoutePlanner::valid).toList(),
        published);
  }

  public DnsTable names() {
    return new DnsTableBuilder(this, joined).build(orders.getDirectoryList());
  }

  /**
   * The addresses of the tasks that get no new traffic while others of their service do.
   */
  public Set<String> draining() {
    return orders.getDirectoryList().stream()
        .filter(entry -> entry.getEndpointsList().stream().anyMatch(this::ready))
        .flatMap(entry -> entry.getEndpointsList().stream())
        .filter(endpoint -> serving(endpoint) == SERVING_NO && !starting(endpoint))
        .flatMap(endpoint -> endpoint.getLeasesList().stream())
        .filter(lease -> joined.containsKey(lease.getNetwork()))
        .map(Lease::getAddress)
        .collect(toSet());
  }

  /**
   * Whether another task of the service can take this task's traffic.
   */
  public boolean othersServe(String service, String taskId) {
    return orders.getDirectoryList().stream()
        .filter(entry -> entry.getService().equals(service))
        .flatMap(entry -> entry.getEndpointsList().stream())
        .anyMatch(
            endpoint -> !endpoint.getTaskId().equals(taskId) && serving(endpoint) == SERVING_YES);
  }

  boolean ready(Endpoint endpoint) {
    return serving(endpoint) == SERVING_YES;
  }

  /**
   * Whether the task gets no traffic yet, but its peers may look it up.
   */
  boolean starting(Endpoint endpoint) {
    return !ready(endpoint) && (endpoint.getStarting() || checking(endpoint));
  }

  /**
   * Whether the task awaits its health check. Known only for local tasks, the node's DNS clients.
   */
  boolean checking(Endpoint endpoint) {
    Own seen = own.get(endpoint.getTaskId());
    return seen != null && seen.checking();
  }

  static Optional<String> lease(Endpoint endpoint, String network) {
    return endpoint.getLeasesList().stream()
        .filter(lease -> lease.getNetwork().equals(network))
        .map(Lease::getAddress)
        .findFirst();
  }

  private Optional<NetworkLayout.Published> published(Port port, DirectoryEntry entry) {
    boolean routable =
        port.getHostIp().isEmpty()
            || (valid(port.getHostIp()) && !port.getHostIp().startsWith("127."));
    if (!routable || entry.getProxied()) return Optional.empty();
    List<NetworkLayout.Backend> backends = new ArrayList<>();
    for (Endpoint endpoint : chosen(entry)) {
      Optional<String> address = meshAddress(endpoint);
      if (address.isEmpty()) return Optional.empty();
      endpoint.getRoutesList().stream()
          .filter(route -> PublishedPorts.withoutTarget(route).equals(port))
          .forEach(
              route -> backends.add(new NetworkLayout.Backend(address.get(), route.getTarget())));
    }
    return backends.isEmpty()
        ? Optional.empty()
        : Optional.of(new NetworkLayout.Published(port, backends));
  }

  private NetworkLayout.Bridge bridge(NetworkAssignment network) {
    String name = network.getSpec().getName();
    Map<String, List<String>> virtualIps = new TreeMap<>();
    Map<String, String> tenants = new TreeMap<>();
    for (DirectoryEntry entry : orders.getDirectoryList()) {
      entry
          .getEndpointsList()
          .forEach(
              endpoint ->
                  lease(endpoint, name)
                      .ifPresent(address -> tenants.put(address, endpoint.getTaskId())));
      for (NetworkPresence presence : entry.getPresencesList()) {
        if (!presence.getNetwork().equals(name) || presence.getVirtualIp().isEmpty()) continue;
        virtualIps.put(
            presence.getVirtualIp(),
            chosen(entry).stream().flatMap(endpoint -> lease(endpoint, name).stream()).toList());
      }
    }
    Set<String> serving =
        tenants.values().stream()
            .filter(
                task ->
                    own.containsKey(task) && requireNonNull(own.get(task)).serving() == SERVING_YES)
            .collect(toSet());
    List<String> peers =
        network.getPeersList().stream()
            .filter(peer -> valid(peer) && !peer.startsWith("127."))
            .toList();
    return new NetworkLayout.Bridge(
        name,
        network.getVni(),
        network.getGateway(),
        Subnet.parse(network.getSubnet()).prefix(),
        network.getMtu(),
        network.getSpec().getInternal(),
        peers,
        virtualIps,
        tenants,
        serving);
  }

  private List<Endpoint> chosen(DirectoryEntry entry) {
    List<Endpoint> healthy =
        entry.getEndpointsList().stream()
            .filter(endpoint -> serving(endpoint) == SERVING_YES)
            .toList();
    return healthy.isEmpty()
        ? entry.getEndpointsList().stream()
            .filter(endpoint -> serving(endpoint) == SERVING_LAST_RESORT)
            .toList()
        : healthy;
  }

  private Serving serving(Endpoint endpoint) {
    Own seen = own.get(endpoint.getTaskId());
    return seen == null ? endpoint.getServing() : seen.serving();
  }

  private Optional<String> address(Endpoint endpoint) {
    return meshAddress(endpoint)
        .or(
            () ->
                Optional.ofNullable(own.get(endpoint.getTaskId()))
                    .map(Own::address)
                    .filter(address -> !address.isEmpty()));
  }

  private Optional<String> meshAddress(Endpoint endpoint) {
    return endpoint.getLeasesList().stream()
        .filter(lease -> joined.containsKey(lease.getNetwork()))
        .map(Lease::getAddress)
        .findFirst();
  }

  private static TaskBackend throughNode(DirectoryEntry entry, Endpoint endpoint) {
    List<Port> routes =
        endpoint.getRoutesList().stream()
            .filter(route -> route.getHostIp().isEmpty())
            .map(route -> route.toBuilder().setTarget(route.getPublished()).build())
            .toList();
    return new TaskBackend(entry.getService(), endpoint.getNodeAddress(), routes, 0);
  }

  /**
   * Nodes report their own addresses, so each is checked before it goes into a firewall rule.
   */
  private static boolean valid(String address) {
    return Subnet.address(address).isPresent();
  }
}
