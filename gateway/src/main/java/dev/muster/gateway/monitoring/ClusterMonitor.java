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
import java.util.function.Supplier;

/**
 * Exports the cluster's metrics, logs its events and lists the nodes to scrape. Thread-safe.
 */
public final class ClusterMonitor implements ScrapeTargets {
  private final Context context;
  private final ClusterView view;
  private final AgentSessions agents;
  private final String ownNode;
  private final Subnet addressPool;
  private final DynamicMeters series;
  private final TaskStartTimer starts;

  /**
   * Must be created on the gateway's context.
   */
  public ClusterMonitor(
      Context context,
      LedgerReplica replica,
      AgentSessions agents,
      String ownNode,
      Subnet addressPool,
      MeterRegistry metrics) {
    this.context = context;
    this.view = replica.view();
    this.agents = agents;
    this.ownNode = ownNode;
    this.addressPool = addressPool;
    series = new DynamicMeters(metrics);
    starts = new TaskStartTimer(view, metrics);
    EventSubscription.follow(
        replica,
        event -> {
          // Only the leader logs. Every manager gets each event, and old events again after a
          // restart.
          if (!replica.group().standing().leads()) return;
          EventLogger.write(event);
          starts.note(event);
        });
    Gauge.builder("muster.gateway.agents", agents::connected)
        .description("Agents with a stream to this gateway")
        .register(metrics);
  }

  /**
   * Brings the cluster's metrics up to date.
   *
   * @param leads false removes the metrics. Agents report only to the leader; a follower gets their reports late or not at all, and would raise false alarms.
   */
  public Future<Void> count(boolean leads) {
    return onContext(
        () -> {
          series.show(leads ? ClusterMetrics.of(view, addressPool) : List.of());
          starts.tidy();
          return Future.succeededFuture();
        });
  }

  @Override
  public Future<List<ScrapeTarget>> endpoints() {
    return onContext(
        () -> Future.succeededFuture(view.nodes().stream().map(this::endpoint).toList()));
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

  private ScrapeTarget endpoint(NodeView node) {
    return new ScrapeTarget(
        node.name(),
        node.record().getManager(),
        node.id().equals(ownNode),
        agents.reaches(node.id()),
        node.facts().getMetricsAddress());
  }

  private <T> Future<T> onContext(Supplier<Future<T>> work) {
    Promise<Void> turn = Promise.promise();
    Future<T> result = turn.future().compose(given -> work.get());
    context.runOnContext(given -> turn.complete());
    return result;
  }
}
