package dev.muster.console.pages;

import dev.muster.api.v1.GetOverviewRequest;
import dev.muster.api.v1.ListEventsRequest;
import dev.muster.api.v1.ListNodesRequest;
import dev.muster.api.v1.ListNodesResponse;
import dev.muster.api.v1.Node;
import dev.muster.api.v1.Overview;
import dev.muster.console.client.ClusterReader;
import dev.muster.console.view.DisplayText;
import dev.muster.console.view.StatusBadge;
import dev.muster.console.view.Table;
import dev.muster.console.view.Tone;
import dev.muster.rest.ApiRoute;
import java.util.List;

/** What is wrong and why; then what is changing; then the rest, in brief. */
public record OverviewPage(
    Heading heading,
    Overview overview,
    List<ProblemGroup> problems,
    ListNodesResponse nodes,
    Table stacks,
    Table events)
    implements Page {
  private static final int NODES_SHOWN = 8;
  private static final int EVENTS_SHOWN = 8;

  static OverviewPage read(PageContext context, ClusterReader cluster) {
    var sums =
        cluster.start(
            ApiRoute.GET_OVERVIEW, GetOverviewRequest.newBuilder(), Overview.getDefaultInstance());
    var nodes = cluster.nodes(ListNodesRequest.newBuilder().setLimit(NODES_SHOWN));
    var events = cluster.events(ListEventsRequest.newBuilder().setLimit(EVENTS_SHOWN));
    Overview overview = sums.get();
    return new OverviewPage(
        Heading.of("overview", context.deployButton("Deploy a stack", "")),
        overview,
        ProblemGroup.of(context, overview.getProblemsList()),
        nodes.get(),
        SharedTables.stacks(overview.getStacksList()),
        SharedTables.events(events.get().getEventsList()));
  }

  public List<Node> faultyNodes() {
    return nodes.getNodesList().stream().filter(node -> node.getFaultsCount() > 0).toList();
  }

  /** The whole cluster in one line. A node's fault counts once, however many services it hits. */
  public StatusBadge verdict() {
    boolean nodesApart =
        nodes.getFaulty() > 0 && problems.stream().noneMatch(ProblemGroup::isOfNodes);
    int causes =
        problems.stream().mapToInt(group -> group.isOfNodes() ? 1 : group.entries().size()).sum();
    int unlisted = overview.getProblemCount() - overview.getProblemsCount();
    int count = causes + unlisted + (nodesApart ? 1 : 0) + overview.getWarningsCount();
    if (count > 0)
      return new StatusBadge(
          Tone.BAD,
          DisplayText.count(count, "problem") + (count == 1 ? " needs" : " need") + " attention");
    if (overview.getRolloutCount() > 0)
      return new StatusBadge(
          Tone.BUSY,
          "No problems, and "
              + DisplayText.count(overview.getRolloutCount(), "change")
              + " under way");
    return new StatusBadge(
        Tone.GOOD,
        overview.getServiceCount() == 0 ? "Ready for a first stack" : "Everything is healthy");
  }

  public String totals() {
    return "%s of %s running · %s · %s of %s ready%s"
        .formatted(
            DisplayText.number(overview.getRunning()),
            DisplayText.count(overview.getWanted(), "replica"),
            DisplayText.count(overview.getServiceCount(), "service"),
            DisplayText.number(nodes.getReady()),
            DisplayText.count(nodes.getTotal(), "node"),
            nodes.getFaulty() == 0
                ? ""
                : ", " + DisplayText.number(nodes.getFaulty()) + " with a fault");
  }
}
