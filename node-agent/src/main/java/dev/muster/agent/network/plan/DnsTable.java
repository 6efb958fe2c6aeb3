package dev.muster.agent.network.plan;

import dev.muster.rules.Subnet;
import java.io.Serializable;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The cluster's names, as each task may see them: only those on its own networks. It is plain data,
 * so that the name server's own process can read it without loading the protocol's classes.
 *
 * @param subnets by network, for those that this node has joined
 * @param askers by address
 * @param names by network, then by name in lower case
 */
public record DnsTable(
    Map<String, String> subnets,
    Map<String, Asker> askers,
    Map<String, Map<String, Addresses>> names)
    implements Serializable {
  public static final DnsTable EMPTY = new DnsTable(Map.of(), Map.of(), Map.of());

  /** What comes before a service's name to ask for its tasks' own addresses. */
  public static final String TASKS = "tasks.";

  /**
   * A task that asks.
   *
   * @param checking its container runs, and has yet to pass its health check
   * @param networks those that it is on, the one that it asks from first
   */
  public record Asker(
      String task,
      String service,
      boolean checking,
      List<String> networks,
      List<String> nameServers,
      boolean mayLookOutside)
      implements Serializable {}

  /** What one name stands for: addresses that take traffic, and tasks that are on their way. */
  public record Addresses(List<String> ready, List<String> starting) implements Serializable {}

  /** Empty if no task has that address. */
  public Optional<Asker> asker(String address) {
    return Optional.ofNullable(askers.get(address));
  }

  /**
   * Empty if the name is not the cluster's, as far as the asker can tell. It may have no address
   * just now.
   *
   * <p>Tasks that are still starting are hidden from clients and shown to peers, which could
   * otherwise wait for each other for ever. A task's peers are its service's other replicas and,
   * under {@link #TASKS}, any task that is itself waiting for its health check.
   *
   * @param askedWhileChecking the asker has been such a peer for this name. Its health check may
   *     rest on the answer, so the first of two peers to pass goes on seeing the other.
   */
  public Optional<List<String>> addresses(Asker asker, String name, boolean askedWhileChecking) {
    String wanted = name.toLowerCase(Locale.ROOT);
    return asker.networks().stream()
        .flatMap(network -> Stream.ofNullable(names.getOrDefault(network, Map.of()).get(wanted)))
        .findFirst()
        .map(
            found -> {
              boolean peer =
                  wanted.startsWith(TASKS)
                      && (asker.checking() || (askedWhileChecking && found.ready().isEmpty()));
              return Stream.concat(
                      found.ready().stream(),
                      found.starting().stream().filter(task -> peer || sibling(asker, task)))
                  .toList();
            });
  }

  public boolean covers(Asker asker, String address) {
    return asker.networks().stream()
        .flatMap(network -> Stream.ofNullable(subnets.get(network)))
        .anyMatch(
            subnet -> Subnet.address(address).filter(Subnet.parse(subnet)::contains).isPresent());
  }

  /** For an address that it {@link #covers}. */
  public Optional<String> name(String address) {
    return asker(address).map(task -> task.task() + "." + task.networks().get(0));
  }

  private boolean sibling(Asker asker, String address) {
    return asker(address).filter(task -> task.service().equals(asker.service())).isPresent();
  }
}
