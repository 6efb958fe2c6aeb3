package dev.muster.agent.network.plan;

import dev.muster.rules.Subnet;
import java.io.Serializable;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The cluster's DNS names. Each task sees only the names on its own networks. The table is plain
 * data, so that the DNS process can read it without loading the protobuf classes.
 *
 * @param subnets by network, for the networks that this node has joined
 * @param clients the tasks that may send queries, by address
 * @param names by network, then by name in lower case
 * @param stackNames the same for the services of each stack alone, by stack
 * @param yieldingNames like names, for the aliases that deployers chose, which names lacks
 */
public record DnsTable(
    Map<String, String> subnets,
    Map<String, Client> clients,
    Map<String, Map<String, Addresses>> names,
    Map<String, Map<String, Map<String, Addresses>>> stackNames,
    Map<String, Map<String, Addresses>> yieldingNames)
    implements Serializable {
  public static final DnsTable EMPTY =
      new DnsTable(Map.of(), Map.of(), Map.of(), Map.of(), Map.of());

  /** The prefix that makes a service's name resolve to its tasks' own addresses. */
  public static final String TASKS_PREFIX = "tasks.";

  /**
   * A task as a DNS client.
   *
   * @param awaitingHealthCheck whether its container runs but has yet to pass its health check
   * @param networks the task's networks, starting with the one that the query comes from
   * @param searchOrder the same networks, starting with those of the task's stack
   */
  public record Client(
      String task,
      String service,
      String stack,
      boolean awaitingHealthCheck,
      List<String> networks,
      List<String> searchOrder,
      List<String> nameServers,
      boolean mayForward)
      implements Serializable {}

  /** What a name resolves to: addresses that take traffic, and those of tasks still starting. */
  public record Addresses(List<String> ready, List<String> starting) implements Serializable {}

  /** Empty if no task has that address. */
  public Optional<Client> client(String address) {
    return Optional.ofNullable(clients.get(address));
  }

  /**
   * Resolves a name for a client. Empty if the client's networks have no such name; an empty list
   * if the name has no address just now. The client's own stack answers first, so that no other
   * stack on a shared network can draw its traffic. A deployer's alias answers last, so that taking
   * a name first gains nothing.
   *
   * <p>Starting tasks are shown only to their peers, which could otherwise wait for each other for
   * ever. A task's peers are its service's other replicas and, under {@link #TASKS_PREFIX}, any
   * task that is itself waiting for its health check.
   *
   * @param askedBeforeHealthy the client asked for this name before it passed its health check. The
   *     check may depend on the answer, so the first of two peers to pass still sees the other.
   */
  public Optional<List<String>> addresses(Client client, String name, boolean askedBeforeHealthy) {
    String wanted = name.toLowerCase(Locale.ROOT);
    return find(stackNames.getOrDefault(client.stack(), Map.of()), client, wanted)
        .or(() -> find(names, client, wanted))
        .or(() -> find(yieldingNames, client, wanted))
        .map(found -> visible(found, client, wanted, askedBeforeHealthy));
  }

  private static Optional<Addresses> find(
      Map<String, Map<String, Addresses>> byNetwork, Client client, String name) {
    return client.searchOrder().stream()
        .flatMap(network -> Stream.ofNullable(byNetwork.getOrDefault(network, Map.of()).get(name)))
        .findFirst();
  }

  private List<String> visible(
      Addresses found, Client client, String name, boolean askedBeforeHealthy) {
    boolean peer =
        name.startsWith(TASKS_PREFIX)
            && (client.awaitingHealthCheck() || (askedBeforeHealthy && found.ready().isEmpty()));
    var starting = found.starting().stream().filter(task -> peer || isSameService(client, task));
    return Stream.concat(found.ready().stream(), starting).toList();
  }

  public boolean covers(Client client, String address) {
    return client.networks().stream()
        .flatMap(network -> Stream.ofNullable(subnets.get(network)))
        .anyMatch(
            subnet -> Subnet.address(address).filter(Subnet.parse(subnet)::contains).isPresent());
  }

  /** The reverse lookup of an address that the table {@link #covers}. */
  public Optional<String> name(String address) {
    return client(address).map(task -> task.task() + "." + task.networks().get(0));
  }

  private boolean isSameService(Client client, String address) {
    return client(address).filter(task -> task.service().equals(client.service())).isPresent();
  }
}
