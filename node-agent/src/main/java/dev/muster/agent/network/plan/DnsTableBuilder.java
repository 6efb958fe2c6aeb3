package dev.muster.agent.network.plan;

import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toList;

import dev.muster.agent.network.plan.DnsTable.Addresses;
import dev.muster.protocol.v1.DirectoryEntry;
import dev.muster.protocol.v1.Endpoint;
import dev.muster.protocol.v1.Lease;
import dev.muster.protocol.v1.NetworkAssignment;
import dev.muster.protocol.v1.NetworkPresence;
import dev.muster.store.v1.Attachment;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Builds a node's {@link DnsTable} from the directory. */
final class DnsTableBuilder {
  private final TrafficPlanner planner;
  private final Map<String, NetworkAssignment> joined;
  private final Map<String, DnsTable.Client> clients = new HashMap<>();
  private final Map<String, Map<String, Addresses>> names = new HashMap<>();
  private final Map<String, Map<String, Map<String, Addresses>>> stackNames = new HashMap<>();
  private final Map<String, Map<String, Addresses>> yieldingNames = new HashMap<>();

  /** The stack of each service, by its full name in lower case. */
  private final Map<String, String> stackByService = new HashMap<>();

  DnsTableBuilder(TrafficPlanner planner, Map<String, NetworkAssignment> joined) {
    this.planner = planner;
    this.joined = joined;
  }

  DnsTable build(List<DirectoryEntry> directory) {
    directory.forEach(entry -> stackByService.put(lowerCase(entry.getService()), entry.getStack()));
    for (DirectoryEntry entry : directory) {
      entry.getPresencesList().forEach(presence -> addService(entry, presence));
      entry.getEndpointsList().forEach(endpoint -> addTask(entry, endpoint));
    }
    addAttachedContainers();
    Map<String, String> subnets = new HashMap<>();
    joined.forEach((name, network) -> subnets.put(name, network.getSubnet()));
    return new DnsTable(subnets, clients, names, stackNames, yieldingNames);
  }

  private void addService(DirectoryEntry entry, NetworkPresence presence) {
    List<Endpoint> endpoints = entry.getEndpointsList();
    String network = presence.getNetwork();
    var tasks =
        new Addresses(
            TrafficPlanner.leases(endpoints.stream().filter(planner::ready), network),
            TrafficPlanner.leases(endpoints.stream().filter(planner::starting), network));
    for (String name : presence.getNamesList()) {
      var shared = presence.getYieldingNamesList().contains(name) ? yieldingNames : names;
      Addresses own = presence.getVirtualIp().isEmpty() ? tasks : only(presence.getVirtualIp());
      add(shared, entry, network, name, own);
      add(shared, entry, network, DnsTable.TASKS_PREFIX + name, tasks);
    }
  }

  private void addTask(DirectoryEntry entry, Endpoint endpoint) {
    List<String> networks = endpoint.getLeasesList().stream().map(Lease::getNetwork).toList();
    boolean mayForward = mayForward(networks);
    boolean hostnameTaken =
        entry.getPresencesList().stream()
            .anyMatch(presence -> presence.getNamesList().contains(endpoint.getHostname()));
    for (Lease lease : endpoint.getLeasesList()) {
      List<String> fromLease =
          Stream.concat(Stream.of(lease.getNetwork()), networks.stream()).distinct().toList();
      clients.put(
          lease.getAddress(),
          new DnsTable.Client(
              endpoint.getName(),
              entry.getService(),
              entry.getStack(),
              planner.awaitingHealthCheck(endpoint),
              fromLease,
              ownFirst(fromLease, entry.getStack()),
              List.copyOf(entry.getNameServersList()),
              mayForward));
      Addresses address = only(lease.getAddress());
      add(names, entry, lease.getNetwork(), endpoint.getName(), address);
      if (!endpoint.getHostname().isEmpty() && !hostnameTaken)
        add(names, entry, lease.getNetwork(), endpoint.getHostname(), address);
    }
  }

  private List<String> ownFirst(List<String> networks, String stack) {
    Predicate<String> own =
        name ->
            !stack.isEmpty()
                && joined
                    .getOrDefault(name, NetworkAssignment.getDefaultInstance())
                    .getStack()
                    .equals(stack);
    return Stream.concat(networks.stream().filter(own), networks.stream().filter(own.negate()))
        .toList();
  }

  private void add(
      Map<String, Map<String, Addresses>> shared,
      DirectoryEntry entry,
      String network,
      String name,
      Addresses addresses) {
    String stack = entry.getStack();
    if (!stack.isEmpty())
      add(stackNames.computeIfAbsent(stack, first -> new HashMap<>()), network, name, addresses);
    if (!isOthersFullName(entry, name)) add(shared, network, name, addresses);
  }

  /** An alias may be older than the service that it names, so a deploy cannot always refuse it. */
  private boolean isOthersFullName(DirectoryEntry entry, String name) {
    String service = lowerCase(name);
    if (service.startsWith(DnsTable.TASKS_PREFIX))
      service = service.substring(DnsTable.TASKS_PREFIX.length());
    String owner = stackByService.getOrDefault(service, "");
    return !owner.isEmpty()
        && !owner.equals(entry.getStack())
        && !service.equalsIgnoreCase(entry.getService());
  }

  /** Call last: a container that is no task cannot take a name of a service or of a task. */
  private void addAttachedContainers() {
    List<Attachment> all =
        joined.values().stream().flatMap(network -> network.getAttachmentsList().stream()).toList();
    Map<String, List<String>> networksById =
        all.stream()
            .collect(
                groupingBy(
                    DnsTableBuilder::containerOf, mapping(Attachment::getNetwork, toList())));
    Map<String, Set<String>> taken = new HashMap<>();
    // Of containers that share a fixed address, the one that runs comes last, and so counts.
    for (Attachment lease : all.stream().sorted(comparing(Attachment::getRunning)).toList()) {
      String network = lease.getNetwork();
      List<String> networks =
          Stream.concat(
                  Stream.of(network),
                  networksById.getOrDefault(containerOf(lease), List.of()).stream())
              .distinct()
              .toList();
      String name = lease.getNamesCount() == 0 ? lease.getId() : lease.getNames(0);
      clients.put(
          lease.getAddress(),
          new DnsTable.Client(
              name,
              lease.getId(),
              /* stack= */ "",
              /* awaitingHealthCheck= */ false,
              networks,
              networks,
              List.copyOf(lease.getNameServersList()),
              mayForward(networks)));
      if (!lease.getRunning()) continue;
      Set<String> ofServices =
          taken.computeIfAbsent(
              network, first -> Set.copyOf(names.getOrDefault(network, Map.of()).keySet()));
      lease.getNamesList().stream()
          .filter(alias -> !ofServices.contains(lowerCase(alias)))
          .filter(
              alias -> !yieldingNames.getOrDefault(network, Map.of()).containsKey(lowerCase(alias)))
          .forEach(alias -> add(names, network, alias, only(lease.getAddress())));
    }
  }

  private static String containerOf(Attachment lease) {
    return lease.getFirstId().isEmpty() ? lease.getId() : lease.getFirstId();
  }

  private boolean mayForward(List<String> networks) {
    return networks.stream()
        .map(joined::get)
        .anyMatch(network -> network != null && !network.getSpec().getInternal());
  }

  /** Merges addresses, since several services may share an alias, and several tasks a host name. */
  private static void add(
      Map<String, Map<String, Addresses>> byNetwork,
      String network,
      String name,
      Addresses addresses) {
    Map<String, Addresses> known = byNetwork.computeIfAbsent(network, first -> new HashMap<>());
    for (String spelling : List.of(name, name + "." + network))
      known.merge(lowerCase(spelling), addresses, DnsTableBuilder::merge);
  }

  private static String lowerCase(String name) {
    return name.toLowerCase(Locale.ROOT);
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
