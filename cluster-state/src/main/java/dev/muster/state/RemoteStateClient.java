package dev.muster.state;

import dev.muster.state.hazelcast.ControllerHeartbeats;
import dev.muster.state.hazelcast.HazelcastClientConnection;
import dev.muster.state.hazelcast.HazelcastFirewallRule;
import dev.muster.state.hazelcast.TlsTunnel;
import dev.muster.state.ledger.LedgerClient;
import dev.muster.trust.CertificateRole;
import dev.muster.trust.CredentialSource;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import java.io.IOException;
import java.security.cert.CertificateException;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Connects to the ledger and the cache in another process, for a controller that runs on its own.
 * While that process is unreachable, views stop updating and commits fail. Both resume
 * automatically.
 */
public final class RemoteStateClient implements ClusterStateAccess {
  private static final Logger LOG = LoggerFactory.getLogger(RemoteStateClient.class);
  private static final StateTimeouts TIMEOUTS = StateTimeouts.STANDARD;

  private final Vertx vertx;
  private final TlsTunnel tunnel;
  private final LedgerClient ledger;
  private final HazelcastClientConnection hazelcast;
  private final HazelcastReplicaFactory replicas;
  private final ControllerHeartbeats presence;
  private final HazelcastFirewallRule firewall;

  private RemoteStateClient(
      Vertx vertx,
      CredentialSource credentials,
      StateEndpoint member,
      TlsTunnel tunnel,
      HazelcastFirewallRule firewall) {
    this.vertx = vertx;
    this.firewall = firewall;
    this.tunnel = tunnel;
    ledger = new LedgerClient(credentials, member.host(), member.ledgerPort(), TIMEOUTS.attempt());
    hazelcast =
        new HazelcastClientConnection(
            credentials.current().identity().cluster(), tunnel, TIMEOUTS.attempt());
    replicas = new HazelcastReplicaFactory(hazelcast, ledger, TIMEOUTS);
    presence = new ControllerHeartbeats(hazelcast, credentials.current().identity().name());
  }

  /**
   * Completes once the member answers, however long that takes. Fails only if waiting cannot help:
   * the credentials are not a manager's, or the member belongs to another cluster.
   */
  public static Future<RemoteStateClient> connect(
      Vertx vertx, CredentialSource credentials, StateEndpoint member) {
    if (credentials.current().identity().role() != CertificateRole.MANAGER) {
      return Future.failedFuture(
          new IllegalArgumentException(
              "the cluster's state is open to managers only, and the certificate is "
                  + credentials.current()));
    }
    String cluster = credentials.current().identity().cluster();
    return vertx
        .executeBlocking(() -> HazelcastFirewallRule.install(cluster), false)
        .compose(firewall -> connect(vertx, credentials, member, firewall));
  }

  private static Future<RemoteStateClient> connect(
      Vertx vertx,
      CredentialSource credentials,
      StateEndpoint member,
      HazelcastFirewallRule firewall) {
    return TlsTunnel.openClientEnd(vertx, credentials, member.host(), member.tunnelPort())
        .compose(
            tunnel -> {
              Callable<RemoteStateClient> create =
                  () -> new RemoteStateClient(vertx, credentials, member, tunnel, firewall);
              Promise<Void> reached = Promise.promise();
              String address = member.host() + ":" + member.tunnelPort();
              probeUntilReachable(vertx, tunnel, address, true, reached);
              return reached
                  .future()
                  .compose(up -> vertx.executeBlocking(create, false))
                  .onFailure(failure -> tunnel.close());
            })
        .onFailure(failure -> vertx.executeBlocking(Executors.callable(firewall::close), false));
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
    ledger.close();
    return vertx
        .executeBlocking(Executors.callable(hazelcast::close), false)
        .eventually(tunnel::close)
        .eventually(() -> vertx.executeBlocking(Executors.callable(firewall::close), false))
        .mapEmpty();
  }

  private static void probeUntilReachable(
      Vertx vertx, TlsTunnel tunnel, String address, boolean first, Promise<Void> reached) {
    tunnel
        .probe()
        .onSuccess(reached::complete)
        .onFailure(
            failure -> {
              if (isCertificateError(failure)) {
                reached.fail(
                    new IOException(
                        address + " is not a manager of this certificate's cluster", failure));
                return;
              }
              if (first)
                LOG.info("Waiting for the manager at {}: {}", address, failure.getMessage());
              vertx.setTimer(
                  TIMEOUTS.retry().toMillis(),
                  id -> probeUntilReachable(vertx, tunnel, address, false, reached));
            });
  }

  private static boolean isCertificateError(@Nullable Throwable failure) {
    return failure != null
        && (failure instanceof CertificateException || isCertificateError(failure.getCause()));
  }
}
