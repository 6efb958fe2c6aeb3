package dev.muster.cli.monitoring;

import dev.muster.gateway.monitoring.ScrapeTarget;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.List;

/** Lists the cluster's nodes in the format of Prometheus's HTTP service discovery. */
final class PrometheusDiscovery {
  private PrometheusDiscovery() {}

  /**
   * A node whose metrics port is open to other hosts is scraped directly, and any other node
   * through its gateway.
   *
   * @param requestHost the address at which the caller reached this process
   * @param withAgent whether the agent of the gateway's own node is in this process
   */
  static JsonArray targets(List<ScrapeTarget> nodes, String requestHost, boolean withAgent) {
    var groups = new JsonArray();
    for (ScrapeTarget node : nodes) {
      if (!node.address().isEmpty()) groups.add(group(node, node.address(), "/metrics"));
      else if (node.own() && withAgent) groups.add(group(node, requestHost, "/metrics"));
      // Skip other managers: each lists itself, and must not be scraped twice.
      else if (node.connected() && (node.own() || !node.manager()))
        groups.add(group(node, requestHost, "/nodes/" + node.name() + "/metrics"));
    }
    return groups;
  }

  private static JsonObject group(ScrapeTarget node, String address, String path) {
    var labels =
        new JsonObject()
            .put("instance", node.name())
            .put("__metrics_path__", path)
            .put("__meta_muster_node_role", node.manager() ? "manager" : "worker");
    return new JsonObject().put("targets", List.of(address)).put("labels", labels);
  }
}
