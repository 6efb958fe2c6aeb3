package dev.muster.console.pages;

import static dev.muster.api.v1.ManagerState.MANAGER_STATE_JOINING;
import static dev.muster.api.v1.ManagerState.MANAGER_STATE_LEADER;
import static dev.muster.api.v1.ManagerState.MANAGER_STATE_UNREACHABLE;

import dev.muster.api.v1.GetStatsRequest;
import dev.muster.api.v1.ListNodesRequest;
import dev.muster.api.v1.ListNodesResponse;
import dev.muster.api.v1.Node;
import dev.muster.api.v1.Stats;
import dev.muster.console.client.ClusterReader;
import dev.muster.console.client.Measurement;
import dev.muster.console.view.Address;
import dev.muster.console.view.Cell;
import dev.muster.console.view.Listing;
import dev.muster.console.view.Status;
import dev.muster.console.view.Table;
import dev.muster.console.view.Tone;
import dev.muster.console.view.Words;
import dev.muster.rules.ListPage;
import java.util.List;

/** All nodes, and whether the managers have a quorum. */
public record NodesPage(Heading heading, List<Node> managers, boolean stale, Listing nodes)
    implements Page {
  static NodesPage read(Visit visit, ClusterReader cluster) {
    ListPage page = Listing.pageOf(visit.address());
    var request =
        ListNodesRequest.newBuilder()
            .setSearch(page.search())
            .setOffset(page.offset())
            .setLimit(page.limit());
    ListNodesResponse found = cluster.nodes(request).get();
    Measurement<Stats> usage = cluster.usage(GetStatsRequest.newBuilder());
    Table table =
        Table.of(found.getNodesList(), Node::getId)
            .column("Node", node -> Cell.link(node.getName(), Address::node).note(role(node)))
            .column("State", node -> Cell.of(Status.of(node)).notes(node.getFaultsList()))
            .column("Tasks", node -> Cell.text(node.getTasks()))
            .column("CPU used", node -> Capacity.of(node, usage).cpuUsed())
            .column("CPU reserved", node -> Capacity.of(node, usage).cpuReserved())
            .column("Memory used", node -> Capacity.of(node, usage).memoryUsed())
            .column("Memory reserved", node -> Capacity.of(node, usage).memoryReserved())
            .column("Disk", node -> Capacity.of(node, usage).engineDisk())
            .column("Labels", node -> Cell.chips(Words.labels(node.getLabelsMap())))
            .build();
    return new NodesPage(
        Heading.of("nodes", Cell.of()),
        found.getManagersList(),
        !found.getStale().isEmpty(),
        new Listing(visit.address(), "node", found.getTotal(), table));
  }

  public static String role(Node node) {
    if (node.getManagerState() == MANAGER_STATE_LEADER) return "leader";
    return node.getManager() ? "manager" : "worker";
  }

  /** Only a gateway that has a quorum gives a current answer. A joining manager has no vote yet. */
  public Status quorum() {
    if (stale) return new Status(Tone.BAD, "The managers have no quorum");
    long voters =
        managers.stream().filter(node -> node.getManagerState() != MANAGER_STATE_JOINING).count();
    long lost =
        managers.stream()
            .filter(node -> node.getManagerState() == MANAGER_STATE_UNREACHABLE)
            .count();
    long spare = voters - lost - (voters / 2 + 1);
    String text =
        "Quorum with %d of %s; %s"
            .formatted(
                voters - lost,
                Words.count(voters, "manager"),
                spare > 0 ? spare + " more may fail" : "none to spare");
    return new Status(lost > 0 ? Tone.WARN : Tone.GOOD, text);
  }
}
