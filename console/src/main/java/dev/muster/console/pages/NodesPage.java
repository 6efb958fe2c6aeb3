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
import dev.muster.console.client.NodeQueryResult;
import dev.muster.console.view.Cell;
import dev.muster.console.view.DisplayText;
import dev.muster.console.view.PageUrl;
import dev.muster.console.view.PagedList;
import dev.muster.console.view.StatusBadge;
import dev.muster.console.view.Table;
import dev.muster.console.view.Tone;
import dev.muster.rules.ListPage;
import java.util.List;

/** All nodes, and whether the managers have a quorum. */
public record NodesPage(Heading heading, List<Node> managers, boolean stale, PagedList nodes)
    implements Page {
  static NodesPage read(PageContext context, ClusterReader cluster) {
    ListPage page = PagedList.pageOf(context.url());
    var request =
        ListNodesRequest.newBuilder()
            .setSearch(page.search())
            .setOffset(page.offset())
            .setLimit(page.limit());
    ListNodesResponse found = cluster.nodes(request).get();
    NodeQueryResult<Stats> usage = cluster.usage(GetStatsRequest.newBuilder());
    Table table =
        Table.of(found.getNodesList(), Node::getId)
            .column("Node", node -> Cell.link(node.getName(), PageUrl::node).note(role(node)))
            .column("State", node -> Cell.of(StatusBadge.of(node)).notes(node.getFaultsList()))
            .column("Tasks", node -> Cell.text(node.getTasks()))
            .column("CPU used", node -> NodeCapacityMeters.of(node, usage).cpuUsed())
            .column("CPU reserved", node -> NodeCapacityMeters.of(node, usage).cpuReserved())
            .column("Memory used", node -> NodeCapacityMeters.of(node, usage).memoryUsed())
            .column("Memory reserved", node -> NodeCapacityMeters.of(node, usage).memoryReserved())
            .column("Disk", node -> NodeCapacityMeters.of(node, usage).engineDisk())
            .column("Labels", node -> Cell.chips(DisplayText.labels(node.getLabelsMap())))
            .build();
    return new NodesPage(
        Heading.of("nodes", Cell.of()),
        found.getManagersList(),
        !found.getStale().isEmpty(),
        new PagedList(context.url(), "node", found.getTotal(), table));
  }

  public static String role(Node node) {
    if (node.getManagerState() == MANAGER_STATE_LEADER) return "leader";
    return node.getManager() ? "manager" : "worker";
  }

  /** Only a gateway that has a quorum gives a current answer. A joining manager has no vote yet. */
  public StatusBadge quorum() {
    if (stale) return new StatusBadge(Tone.BAD, "The managers have no quorum");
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
                DisplayText.count(voters, "manager"),
                spare > 0 ? spare + " more may fail" : "none to spare");
    return new StatusBadge(lost > 0 ? Tone.WARN : Tone.GOOD, text);
  }
}
