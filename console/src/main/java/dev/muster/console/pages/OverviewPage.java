package dev.muster.console.pages;

import dev.muster.api.v1.GetOverviewRequest;
import dev.muster.api.v1.ListEventsRequest;
import dev.muster.api.v1.ListNodesRequest;
import dev.muster.api.v1.ListNodesResponse;
import dev.muster.api.v1.Node;
import dev.muster.api.v1.Overview;
import dev.muster.console.client.ClusterReader;
import dev.muster.console.view.Status;
import dev.muster.console.view.Table;
import dev.muster.console.view.Tone;
import dev.muster.console.view.Words;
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

  static OverviewPage read(Visit visit, ClusterReader cluster) {
    var sums =
        cluster.start(
            ApiRoute.GET_OVERVIEW, GetOverviewRequest.newBuilder(), Overview.getDefaultInstance());
    var nodes = cluster.nodes(ListNodesRequest.newBuilder().setLimit(NODES_SHOWN));
    var events = cluster.events(ListEventsRequest.newBuilder().setLimit(EVENTS_SHOWN));
    Overview overview = sums.get();
    return new OverviewPage(
        Heading.of("overview", visit.deployButton("Deploy a stack", "")),
        overview,
        ProblemGroup.of(visit, overview.getProblemsList()),
        nodes.get(),
        Tables.stacks(overview.getStacksList()),
        Tables.events(events.get().getEventsList()));
  }

  public List<Node> faultyNodes() {
    return nodes.getNodesList().stream().filter(node -> node.getFaultsCount() > 0).toList();
  }

  /** The whole cluster in one line. */
  public Status verdict() {
    int count = overview.getProblemCount() + nodes.getFaulty() + overview.getWarningsCount();
    if (count > 0)
      return new Status(
          Tone.BAD,
          Words.count(count, "problem") + (count == 1 ? " needs" : " need") + " attention");
    if (overview.getRolloutCount() > 0)
      return new Status(
          Tone.BUSY,
          "No problems, and " + Words.count(overview.getRolloutCount(), "change") + " under way");
    return new Status(
        Tone.GOOD,
        overview.getServiceCount() == 0 ? "Ready for a first stack" : "Everything is healthy");
  }

  public String totals() {
    return "%s of %s running · %s · %s of %s ready"
        .formatted(
            Words.number(overview.getRunning()),
            Words.count(overview.getWanted(), "replica"),
            Words.count(overview.getServiceCount(), "service"),
            Words.number(nodes.getReady()),
            Words.count(nodes.getTotal(), "node"));
  }
}
