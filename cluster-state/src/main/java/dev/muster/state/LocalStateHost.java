package dev.muster.state;

import static java.util.Objects.requireNonNull;

import dev.muster.rules.HistogramBuckets;
import dev.muster.state.hazelcast.CacheReader;
import dev.muster.state.hazelcast.CacheWriter;
import dev.muster.state.hazelcast.ControllerHeartbeats;
import dev.muster.state.hazelcast.HazelcastFirewallRule;
import dev.muster.state.hazelcast.HazelcastMemberSupervisor;
import dev.muster.state.hazelcast.TlsTunnel;
import dev.muster.state.ledger.LedgerMembership;
import dev.muster.state.ledger.LedgerServer;
import dev.muster.trust.CredentialSource;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executors;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Hosts the cluster's state in a manager's process: a ledger member, a Hazelcast member, and the
 * writer that fills the cache from the ledger.
 */
public final class LocalStateHost implements ClusterStateAccess {
  private static final StateTimeouts TIMEOUTS = StateTimeouts.STANDARD;

  private final Vertx vertx;
  private final LedgerServer server;
  private final HazelcastFirewallRule firewall;
  private final HazelcastMemberSupervisor hazelcast;
  private final CacheWriter cacheWriter;
  private final HazelcastReplicaFactory replicas;
  private final ControllerHeartbeats presence;
  private final List<CacheReader> readers = new CopyOnWriteArrayList<>();
  private final String host;
  private volatile @Nullable TlsTunnel tunnel;

  private LocalStateHost(
      Vertx vertx, Path folder, CredentialSource credentials, StateEndpoint listen) {
    this.vertx = vertx;
    host = listen.host();
    server = LedgerServer.start(folder, credentials, host, listen.ledgerPort());
    firewall = HazelcastFirewallRule.install(credentials.current().identity().cluster());
    hazelcast =
        new HazelcastMemberSupervisor(
            vertx, credentials, server, server.ledger()::managers, TIMEOUTS.cachePoll());
    cacheWriter =
        new CacheWriter(
            server.ledger(), hazelcast::dataMember, TIMEOUTS.cachePoll(), TIMEOUTS.feedRetention());
    replicas = new HazelcastReplicaFactory(hazelcast, server, TIMEOUTS);
    presence = new ControllerHeartbeats(hazelcast, credentials.current().identity().name());
  }

  /**
   * Opens the ledger in the folder, or creates it there. A cluster's only manager has applied its
   * whole log when this completes; any other manager may still be waiting for a quorum. On failure
   * nothing is left running, and the message is meant for the operator.
   *
   * @param listen a port of 0 is chosen by the system
   */
  public static Future<LocalStateHost> start(
      Vertx vertx,
      Path folder,
      CredentialSource credentials,
      StateEndpoint listen,
      MeterRegistry metrics) {
    return vertx
        .executeBlocking(() -> new LocalStateHost(vertx, folder, credentials, listen), false)
        .compose(member -> member.open(credentials, listen.tunnelPort(), metrics));
  }

  public LedgerMembership membership() {
    return server;
  }

  /** The address with the ports that were actually bound. */
  public StateEndpoint address() {
    return new StateEndpoint(host, server.port(), requireNonNull(tunnel).port());
  }

  /** Opens the gateway's replica. Its reports reach the other replicas through the cache. */
  public Future<LedgerReplica> ledgerReplica(Context context) {
    var replica = new LocalLedgerReplica(context, server, cacheWriter, TIMEOUTS);
    var reader = new CacheReader(hazelcast::liteMember, replica, TIMEOUTS.cachePoll());
    readers.add(reader);
    reader.start();
    return replica.load();
  }

  @Override
  public Future<StateReplica> replica(Context context) {
    return replicas.open(context);
  }

  @Override
  public ControllerHeartbeats presence() {
    return presence;
  }

  @Override
  public Future<Void> close() {
    replicas.close();
    presence.close();
    readers.forEach(CacheReader::close);
    TlsTunnel tunnelServer = tunnel;
    Future<?> cacheClosed =
        blocking(cacheWriter::close)
            .eventually(() -> blocking(hazelcast::close))
            .eventually(
                () -> tunnelServer == null ? Future.succeededFuture() : tunnelServer.close())
            .eventually(() -> blocking(firewall::close));
    return Future.join(blocking(server::close), cacheClosed).mapEmpty();
  }

  private Future<LocalStateHost> open(
      CredentialSource credentials, int tunnelPort, MeterRegistry metrics) {
    return TlsTunnel.openServerEnd(vertx, credentials, host, tunnelPort, hazelcast::port)
        .compose(
            tunnelServer -> {
              tunnel = tunnelServer;
              registerMetrics(metrics);
              return Future.fromCompletionStage(hazelcast.start(), vertx.getOrCreateContext());
            })
        .onSuccess(started -> cacheWriter.start())
        .map(this)
        .recover(failure -> close().transform(closed -> Future.failedFuture(failure)));
  }

  private Future<?> blocking(Runnable work) {
    return vertx.executeBlocking(Executors.callable(work), false);
  }

  private void registerMetrics(MeterRegistry metrics) {
    gauge(metrics, "index", "The index of the ledger's last change", server.ledger()::index);
    gauge(
        metrics,
        "leader",
        "Whether this member leads the ledger",
        () -> server.status().isLeader() ? 1 : 0);
    gauge(
        metrics,
        "quorum",
        "Whether this member is in touch with a leader that has a quorum",
        () -> server.status().leaderless() ? 0 : 1);
    gauge(metrics, "members", "The ledger's voting members", () -> server.voters().size());
    Timer commits =
        Timer.builder("muster.ledger.commit")
            .description("From a batch's arrival until it is durable and applied")
            .serviceLevelObjectives(HistogramBuckets.forQuickCalls())
            .register(metrics);
    server.timeCommits(commits::record);
    FunctionCounter.builder("muster.hazelcast.builds", cacheWriter, CacheWriter::builds)
        .description("Times that the copy in Hazelcast was built from the ledger")
        .register(metrics);
  }

  private static void gauge(
      MeterRegistry metrics, String name, String description, Supplier<Number> value) {
    Gauge.builder("muster.ledger." + name, value).description(description).register(metrics);
  }
}
