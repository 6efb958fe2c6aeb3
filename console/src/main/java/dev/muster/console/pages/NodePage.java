package dev.muster.console.pages;

import dev.muster.api.v1.GetNodeRequest;
import dev.muster.api.v1.GetStatsRequest;
import dev.muster.api.v1.ListEventsRequest;
import dev.muster.api.v1.ListTasksRequest;
import dev.muster.api.v1.Node;
import dev.muster.api.v1.PeerLink;
import dev.muster.api.v1.Stats;
import dev.muster.console.actions.Action;
import dev.muster.console.client.ClusterReader;
import dev.muster.console.client.NodeQueryResult;
import dev.muster.console.view.Cell;
import dev.muster.console.view.DescriptionList;
import dev.muster.console.view.DisplayText;
import dev.muster.console.view.PagedList;
import dev.muster.console.view.StatusBadge;
import dev.muster.console.view.Table;
import dev.muster.rest.ApiRoute;
import java.util.List;

/** One node: its faults, capacity, labels, links and tasks. */
public record NodePage(
    Heading heading, Node node, NodeQueryResult<Stats> usage, PagedList tasks, Table events)
    implements Page {
  /** Enough for the faulty links, which come first. */
  private static final int LINKS_SHOWN = 24;

  private static final int EVENTS_SHOWN = 8;

  static NodePage read(PageContext context, ClusterReader cluster, String name) {
    var lists = new ListPageReader(context, cluster);
    var found =
        cluster.start(
            ApiRoute.GET_NODE,
            GetNodeRequest.newBuilder().setNode(name),
            Node.getDefaultInstance());
    var tasks = lists.tasks(ListTasksRequest.newBuilder().setNode(name));
    var events =
        cluster.events(ListEventsRequest.newBuilder().setNode(name).setLimit(EVENTS_SHOWN));
    Node node = found.get();
    Cell summary =
        Cell.of(StatusBadge.of(node)).and(Cell.text(DisplayText.capitalized(NodesPage.role(node))));
    return new NodePage(
        new Heading(
            "nodes", Heading.trailTo("nodes"), node.getName(), summary, buttons(context, node)),
        node,
        cluster.usage(GetStatsRequest.newBuilder().setNode(name).setHistory(true)),
        lists.tasks(tasks.get()),
        SharedTables.events(events.get().getEventsList()));
  }

  public DescriptionList facts() {
    return new DescriptionList()
        .add("In maintenance since", Cell.time(node.getMaintenance().getStartTime()))
        .add("Address", Cell.code(node.getAddress()))
        .add("Platform", Cell.text(node.getPlatform()))
        .add("Engine", Cell.text(node.getEngineVersion()))
        .add("Muster", Cell.text(node.getPackageVersion()))
        .add(
            "Published ports",
            Cell.text(node.getKernelIngress() ? "by the kernel" : "by the agent's proxy"))
        .add("Joins no network, since", Cell.text(node.getNetworkObstacle()))
        .add("Kept from before a restore", Cell.chips(node.getKeptContainersList()));
  }

  public DescriptionList capacity() {
    NodeCapacityMeters capacity = NodeCapacityMeters.of(node, usage);
    return new DescriptionList()
        .add("CPU used by tasks", capacity.cpuUsed())
        .add("CPU reserved", capacity.cpuReserved())
        .add("Memory used by tasks", capacity.memoryUsed())
        .add("Memory reserved", capacity.memoryReserved())
        .add("Disk of the engine", capacity.engineDisk())
        .add("Disk of Muster's home", capacity.homeDisk());
  }

  public List<PeerLink> links() {
    return node.getLinksList().stream().limit(LINKS_SHOWN).toList();
  }

  private static Cell buttons(PageContext context, Node node) {
    String name = node.getName();
    if (node.hasMaintenance()) return context.button(Action.END_MAINTENANCE, name);
    Cell buttons =
        switch (node.getAvailability()) {
          case AVAILABILITY_DRAIN -> context.button(Action.ACTIVATE, name);
          case AVAILABILITY_PAUSE ->
              context.button(Action.ACTIVATE, name).and(context.button(Action.DRAIN, name));
          case AVAILABILITY_ACTIVE, AVAILABILITY_UNSPECIFIED, UNRECOGNIZED ->
              context.button(Action.PAUSE_NODE, name).and(context.button(Action.DRAIN, name));
        };
    buttons = context.button(Action.START_MAINTENANCE, name).and(buttons);
    boolean removable = !node.getManager() && (node.getDown() || node.getTasks() == 0);
    return removable ? buttons.and(context.button(Action.REMOVE_NODE, name)) : buttons;
  }
}
