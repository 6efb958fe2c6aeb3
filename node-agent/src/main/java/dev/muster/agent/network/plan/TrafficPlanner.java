package dev.muster.agent.network.plan;

import static dev.muster.protocol.v1.Serving.SERVING_LAST_RESORT;
import static dev.muster.protocol.v1.Serving.SERVING_NO;
import static dev.muster.protocol.v1.Serving.SERVING_UNSPECIFIED;
import static dev.muster.protocol.v1.Serving.SERVING_YES;
import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Maps;
import com.google.common.net.InetAddresses;
import dev.muster.agent.ingress.TaskBackend;
import dev.muster.agent.network.plan.DesiredKernelNetwork.Backend;
import dev.muster.agent.network.plan.DesiredKernelNetwork.Bridge;
import dev.muster.agent.network.plan.DesiredKernelNetwork.PublishedPort;
import dev.muster.api.v1.Port;
import dev.muster.protocol.v1.Assignments;
import dev.muster.protocol.v1.DirectoryEntry;
import dev.muster.protocol.v1.Endpoint;
import dev.muster.protocol.v1.Lease;
import dev.muster.protocol.v1.NetworkAssignment;
import dev.muster.protocol.v1.NetworkPresence;
import dev.muster.protocol.v1.RestrictedPort;
import dev.muster.protocol.v1.Serving;
import dev.muster.protocol.v1.TaskAssignment;
import dev.muster.protocol.v1.Template;
import dev.muster.rules.IpAddresses;
import dev.muster.rules.PublishedPorts;
import dev.muster.rules.Subnet;
import dev.muster.store.v1.ListenerStatus;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * Decides where one node sends traffic: the proxy's backends, the kernel's layout and the DNS
 * table. It follows the directory, except for the node's own tasks, whose state the node knows
 * sooner and without a manager.
 */
public final class TrafficPlanner {
  /**
   * The state of one of the node's own tasks.
   *
   * @param address an address at which the host can reach the task
   * @param awaitingHealthCheck whether its container runs but has yet to pass its health check
   */
  public record LocalTask(Serving serving, String address, boolean awaitingHealthCheck) {
    public LocalTask(Serving serving, String address) {
      this(serving, address, false);
    }
  }

  private final String nodeId;
  private final Assignments assignments;
  private final Map<String, LocalTask> localTasks;
  private final PeerPaths paths;
  private final Map<String, NetworkAssignment> joined = new TreeMap<>();

  public TrafficPlanner(
      String nodeId,
      Assignments assignments,
      Map<String, LocalTask> localTasks,
      PeerPaths paths,
      boolean canJoinOverlays) {
    this.paths = paths;
    this.nodeId = nodeId;
    this.assignments = assignments;
    this.localTasks = localTasks;
    assignments.getNetworksList().stream()
        .filter(network -> canJoinOverlays && !network.getGateway().isEmpty())
        .forEach(network -> joined.put(network.getSpec().getName(), network));
  }

  /**
   * A gateway that has just started may not know which tasks serve. This fills in those states from
   * the earlier assignments.
   */
  public static Assignments fillUnknownServing(Assignments given, Assignments earlier) {
    Map<String, Serving> known =
        earlier.getDirectoryList().stream()
            .flatMap(entry -> entry.getEndpointsList().stream())
            .collect(toMap(Endpoint::getTaskId, Endpoint::getServing));
    Assignments.Builder filled = given.toBuilder();
    filled.getDirectoryBuilderList().stream()
        .flatMap(entry -> entry.getEndpointsBuilderList().stream())
        .filter(endpoint -> endpoint.getServing() == SERVING_UNSPECIFIED)
        .forEach(
            endpoint -> endpoint.setServing(known.getOrDefault(endpoint.getTaskId(), SERVING_NO)));
    return filled.build();
  }

  /**
   * The proxy's backends, by task id. If none of a service's serving tasks can be reached directly,
   * traffic goes to the published port on their nodes.
   *
   * @param canEncrypt if not, nodes that accept no plain text are left out
   */
  public Map<String, TaskBackend> proxyBackends(boolean canEncrypt) {
    Map<String, TaskBackend> backends = new LinkedHashMap<>();
    for (DirectoryEntry entry : assignments.getDirectoryList()) {
      List<Endpoint> endpoints = servingEndpoints(entry);
      boolean direct = endpoints.stream().anyMatch(endpoint -> address(endpoint).isPresent());
      for (Endpoint endpoint : endpoints) {
        Optional<String> address = address(endpoint);
        if (address.isPresent())
          backends.put(endpoint.getTaskId(), atAddress(entry, endpoint, address.get()));
        String node = endpoint.getNodeId();
        if (direct
            || node.equals(nodeId)
            || (!canEncrypt && paths.path(node) != PeerPaths.Path.PLAIN)) continue;
        paths
            .destination(node, endpoint.getNodeAddress())
            .ifPresent(
                host -> backends.put(endpoint.getTaskId(), throughNode(entry, endpoint, host)));
      }
    }
    return backends;
  }

  /**
   * The kernel's layout. It forwards and restricts only the ports that the proxy or a task holds,
   * so that the kernel never takes or drops another program's traffic.
   *
   * @param portHolders the ids of the tasks that hold their host-mode ports
   */
  public DesiredKernelNetwork layout(List<ListenerStatus> listeners, Set<String> portHolders) {
    Map<String, DirectoryEntry> entries =
        assignments.getDirectoryList().stream()
            .collect(toMap(DirectoryEntry::getService, entry -> entry));
    List<PublishedPort> published = new ArrayList<>();
    for (ListenerStatus listener : listeners) {
      DirectoryEntry entry = entries.get(listener.getService());
      if (isCarried(listener) && entry != null)
        published(listener.getPort(), entry).ifPresent(published::add);
    }
    Map<String, List<RestrictedPort>> hostPorts = restrictedHostPorts(portHolders);
    return new DesiredKernelNetwork(
        joined.values().stream().map(this::bridge).toList(),
        assignments.getNodesCount() > 1 || paths.peers().findAny().isPresent(),
        paths.settings().getVxlanPort(),
        paths.link(),
        paths.plainAddresses(),
        published,
        restrictedPorts(listeners, hostPorts),
        restrictedTargets(hostPorts),
        swappingPorts());
  }

  /** During an import, a port that Swarm holds counts too. Swarm refuses clients as it stops. */
  private static boolean isCarried(ListenerStatus listener) {
    return listener.getListening() || listener.getTakeOver();
  }

  public DnsTable dnsTable() {
    return new DnsTableBuilder(this, joined).build(assignments.getDirectoryList());
  }

  /** The addresses of the tasks that get no new traffic while others of their service do. */
  public Set<String> draining() {
    return assignments.getDirectoryList().stream()
        .filter(entry -> entry.getEndpointsList().stream().anyMatch(this::ready))
        .flatMap(entry -> entry.getEndpointsList().stream())
        .filter(endpoint -> serving(endpoint) == SERVING_NO && !starting(endpoint))
        .flatMap(endpoint -> endpoint.getLeasesList().stream())
        .filter(lease -> joined.containsKey(lease.getNetwork()))
        .map(Lease::getAddress)
        .collect(toSet());
  }

  /** Whether another task of the service can take this task's traffic. */
  public boolean othersServe(String service, String taskId) {
    return assignments.getDirectoryList().stream()
        .filter(entry -> entry.getService().equals(service))
        .flatMap(entry -> entry.getEndpointsList().stream())
        .anyMatch(endpoint -> !endpoint.getTaskId().equals(taskId) && ready(endpoint));
  }

  boolean ready(Endpoint endpoint) {
    return serving(endpoint) == SERVING_YES;
  }

  /** Whether the task gets no traffic yet, but its peers may look it up. */
  boolean starting(Endpoint endpoint) {
    return !ready(endpoint) && (endpoint.getStarting() || awaitingHealthCheck(endpoint));
  }

  /**
   * Whether the task awaits its health check. Known only for local tasks, the node's DNS clients.
   */
  boolean awaitingHealthCheck(Endpoint endpoint) {
    LocalTask localTask = localTasks.get(endpoint.getTaskId());
    return localTask != null && localTask.awaitingHealthCheck();
  }

  /** The addresses that these tasks hold on the network. */
  static List<String> leases(Stream<Endpoint> endpoints, String network) {
    return endpoints.flatMap(endpoint -> lease(endpoint, network).stream()).toList();
  }

  private static Optional<String> lease(Endpoint endpoint, String network) {
    return endpoint.getLeasesList().stream()
        .filter(lease -> lease.getNetwork().equals(network))
        .map(Lease::getAddress)
        .findFirst();
  }

  private Optional<PublishedPort> published(Port port, DirectoryEntry entry) {
    boolean routable = port.getHostIp().isEmpty() || PeerPaths.isRemoteIpv4(port.getHostIp());
    if (!routable || entry.getProxied()) return Optional.empty();
    List<Backend> backends = new ArrayList<>();
    for (Endpoint endpoint : servingEndpoints(entry)) {
      Optional<String> address = overlayAddress(endpoint);
      if (address.isEmpty()) return Optional.empty();
      endpoint.getRoutesList().stream()
          .filter(route -> PublishedPorts.withoutTarget(route).equals(port))
          .forEach(route -> backends.add(new Backend(address.get(), route.getTarget())));
    }
    return backends.isEmpty() ? Optional.empty() : Optional.of(new PublishedPort(port, backends));
  }

  private List<Integer> swappingPorts() {
    Set<String> templates =
        assignments.getTasksList().stream()
            .filter(TaskAssignment::getAwaitsHostPorts)
            .map(TaskAssignment::getTemplateId)
            .collect(toSet());
    return assignments.getTemplatesList().stream()
        .filter(template -> templates.contains(template.getId()))
        .flatMap(template -> template.getHostPortsList().stream())
        .filter(port -> port.getPublished() != 0 && PublishedPorts.protocol(port).equals("tcp"))
        .map(Port::getPublished)
        .distinct()
        .toList();
  }

  /** By task id. */
  private Map<String, List<RestrictedPort>> restrictedHostPorts(Set<String> portHolders) {
    Map<String, List<RestrictedPort>> byTemplate =
        assignments.getTemplatesList().stream()
            .collect(toMap(Template::getId, Template::getRestrictedPortsList));
    Map<String, List<RestrictedPort>> byTask = new TreeMap<>();
    for (TaskAssignment task : assignments.getTasksList()) {
      if (portHolders.contains(task.getId()))
        byTask.put(task.getId(), byTemplate.getOrDefault(task.getTemplateId(), List.of()));
    }
    return byTask;
  }

  private List<RestrictedPort> restrictedPorts(
      List<ListenerStatus> listeners, Map<String, List<RestrictedPort>> hostPorts) {
    Set<Port> bound =
        listeners.stream()
            .filter(TrafficPlanner::isCarried)
            .map(ListenerStatus::getPort)
            .collect(toSet());
    Stream<RestrictedPort> ingress =
        assignments.getListenersList().stream()
            .filter(
                listener ->
                    listener.getAllowedSourcesCount() > 0 && bound.contains(listener.getPort()))
            .map(
                listener ->
                    RestrictedPort.newBuilder()
                        .setPort(listener.getPort())
                        .addAllAllowedSources(listener.getAllowedSourcesList())
                        .build());
    return Stream.concat(ingress, hostPorts.values().stream().flatMap(List::stream))
        .map(TrafficPlanner::withCanonicalAddress)
        .distinct()
        .toList();
  }

  private List<Port> restrictedTargets(Map<String, List<RestrictedPort>> hostPorts) {
    List<Port> targets = new ArrayList<>();
    hostPorts.forEach(
        (taskId, ports) -> {
          LocalTask task = localTasks.get(taskId);
          if (task == null || !PeerPaths.isRemoteIpv4(task.address())) return;
          for (RestrictedPort restricted : ports) {
            Port port = restricted.getPort();
            targets.add(
                port.toBuilder().setHostIp(task.address()).setPublished(port.getTarget()).build());
          }
        });
    return targets;
  }

  /** A socket on :: takes IPv4 too, like one for which no address is given. */
  private static RestrictedPort withCanonicalAddress(RestrictedPort restricted) {
    RestrictedPort.Builder canonical = restricted.toBuilder();
    String hostIp =
        IpAddresses.parse(restricted.getPort().getHostIp())
            .map(InetAddresses::toAddrString)
            .filter(address -> !address.equals("::"))
            .orElse("");
    canonical.getPortBuilder().setHostIp(hostIp);
    return canonical.build();
  }

  private Bridge bridge(NetworkAssignment network) {
    String name = network.getSpec().getName();
    Map<String, List<String>> virtualIps = new TreeMap<>();
    Map<String, String> taskByAddress = new TreeMap<>();
    for (DirectoryEntry entry : assignments.getDirectoryList()) {
      for (Endpoint endpoint : entry.getEndpointsList())
        lease(endpoint, name)
            .ifPresent(address -> taskByAddress.put(address, endpoint.getTaskId()));
      for (NetworkPresence presence : entry.getPresencesList()) {
        if (!presence.getNetwork().equals(name) || presence.getVirtualIp().isEmpty()) continue;
        virtualIps.put(presence.getVirtualIp(), leases(servingEndpoints(entry).stream(), name));
      }
    }
    Set<String> serving =
        new HashSet<>(
            Maps.filterValues(localTasks, task -> task.serving() == SERVING_YES).keySet());
    serving.retainAll(Set.copyOf(taskByAddress.values()));
    List<String> peers =
        network.getPeersList().stream().flatMap(paths::destinations).distinct().toList();
    return new Bridge(
        name,
        network.getVni(),
        network.getGateway(),
        Subnet.parse(network.getSubnet()).prefix(),
        network.getMtu(),
        network.getSpec().getInternal(),
        peers,
        virtualIps,
        taskByAddress,
        serving);
  }

  private List<Endpoint> servingEndpoints(DirectoryEntry entry) {
    List<Endpoint> all = entry.getEndpointsList();
    Serving wanted = all.stream().anyMatch(this::ready) ? SERVING_YES : SERVING_LAST_RESORT;
    return all.stream().filter(endpoint -> serving(endpoint) == wanted).toList();
  }

  private Serving serving(Endpoint endpoint) {
    LocalTask localTask = localTasks.get(endpoint.getTaskId());
    return localTask == null ? endpoint.getServing() : localTask.serving();
  }

  private Optional<String> address(Endpoint endpoint) {
    Optional<String> local =
        Optional.ofNullable(localTasks.get(endpoint.getTaskId())).map(LocalTask::address);
    return overlayAddress(endpoint).or(() -> local.filter(address -> !address.isEmpty()));
  }

  private Optional<String> overlayAddress(Endpoint endpoint) {
    return endpoint.getLeasesList().stream()
        .filter(lease -> joined.containsKey(lease.getNetwork()))
        .map(Lease::getAddress)
        .findFirst();
  }

  private static TaskBackend atAddress(DirectoryEntry entry, Endpoint endpoint, String address) {
    return new TaskBackend(
        entry.getService(), address, endpoint.getRoutesList(), entry.getProxyProtocol());
  }

  private static TaskBackend throughNode(DirectoryEntry entry, Endpoint endpoint, String host) {
    List<Port> routes =
        endpoint.getRoutesList().stream()
            .filter(route -> route.getHostIp().isEmpty())
            .map(route -> route.toBuilder().setTarget(route.getPublished()).build())
            .toList();
    return new TaskBackend(entry.getService(), host, routes, 0);
  }
}
