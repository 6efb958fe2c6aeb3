package dev.muster.gateway.authority;

import dev.muster.gateway.leader.LeaderTracker;
import dev.muster.gateway.leader.ManagerClientOptions;
import dev.muster.model.authority.KeyRotationStep;
import dev.muster.model.authority.RotationChanges;
import dev.muster.model.authority.RotationReconciler;
import dev.muster.model.authority.RotationState;
import dev.muster.model.view.ManagerList;
import dev.muster.protocol.v1.AgentGatewayGrpcClient;
import dev.muster.protocol.v1.ExchangeKeysResponse;
import dev.muster.state.commit.CommitQueue;
import dev.muster.state.ledger.LedgerMembership;
import dev.muster.store.v1.ManagerKeyState;
import dev.muster.store.v1.ManagerRecord;
import dev.muster.trust.CertificateAuthority;
import dev.muster.trust.Keyring;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.net.SocketAddress;
import io.vertx.grpc.client.GrpcClient;
import java.security.GeneralSecurityException;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs on every manager. It changes the manager's keyring, one step at a time, to what the ledger's
 * stage of the rotation asks for, and tells the leader once that is on disk. On the leader it also
 * moves the rotation on.
 *
 * <p>Keys go from manager to manager, and never into the ledger, whose log outlives them.
 */
public final class KeyringReconciler {
  private static final Logger LOG = LoggerFactory.getLogger(KeyringReconciler.class);
  private static final Duration POLL_INTERVAL = Duration.ofMillis(200);
  private static final Duration RETRY_DELAY = Duration.ofSeconds(1);
  private static final Duration CALL_TIMEOUT = Duration.ofSeconds(5);

  private final Vertx vertx;
  private final ClusterKeys keys;
  private final LeaderTracker leader;
  private final LedgerMembership membership;
  private final CommitQueue commits;
  private final String nodeId;
  private boolean busy;
  private String lastFailure = "";

  /** Starts a timer, which stops when the calling verticle is undeployed. */
  public KeyringReconciler(
      Vertx vertx,
      ClusterKeys keys,
      LeaderTracker leader,
      LedgerMembership membership,
      CommitQueue commits) {
    this.vertx = vertx;
    this.keys = keys;
    this.leader = leader;
    this.membership = membership;
    this.commits = commits;
    nodeId = keys.store().credentials().current().identity().name();
    vertx.setPeriodic(POLL_INTERVAL.toMillis(), timer -> reconcile());
  }

  /** On the leader: records another manager's keys, and answers with this one's. */
  public Future<ExchangeKeysResponse> exchange(String managerId, ManagerKeyState state) {
    return record(managerId, state)
        .map(
            done ->
                ExchangeKeysResponse.newBuilder().addAllKeyring(keys.keyring().toProto()).build());
  }

  private void reconcile() {
    // While the log is replayed, the view passes through the stages of rotations that are over.
    if (busy || !leader.hasCaughtUp()) return;
    busy = true;
    Future.succeededFuture()
        .compose(start -> step().<Void>mapEmpty())
        .onSuccess(done -> lastFailure = "")
        .recover(this::pauseAfter)
        .onComplete(done -> busy = false);
  }

  private Future<?> step() {
    RotationState rotation = keys.rotation();
    Keyring own = keys.keyring();
    ManagerKeyState state =
        ManagerKeyState.newBuilder()
            .addAllAuthorities(own.fingerprints())
            .setLocked(keys.store().isLocked())
            .build();
    return switch (KeyRotationStep.next(rotation, nodeId, own, state, leader.leads())) {
      case NONE -> Future.succeededFuture();
      case INSTALL -> install(rotation.wanted(own, own));
      case EXCHANGE -> exchangeWithLeader(state);
      case MAKE_AUTHORITY -> makeAuthority(own.serving());
      case RECORD -> record(nodeId, state);
      case ADVANCE ->
          commits.submitInternal(
              proposal ->
                  new RotationReconciler(proposal, own, membership.reachableVoters()).decide());
    };
  }

  private Future<?> makeAuthority(CertificateAuthority serving) {
    return vertx
        .executeBlocking(() -> CertificateAuthority.create(serving.cluster()), false)
        .compose(made -> install(Keyring.of(serving, made)).map(made.fingerprint()))
        .compose(
            made ->
                commits.submitInternal(proposal -> new RotationChanges(proposal).setTarget(made)));
  }

  private Future<?> record(String managerId, ManagerKeyState state) {
    return commits.submitInternal(
        proposal -> new RotationChanges(proposal).recordManager(managerId, state));
  }

  private Future<?> exchangeWithLeader(ManagerKeyState state) {
    Optional<ManagerRecord> found =
        ManagerList.of(keys.view()).findMember(membership.status().leader());
    if (found.isEmpty()) return Future.succeededFuture();
    var address =
        SocketAddress.inetSocketAddress(found.get().getGatewayPort(), found.get().getHost());
    GrpcClient client =
        GrpcClient.client(vertx, ManagerClientOptions.grpc(keys.store().credentials().current()));
    return client
        .request(address, AgentGatewayGrpcClient.ExchangeKeys)
        .compose(request -> request.send(state))
        .compose(response -> response.last())
        .timeout(CALL_TIMEOUT.toMillis(), TimeUnit.MILLISECONDS)
        .andThen(done -> client.close())
        .compose(this::adopt);
  }

  private Future<Void> adopt(ExchangeKeysResponse offered) {
    try {
      Keyring wanted =
          keys.rotation().wanted(keys.keyring(), Keyring.parse(offered.getKeyringList()));
      return wanted.equals(keys.keyring()) ? Future.succeededFuture() : install(wanted);
    } catch (GeneralSecurityException e) {
      return Future.failedFuture(e);
    }
  }

  private Future<Void> install(Keyring keyring) {
    return vertx.executeBlocking(
        () -> {
          keys.store().install(keyring);
          LOG.info("This manager's authorities are now {}", keyring.fingerprints());
          return null;
        },
        false);
  }

  private Future<Void> pauseAfter(Throwable cause) {
    String failure = String.valueOf(cause.getMessage());
    if (!failure.equals(lastFailure))
      LOG.warn("This manager's keys cannot be brought up to date yet: {}", failure);
    lastFailure = failure;
    return vertx.timer(RETRY_DELAY.toMillis());
  }
}
