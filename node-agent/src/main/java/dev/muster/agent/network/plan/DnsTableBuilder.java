package dev.muster.agent.network.plan;

import dev.muster.agent.network.plan.DnsTable.Addresses;
import dev.muster.protocol.v1.DirectoryEntry;
import dev.muster.protocol.v1.Endpoint;
import dev.muster.protocol.v1.Lease;
import dev.muster.protocol.v1.NetworkAssignment;
import dev.muster.protocol.v1.NetworkPresence;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;

/** Builds a node's {@link DnsTable} from the directory. */
final class DnsTableBuilder {
  private final TrafficPlanner planner;
  private final Map<String, NetworkAssignment> joined;
  private final Map<String, DnsTable.Client> clients = new HashMap<>();
  private final Map<String, Map<String, Addresses>> names = new HashMap<>();

  DnsTableBuilder(TrafficPlanner planner, Map<String, NetworkAssignment> joined) {
    this.planner = planner;
    this.joined = joined;
  }

  DnsTable build(List<DirectoryEntry> directory) {
    for (DirectoryEntry entry : directory) {
      entry.getPresencesList().forEach(presence -> addService(presence, entry.getEndpointsList()));
      entry.getEndpointsList().forEach(endpoint -> addTask(entry, endpoint));
    }
    Map<String, String> subnets = new HashMap<>();
    joined.forEach((name, network) -> subnets.put(name, network.getSubnet()));
    return new DnsTable(subnets, clients, names);
  }

  private void addService(NetworkPresence presence, List<Endpoint> endpoints) {
    String network = presence.getNetwork();
    var tasks =
        new Addresses(
            TrafficPlanner.leases(endpoints.stream().filter(planner::ready), network),
            TrafficPlanner.leases(endpoints.stream().filter(planner::starting), network));
    for (String name : presence.getNamesList()) {
      add(network, name, presence.getVirtualIp().isEmpty() ? tasks : only(presence.getVirtualIp()));
      add(network, DnsTable.TASKS_PREFIX + name, tasks);
    }
  }

  private void addTask(DirectoryEntry entry, Endpoint endpoint) {
    List<String> networks = endpoint.getLeasesList().stream().map(Lease::getNetwork).toList();
    boolean mayForward =
        networks.stream()
            .map(joined::get)
            .anyMatch(network -> network != null && !network.getSpec().getInternal());
    boolean hostnameTaken =
        entry.getPresencesList().stream()
            .anyMatch(presence -> presence.getNamesList().contains(endpoint.getHostname()));
    for (Lease lease : endpoint.getLeasesList()) {
      clients.put(
          lease.getAddress(),
          new DnsTable.Client(
              endpoint.getName(),
              entry.getService(),
              planner.awaitingHealthCheck(endpoint),
              Stream.concat(Stream.of(lease.getNetwork()), networks.stream()).distinct().toList(),
              List.copyOf(entry.getNameServersList()),
              mayForward));
      Addresses address = only(lease.getAddress());
      add(lease.getNetwork(), endpoint.getName(), address);
      if (!endpoint.getHostname().isEmpty() && !hostnameTaken)
        add(lease.getNetwork(), endpoint.getHostname(), address);
    }
  }

  /** Merges addresses, since several services may share an alias, and several tasks a host name. */
  private void add(String network, String name, Addresses addresses) {
    Map<String, Addresses> known = names.computeIfAbsent(network, first -> new HashMap<>());
    for (String spelling : List.of(name, name + "." + network))
      known.merge(spelling.toLowerCase(Locale.ROOT), addresses, DnsTableBuilder::merge);
  }

  private static Addresses merge(Addresses one, Addresses other) {
    return new Addresses(
        union(one.ready(), other.ready()), union(one.starting(), other.starting()));
  }

  private static Addresses only(String address) {
    return new Addresses(List.of(address), List.of());
  }

  private static List<String> union(List<String> one, List<String> other) {
    return Stream.concat(one.stream(), other.stream()).distinct().toList();
  }
}
