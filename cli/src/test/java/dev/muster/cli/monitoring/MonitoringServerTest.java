package dev.muster.cli.monitoring;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.gateway.monitoring.ScrapeTarget;
import io.vertx.core.json.JsonObject;
import java.util.List;
import org.junit.jupiter.api.Test;

class MonitoringServerTest {
  private static final List<ScrapeTarget> NODES =
      List.of(
          new ScrapeTarget("own", true, true, true, ""),
          new ScrapeTarget("peer", true, false, true, ""),
          new ScrapeTarget("open", true, false, false, "192.0.2.3:7380"),
          new ScrapeTarget("closed", false, false, true, ""),
          new ScrapeTarget("elsewhere", false, false, false, ""));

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
