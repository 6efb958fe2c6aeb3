package dev.muster.state;

import static java.util.Objects.requireNonNull;

import dev.muster.state.hazelcast.CacheReader;
import dev.muster.state.hazelcast.CacheWriter;
import dev.muster.state.hazelcast.ControllerPresence;
import dev.muster.state.hazelcast.HazelcastMemberSupervisor;
import dev.muster.state.hazelcast.LoopbackAddresses;
import dev.muster.state.hazelcast.LoopbackFirewall;
import dev.muster.state.hazelcast.TlsTunnel;
import dev.muster.state.ledger.LedgerMembership;
import dev.muster.state.ledger.LedgerServer;
import dev.muster.trust.TlsCredentials;
import io.micrometer.core.instrument.MeterRegistry;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executors;
import org.jspecify.annotations.Nullable;

/**
 * Hosts the cluster's state in a manager's process: a ledger member, a Hazelcast member, and the writer that fills the cache from the ledger.
 */
public final class StateMember implements SharedState {
  private static final StateTimeouts TIMING = StateTimeouts.STANDARD;

  private final Vertx vertx;
  private final LedgerServer server;
  private final LoopbackFirewall fence;
  private final HazelcastMemberSupervisor grid;
  private final CacheWriter copier;
  private final HazelcastReplicaFactory replicas;
  private final ControllerPresence presence;
  private final List<CacheReader> readers = new CopyOnWriteArrayList<>();
  private final String host;
  private volatile @Nullable TlsTunnel tunnel;

  private StateMember(Vertx vertx, Path folder, TlsCredentials manager, StateAddress listen) {
    this.vertx = vertx;
    host = listen.host();
    server = LedgerServer.start(folder, manager, host, listen.ledgerPort());
    fence = LoopbackFirewall.raise(new LoopbackAddresses(manager.identity().cluster()));
    grid =
        new HazelcastMemberSupervisor(
            vertx, manager, server, server.ledger()::managers, TIMING.check());
    copier = new CacheWriter(server.ledger(), grid::hosted, TIMING.check(), TIMING.feedRetention());
    replicas = new HazelcastReplicaFactory(grid, server, TIMING);
    presence = new ControllerPresence(grid, manager.identity().name());
  }

  /**
   * Opens the ledger in the folder, or creates it there. A cluster's only manager has applied its whole log when this completes; any other manager may still be waiting for a quorum. On failure nothing is left running, and the message is meant for the operator.
   *
   * @param listen a port of 0 is chosen by the system
   */
  public static Future<StateMember> start(
      Vertx vertx,
      Path folder,
      TlsCredentials manager,
      StateAddress listen,
      MeterRegistry metrics) {
    return vertx
        .executeBlocking(() -> new StateMember(vertx, folder, manager, listen), false)
        .compose(
            member ->
                member
                    .open(manager, listen.tunnelPort(), metrics)
                    .map(member)
                    .recover(
                        failure ->
                            member.close().transform(closed -> Future.failedFuture(failure))));
  }

  public LedgerMembership group() {
    return server;
  }

  /**
   * The address with the ports that were actually bound.
   */
  public StateAddress address() {
    return new StateAddress(host, server.port(), requireNonNull(tunnel).port());
  }

  /**
   * Opens the gateway's replica. Its reports reach the other replicas through the cache.
   */
  public Future<LedgerReplica> ledgerReplica(Context context) {
    var replica = new LocalLedgerReplica(context, server, copier, TIMING);
    var reader = new CacheReader(grid::joined, replica, TIMING.check());
    readers.add(reader);
    reader.start();
    return replica.load();
  }

  @Override
  public Future<StateReplica> replica(Context context) {
    return replicas.open(context);
  }

  @Override
  public ControllerPresence presence() {
    return presence;
  }

  @Override
  public Future<Void> close() {
    replicas.close();
    presence.close();
    readers.forEach(CacheReader::close);
    TlsTunnel exit = tunnel;
    Future<?> copy =
        blocking(vertx, copier::close)
            .eventually(() -> blocking(vertx, grid::close))
            .eventually(() -> exit == null ? Future.succeededFuture() : exit.close())
            .eventually(() -> blocking(vertx, fence::close));
    return Future.join(blocking(vertx, server::close), copy).mapEmpty();
  }

  private Future<?> open(TlsCredentials manager, int tunnelPort, MeterRegistry metrics) {
    return TlsTunnel.exit(vertx, manager, host, tunnelPort, grid::port)
        .compose(
            exit -> {
              tunnel = exit;
              LedgerMetrics.register(metrics, server, copier);
              return Future.fromCompletionStage(grid.start(), vertx.getOrCreateContext());
            })
        .onSuccess(settled -> copier.start());
  }

  private static Future<?> blocking(Vertx vertx, Runnable work) {
    return vertx.executeBlocking(Executors.callable(work), false);
  }
}
