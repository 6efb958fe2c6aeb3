package dev.muster.lab;

import static dev.muster.api.v1.ManagerState.MANAGER_STATE_LEADER;
import static dev.muster.api.v1.ManagerState.MANAGER_STATE_REACHABLE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.ManagerState;
import dev.muster.api.v1.Node;
import dev.muster.lab.Engine.Container;
import dev.muster.rest.MusterHeaders;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** A cluster of three hosts that are all managers. */
public record Managers(List<Cluster> nodes) {
  public static Managers up(Lab lab) {
    return around(Cluster.up(lab.newHost()), lab);
  }

  public static Managers around(Cluster founder, Lab lab) {
    return around(founder, List.of(lab.newHost(), lab.newHost()));
  }

  /** The two other hosts join with these options. */
  public static Managers around(Cluster founder, List<Host> others, String... options) {

    List<Cluster> nodes =
        Stream.concat(Stream.of(founder), others.stream().map(Cluster::on)).toList();
    for (Cluster node : nodes.subList(1, nodes.size())) {
      String token = founder.muster("token", "--manager").succeeded().stdout().strip();
      node.start(
          "join", Stream.concat(Stream.of(token), Stream.of(options)).toArray(String[]::new));
    }
    var managers = new Managers(nodes);
    managers.awaitWhole();
    return managers;
  }

  /** The one that leads, as the witness knows it. */
  public Cluster leader(Cluster witness) {
    Node leader =
        Eventually.first(
            "a leader",
            () -> shown(witness),
            node -> node.getManagerState() == MANAGER_STATE_LEADER);
    return named(leader.getName());
  }

  public Cluster leader() {
    return leader(nodes.get(0));
  }

  public List<Cluster> without(Cluster node) {
    return nodes.stream().filter(other -> !other.equals(node)).toList();
  }

  /** Waits until each of them sees all three ready, and in the ledger. */
  public void awaitWhole() {
    Set<ManagerState> seated = Set.of(MANAGER_STATE_LEADER, MANAGER_STATE_REACHABLE);
    for (Cluster witness : nodes) {
      Eventually.eventually(
          () ->
              assertThat(shown(witness))
                  .filteredOn(Node::getManager)
                  .hasSize(3)
                  .allMatch(node -> node.getReady() && seated.contains(node.getManagerState())));
    }
  }

  /** The containers whose names begin so, on all three engines. */
  public List<Container> containers(String prefix) {
    return nodes.stream().flatMap(node -> node.engine().containers(prefix).stream()).toList();
  }

  /** Drops all packets between the two, and none to any other host. Gives the way to undo that. */
  public static Runnable cutLink(Host one, Host other) {
    String table = "ip cut_" + other.name();
    one.shell(
        "nft 'table %s { chain in { type filter hook prerouting priority -400; ip saddr %2$s drop; }; chain out { type filter hook postrouting priority 400; ip daddr %2$s drop; }; }'"
            .formatted(table, other.address()));
    return () -> one.shell("nft delete table " + table);
  }

  /** Empty while it has no current answer. */
  private static List<Node> shown(Cluster witness) {
    CommandResult answer =
        witness.rest().curl("/v1/cluster", "-H", MusterHeaders.CURRENT_ONLY + ": 1").run();
    return answer.exitCode() == 0
        ? answer.json(dev.muster.api.v1.Cluster.newBuilder()).getNodesList()
        : List.of();
  }

  public Cluster named(String name) {
    return nodes.stream().filter(node -> node.host().name().equals(name)).findAny().orElseThrow();
  }
}
