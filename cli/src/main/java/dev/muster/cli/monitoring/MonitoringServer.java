package dev.muster.cli.monitoring;

import dev.muster.gateway.monitoring.ScrapeTargets;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.http.HttpServer;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.HttpServerResponse;
import java.util.List;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Serves metrics, health checks and Prometheus discovery over plain HTTP. It is read-only. */
public final class MonitoringServer {
  private static final String TEXT = "text/plain; charset=utf-8";
  private static final String PROMETHEUS_TEXT = "text/plain; version=0.0.4; charset=utf-8";
  private static final Pattern NODE_METRICS_PATH = Pattern.compile("/nodes/([^/]+)/metrics");

  private final HealthChecks health;
  private final ProcessMetrics metrics;
  private volatile @Nullable ScrapeTargets nodes;
  private volatile boolean withAgent;

  public MonitoringServer(HealthChecks health, ProcessMetrics metrics) {
    this.health = health;
    this.metrics = metrics;
  }

  public Future<HttpServer> listen(Vertx vertx, String address, int port) {
    return vertx.createHttpServer().requestHandler(this::handle).listen(port, address);
  }

  /** Enables /targets and the proxying of nodes' metrics. Called when a gateway starts. */
  public void enableDiscovery(ScrapeTargets targets, boolean agentInProcess) {
    withAgent = agentInProcess;
    nodes = targets;
  }

  /** Disables /targets and the proxying. Called when the gateway stops. */
  public void disableDiscovery() {
    nodes = null;
  }

  private void handle(HttpServerRequest request) {
    HttpServerResponse response = request.response();
    String path = Objects.requireNonNullElse(request.path(), "");
    Matcher nodePath = NODE_METRICS_PATH.matcher(path);
    ScrapeTargets targets = nodes;
    if (path.equals("/metrics")) {
      send(response, PROMETHEUS_TEXT, metrics.scrape());
    } else if (path.equals("/healthz")) {
      health
          .findHungServices()
          .onSuccess(hung -> sendCheckResult(response, "ok", "not answering: ", hung));
    } else if (path.equals("/readyz")) {
      sendCheckResult(response, "ready", "not ready, waiting for: ", health.unmetConditions());
    } else if (targets != null && path.equals("/targets")) {
      String requestHost =
          Objects.requireNonNullElse(request.getHeader("Host"), request.localAddress().toString());
      send(
          response,
          "application/json",
          targets
              .targets()
              .map(
                  all -> PrometheusDiscovery.targets(all, requestHost, withAgent).encode() + "\n"));
    } else if (targets != null && nodePath.matches()) {
      send(response, PROMETHEUS_TEXT, targets.scrape(nodePath.group(1)));
    } else {
      sendText(
          response,
          404,
          "try /metrics, /healthz or /readyz; a gateway that has started also has /targets");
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
}
