package dev.muster.gateway.monitoring;

import dev.muster.gateway.agents.AgentSessions;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.rules.Subnet;
import dev.muster.state.LedgerReplica;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;

/** Exports the cluster's metrics, logs its events and lists the nodes to scrape. Thread-safe. */
public final class ClusterMonitor implements NodeMetricsSource {
  private final Context context;
  private final ClusterView view;
  private final AgentSessions agents;
  private final String ownNodeId;
  private final Subnet addressPool;
  private final DynamicMeters clusterMeters;
  private final UsageMetrics usage;
  private final TaskStartLatencyMetric startTimer;

  /** Must be created on the gateway's context. */
  public ClusterMonitor(
      Context context,
      LedgerReplica replica,
      AgentSessions agents,
      String ownNodeId,
      Subnet addressPool,
      MeterRegistry metrics) {
    this.context = context;
    this.view = replica.view();
    this.agents = agents;
    this.ownNodeId = ownNodeId;
    this.addressPool = addressPool;
    clusterMeters = new DynamicMeters(metrics);
    usage = new UsageMetrics(view, agents.stats(), metrics);
    startTimer = new TaskStartLatencyMetric(view, metrics);
    EventLogger.start(replica, startTimer::onEvent);
    Gauge.builder("muster.gateway.agents", agents::connected)
        .description("Agents with a stream to this gateway")
        .register(metrics);
  }

  /**
   * Brings the cluster's metrics up to date.
   *
   * @param leads false removes the metrics. Agents report only to the leader; a follower gets their
   *     reports late or not at all, and would raise false alarms.
   */
  public Future<Void> refresh(boolean leads) {
    return onContext(
        () -> {
          clusterMeters.update(leads ? ClusterMetrics.of(view, addressPool) : Map.of());
          startTimer.syncTimers();
          return usage.refresh(leads);
        });
  }

  @Override
  public Future<List<NodeScrapeTarget>> targets() {
    return onContext(
        () -> Future.succeededFuture(view.nodes().stream().map(this::scrapeTarget).toList()));
  }

  @Override
  public Future<String> scrape(String name) {
    return onContext(
        () ->
            view.nodes().stream()
                .filter(node -> node.name().equals(name))
                .findFirst()
                .map(node -> agents.scrape(node.id()))
                .orElseGet(() -> Future.failedFuture("there is no such node")));
  }

  private NodeScrapeTarget scrapeTarget(NodeView node) {
    return new NodeScrapeTarget(
        node.name(),
        node.record().getManager(),
        node.id().equals(ownNodeId),
        agents.isReachable(node.id()),
        node.facts().getMetricsAddress());
  }

  private <T> Future<T> onContext(Supplier<Future<T>> work) {
    Promise<Void> turn = Promise.promise();
    Future<T> result = turn.future().compose(given -> work.get());
    context.runOnContext(given -> turn.complete());
    return result;
  }
}
