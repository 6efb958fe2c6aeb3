package dev.muster.gateway;

import static java.util.Objects.requireNonNull;

import dev.muster.gateway.agents.AgentSessions;
import dev.muster.gateway.agents.AgentTimeouts;
import dev.muster.gateway.backup.BackupHandler;
import dev.muster.gateway.join.JoinHandler;
import dev.muster.gateway.leader.IncomingCall;
import dev.muster.gateway.leader.LeaderRouter;
import dev.muster.gateway.leader.LeaderTracker;
import dev.muster.gateway.leader.ManagerGroupReconciler;
import dev.muster.gateway.leader.ManagerRoleHandler;
import dev.muster.gateway.monitoring.ClusterMonitor;
import dev.muster.gateway.server.ApiMetrics;
import dev.muster.gateway.server.ApiServer;
import dev.muster.gateway.server.RevocationEnforcer;
import dev.muster.model.access.AccessCommands;
import dev.muster.model.access.AccessList;
import dev.muster.model.command.CommandContext;
import dev.muster.model.command.DependantCanceller;
import dev.muster.model.command.SecretAndConfigChanges;
import dev.muster.model.command.SecretCipher;
import dev.muster.model.view.ManagerList;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.SchedulerPreview;
import dev.muster.state.LedgerReplica;
import dev.muster.state.StateMember;
import dev.muster.state.commit.CommitQueue;
import dev.muster.store.v1.ManagerRecord;
import dev.muster.trust.CertificateIdentity;
import dev.muster.trust.CertificateRole;
import dev.muster.trust.Pem;
import io.micrometer.core.instrument.MeterRegistry;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.VerticleBase;
import java.security.SecureRandom;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The gateway service: wires up the API, the agents' sessions and leader routing, and starts the
 * server. All its state lives on this verticle's event loop.
 */
public final class Gateway extends VerticleBase {
  private static final Logger LOG = LoggerFactory.getLogger(Gateway.class);
  private static final Duration CANCEL_INTERVAL = Duration.ofMillis(500);

  private final StateMember state;
  private final GatewayConfig config;
  private final SchedulerPreview scheduler;
  private final MeterRegistry metrics;
  private final Promise<Integer> listening = Promise.promise();
  private volatile @Nullable ClusterMonitor monitor;

  public Gateway(
      StateMember state, GatewayConfig config, SchedulerPreview scheduler, MeterRegistry metrics) {
    this.state = state;
    this.config = config;
    this.scheduler = scheduler;
    this.metrics = metrics;
  }

  /** Completes with the port once the gateway has started. */
  public Future<Integer> listening() {
    return listening.future();
  }

  /** Available once the gateway has started. */
  public ClusterMonitor monitor() {
    return requireNonNull(monitor);
  }

  /** This manager's ledger member and addresses. Available once the gateway has started. */
  public ManagerRecord managerRecord() {
    return managerRecord(listening().result());
  }

  @Override
  public Future<?> start() {
    return state.ledgerReplica(context).compose(this::startServing).andThen(listening);
  }

  private Future<Integer> startServing(LedgerReplica replica) {
    var commits = new CommitQueue(replica, InstantSource.system());
    return serve(replica, commits)
        .map(ApiServer::port)
        // If the manager's record cannot be written, as on a full disk, the reconciler retries.
        .compose(
            port ->
                new ManagerGroupReconciler(vertx, replica, commits, managerRecord(port))
                    .registerSelf()
                    .transform(done -> Future.succeededFuture(port)));
  }

  private ManagerRecord managerRecord(int port) {
    return ManagerRecord.newBuilder()
        .setNodeId(config.managerCredentials().identity().name())
        .setMember(state.membership().memberId())
        .setHost(config.advertised().get(0))
        .setGatewayPort(port)
        .setLedgerPort(state.address().ledgerPort())
        .setTunnelPort(state.address().tunnelPort())
        .build();
  }

  private Future<ApiServer> serve(LedgerReplica replica, CommitQueue commits) {
    var leaderTracker = new LeaderTracker(context, replica);
    var router = new LeaderRouter(vertx, leaderTracker, config.managerCredentials());
    var roles = new ManagerRoleHandler(vertx, replica, commits);
    Supplier<List<String>> gateways =
        () ->
            Stream.concat(
                    advertisedAddresses().stream(),
                    ManagerList.of(replica.view()).gateways().stream())
                .distinct()
                .toList();
    var commandContext =
        new CommandContext(
            new SecureRandom(),
            config.addressPool(),
            config.mtu(),
            new SecretCipher(config.authority().credentials().key()));
    var joins =
        new JoinHandler(commits, config.authority(), gateways, config.certificateLifetime());
    var agents =
        new AgentSessions(
            vertx,
            config.managerCredentials().identity().name(),
            replica,
            commits,
            leaderTracker,
            roles,
            joins,
            commandContext.cipher(),
            AgentTimeouts.withLostAfter(config.lostAfter()));
    var access = new AccessCommands(config.authority(), gateways);
    var backups =
        new BackupHandler(vertx, replica.membership(), commits, config.authority().credentials());
    var users = new AccessList(replica.view());
    var revocations =
        new RevocationEnforcer(
            vertx, certificate -> users.rejectionReason(certificate, Instant.now()));
    var refusedCommands = new RefusedCommandLog();
    var api =
        new ClusterApi(
            vertx,
            replica,
            commits,
            agents,
            joins,
            access,
            roles,
            backups,
            commandContext,
            scheduler,
            refusedCommands);
    keepFilesSwept(replica, leaderTracker, commits);
    cancelDependants(replica, leaderTracker, commits, new DependantCanceller());
    monitor =
        new ClusterMonitor(
            context,
            replica,
            agents,
            config.managerCredentials().identity().name(),
            config.addressPool(),
            metrics);
    var apiMetrics = new ApiMetrics(metrics);
    CertificateIdentity self = config.managerCredentials().identity();
    var services =
        new GatewayServices(
            vertx,
            api,
            replica.view(),
            commits,
            agents.images(),
            commandContext,
            refusedCommands,
            self.name(),
            config.managerCredentials().authority(),
            router,
            apiMetrics,
            this::issueSocketCertificate);
    // Extensions start first, because an agent starts tasks that mount the Docker socket as soon as
    // it connects.
    return Future.all(
            config.extensions().stream().map(extension -> extension.start(services)).toList())
        .compose(
            started ->
                ApiServer.start(
                    vertx,
                    config.host(),
                    config.port(),
                    config.managerCredentials(),
                    (request, handler) -> router.route(IncomingCall.of(request), handler),
                    revocations,
                    api,
                    apiMetrics,
                    agents::mount,
                    started
                        .<ApiServer.ExtensionHandler>list()
                        .toArray(ApiServer.ExtensionHandler[]::new)));
  }

  private List<String> advertisedAddresses() {
    return config.advertised().stream()
        .map(host -> (host.contains(":") ? "[" + host + "]" : host) + ":" + listening().result())
        .toList();
  }

  private X509Certificate issueSocketCertificate(String name) {
    X509Certificate own = config.managerCredentials().certificate();
    return config
        .authority()
        .signCertificate(
            CertificateRole.ADMIN,
            name,
            own.getPublicKey(),
            List.of(),
            Duration.between(Instant.now(), Pem.expiry(own)));
  }

  private static void keepFilesSwept(
      LedgerReplica replica, LeaderTracker leaderTracker, CommitQueue commits) {
    Runnable sweep =
        () -> {
          if (leaderTracker.leads()) sweepFiles(commits);
        };
    sweep.run();
    leaderTracker.onChange(sweep);
    replica.watch(
        changes -> {
          if (changes.records().stream()
              .anyMatch(key -> RecordKind.SERVICE.matches(key) || RecordKind.FILE.matches(key)))
            sweep.run();
        });
  }

  /** Cancels changes whose dependencies failed. Polls, since a deploy can fail by timing out. */
  private void cancelDependants(
      LedgerReplica replica,
      LeaderTracker leaderTracker,
      CommitQueue commits,
      DependantCanceller canceller) {
    Future<?> checked =
        leaderTracker.leads() && canceller.hasWork(replica.view())
            ? commits.submitInternal(canceller::decide)
            : Future.succeededFuture();
    checked
        .onFailure(
            cause ->
                LOG.warn(
                    "Services that wait for others are not judged for now: {}", cause.getMessage()))
        .onComplete(
            done ->
                vertx.setTimer(
                    CANCEL_INTERVAL.toMillis(),
                    fired -> cancelDependants(replica, leaderTracker, commits, canceller)));
  }

  private static void sweepFiles(CommitQueue commits) {
    commits
        .submitInternal(SecretAndConfigChanges::sweep)
        .onFailure(
            cause ->
                LOG.warn("Unused secrets and configs are kept for now: {}", cause.getMessage()));
  }
}
