package dev.muster.cli.monitoring;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.gateway.monitoring.NodeScrapeTarget;
import io.vertx.core.json.JsonObject;
import java.util.List;
import org.junit.jupiter.api.Test;

class MonitoringServerTest {
  private static final List<NodeScrapeTarget> NODES =
      List.of(
          new NodeScrapeTarget("own", true, true, true, ""),
          new NodeScrapeTarget("peer", true, false, true, ""),
          new NodeScrapeTarget("open", true, false, false, "192.0.2.3:7380"),
          new NodeScrapeTarget("closed", false, false, true, ""),
          new NodeScrapeTarget("elsewhere", false, false, false, ""));

  @Test
  void eachNodeIsListedWhereItCanBeScrapedAndNoManagerIsRelayed() {
    assertThat(urls(true))
        .containsExactly(
            "own here:7380/metrics",
            "open 192.0.2.3:7380/metrics",
            "closed here:7380/nodes/closed/metrics");
  }

  @Test
  void aGatewaysOwnAgentIsRelayedWhenItIsAProcessOfItsOwn() {
    assertThat(urls(false)).contains("own here:7380/nodes/own/metrics");
  }

  private static List<String> urls(boolean withAgent) {
    return MonitoringServer.discoveryTargets(NODES, "here:7380", withAgent).stream()
        .map(JsonObject.class::cast)
        .map(
            group -> {
              JsonObject labels = group.getJsonObject("labels");
              return labels.getString("instance")
                  + " "
                  + group.getJsonArray("targets").getString(0)
                  + labels.getString("__metrics_path__");
            })
        .toList();
  }
}
