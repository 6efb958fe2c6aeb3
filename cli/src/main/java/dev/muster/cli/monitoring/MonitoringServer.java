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

/**
 * Serves metrics, health checks and Prometheus discovery over plain HTTP. It is read-only.
 */
public final class MonitoringServer {
  private static final String TEXT = "text/plain; charset=utf-8";
  private static final String EXPOSITION = "text/plain; version=0.0.4; charset=utf-8";
  private static final Pattern RELAYED = Pattern.compile("/nodes/([^/]+)/metrics");

  private final HealthChecks health;
  private final ProcessMetrics metrics;
  private volatile @Nullable ScrapeTargets nodes;
  private volatile boolean withAgent;

  public MonitoringServer(HealthChecks health, ProcessMetrics metrics) {
    this.health = health;
    this.metrics = metrics;
  }

  public Future<HttpServer> listen(Vertx vertx, String address, int port) {
    return vertx.createHttpServer().requestHandler(this::answer).listen(port, address);
  }

  /**
   * Enables /targets and the proxying of nodes' metrics. Called when a gateway starts.
   */
  public void discover(ScrapeTargets known, boolean agentInProcess) {
    withAgent = agentInProcess;
    nodes = known;
  }

  /**
   * Disables /targets and the proxying. Called when the gateway stops.
   */
  public void forgetNodes() {
    nodes = null;
  }

  private void answer(HttpServerRequest request) {
    HttpServerResponse response = request.response();
    String path = Objects.requireNonNullElse(request.path(), "");
    Matcher relayed = RELAYED.matcher(path);
    ScrapeTargets known = nodes;
    if (path.equals("/metrics")) {
      send(response, EXPOSITION, metrics.scrape());
    } else if (path.equals("/healthz")) {
      health.hung().onSuccess(hung -> judge(response, "ok", "not answering: ", hung));
    } else if (path.equals("/readyz")) {
      judge(response, "ready", "not ready, waiting for: ", health.unmet());
    } else if (known != null && path.equals("/targets")) {
      String asked =
          Objects.requireNonNullElse(request.getHeader("Host"), request.localAddress().toString());
      send(
          response,
          "application/json",
          known
              .endpoints()
              .map(all -> PrometheusDiscovery.targets(all, asked, withAgent).encode() + "\n"));
    } else if (known != null && relayed.matches()) {
      send(response, EXPOSITION, known.scrape(relayed.group(1)));
    } else {
      say(
          response,
          404,
          "try /metrics, /healthz or /readyz; a gateway that has started also has /targets");
    }
  }

  private static void send(HttpServerResponse response, String type, Future<String> body) {
    body.onSuccess(text -> response.putHeader("Content-Type", type).end(text))
        .onFailure(cause -> say(response, 503, String.valueOf(cause.getMessage())));
  }

  private static void judge(
      HttpServerResponse response, String good, String bad, List<String> faults) {
    if (faults.isEmpty()) say(response, 200, good);
    else say(response, 503, bad + String.join(", ", faults));
  }

  private static void say(HttpServerResponse response, int status, String line) {
    response.setStatusCode(status).putHeader("Content-Type", TEXT).end(line + "\n");
  }
}
