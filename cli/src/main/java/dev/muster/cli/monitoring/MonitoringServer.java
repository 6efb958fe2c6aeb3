package dev.muster.cli.monitoring;

import static java.util.Objects.requireNonNullElse;

import dev.muster.gateway.monitoring.NodeMetricsSource;
import dev.muster.gateway.monitoring.NodeScrapeTarget;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.http.HttpServer;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.HttpServerResponse;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Serves metrics, health checks and Prometheus discovery over plain HTTP. It is read-only. */
public final class MonitoringServer {
  private static final String TEXT = "text/plain; charset=utf-8";
  private static final String PROMETHEUS_TEXT = "text/plain; version=0.0.4; charset=utf-8";
  private static final String USAGE =
      "try /metrics, /healthz or /readyz; a gateway that has started also has /targets";
  private static final Pattern NODE_METRICS_PATH = Pattern.compile("/nodes/([^/]+)/metrics");

  private final ProcessHealthChecks health;
  private final ProcessMetrics metrics;
  private volatile @Nullable NodeMetricsSource nodes;
  private volatile boolean withAgent;

  public MonitoringServer(ProcessHealthChecks health, ProcessMetrics metrics) {
    this.health = health;
    this.metrics = metrics;
  }

  public Future<HttpServer> listen(Vertx vertx, String address, int port) {
    return vertx.createHttpServer().requestHandler(this::handle).listen(port, address);
  }

  /** Enables /targets and the proxying of nodes' metrics. Called when a gateway starts. */
  public void enableDiscovery(NodeMetricsSource targets, boolean agentInProcess) {
    withAgent = agentInProcess;
    nodes = targets;
  }

  /** Disables /targets and the proxying. Called when the gateway stops. */
  public void disableDiscovery() {
    nodes = null;
  }

  private void handle(HttpServerRequest request) {
    HttpServerResponse response = request.response();
    String path = requireNonNullElse(request.path(), "");
    Matcher nodePath = NODE_METRICS_PATH.matcher(path);
    NodeMetricsSource targets = nodes;
    if (path.equals("/metrics")) {
      send(response, PROMETHEUS_TEXT, metrics.scrape());
    } else if (path.equals("/healthz")) {
      health
          .findHungServices()
          .onSuccess(hung -> sendCheckResult(response, "ok", "not answering: ", hung));
    } else if (path.equals("/readyz")) {
      sendCheckResult(response, "ready", "not ready, waiting for: ", health.unmetConditions());
    } else if (targets != null && path.equals("/targets")) {
      String host =
          requireNonNullElse(request.getHeader("Host"), request.localAddress().toString());
      Future<JsonArray> groups =
          targets.targets().map(all -> discoveryTargets(all, host, withAgent));
      send(response, "application/json", groups.map(json -> json.encode() + "\n"));
    } else if (targets != null && nodePath.matches()) {
      send(response, PROMETHEUS_TEXT, targets.scrape(nodePath.group(1)));
    } else {
      sendText(response, 404, USAGE);
    }
  }

  private static void send(HttpServerResponse response, String type, Future<String> body) {
    body.onSuccess(text -> response.putHeader("Content-Type", type).end(text))
        .onFailure(cause -> sendText(response, 503, String.valueOf(cause.getMessage())));
  }

  private static void sendCheckResult(
      HttpServerResponse response, String okText, String failurePrefix, List<String> failing) {
    if (failing.isEmpty()) sendText(response, 200, okText);
    else sendText(response, 503, failurePrefix + String.join(", ", failing));
  }

  private static void sendText(HttpServerResponse response, int status, String line) {
    response.setStatusCode(status).putHeader("Content-Type", TEXT).end(line + "\n");
  }

  /**
   * Lists the nodes for Prometheus's HTTP service discovery. A node whose metrics port is open to
   * other hosts is scraped directly, and any other node through its gateway.
   *
   * @param requestHost the address at which the caller reached this process
   * @param withAgent whether the agent of the gateway's own node is in this process
   */
  static JsonArray discoveryTargets(
      List<NodeScrapeTarget> nodes, String requestHost, boolean withAgent) {
    var groups = new JsonArray();
    for (NodeScrapeTarget node : nodes) {
      if (!node.address().isEmpty()) groups.add(group(node, node.address(), "/metrics"));
      else if (node.own() && withAgent) groups.add(group(node, requestHost, "/metrics"));
      // Skip other managers: each lists itself, and must not be scraped twice.
      else if (node.connected() && (node.own() || !node.manager()))
        groups.add(group(node, requestHost, "/nodes/" + node.name() + "/metrics"));
    }
    return groups;
  }

  private static JsonObject group(NodeScrapeTarget node, String address, String path) {
    var labels =
        new JsonObject()
            .put("instance", node.name())
            .put("__metrics_path__", path)
            .put("__meta_muster_node_role", node.manager() ? "manager" : "worker");
    return new JsonObject().put("targets", List.of(address)).put("labels", labels);
  }
}
