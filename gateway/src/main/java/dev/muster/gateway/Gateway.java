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
 * The gateway service: wires up the API, the agents' sessions and leader routing, and starts the server. All its state lives on this verticle's event loop.
 */
public final class Gateway extends VerticleBase {
  private static final Logger LOG = LoggerFactory.getLogger(Gateway.class);
  private static final Duration CANCEL_INTERVAL = Duration.ofMillis(500);

  private final StateMember state;
  private final GatewayConfig config;
  private final SchedulerPreview scheduler;
  private final MeterRegistry metrics;
  private final Promise<Integer> listening = Promise.promise();
  private volatile @Nullable ClusterMonitor watch;

  public Gateway(
      StateMember state, GatewayConfig config, SchedulerPreview scheduler, MeterRegistry metrics) {
    this.state = state;
    this.config = config;
    this.scheduler = scheduler;
    this.metrics = metrics;
  }

  /**
   * Completes with the port once the gateway has started.
   */
  public Future<Integer> listening() {
    return listening.future();
  }

  /**
   * Available once the gateway has started.
   */
  public ClusterMonitor watch() {
    return requireNonNull(watch);
  }

  /**
   * This manager's ledger member and addresses. Available once the gateway has started.
   */
  public ManagerRecord offer() {
    return offer(listening().result());
  }

  @Override
  public Future<?> start() {
    return state.ledgerReplica(context).compose(this::begin).andThen(listening);
  }

  private Future<Integer> begin(LedgerReplica replica) {
    var commits = new CommitQueue(replica, InstantSource.system());
    return serve(replica, commits)
        .map(ApiServer::port)
        // If the manager's record cannot be written, as on a full disk, the reconciler retries.
        .compose(
            port ->
                new ManagerGroupReconciler(vertx, replica, commits, offer(port))
                    .introduce()
                    .transform(done -> Future.succeededFuture(port)));
  }

  private ManagerRecord offer(int port) {
    return ManagerRecord.newBuilder()
        .setNodeId(config.manager().identity().name())
        .setMember(state.group().member())
        .setHost(config.advertised().get(0))
        .setGatewayPort(port)
        .setLedgerPort(state.address().ledgerPort())
        .setTunnelPort(state.address().tunnelPort())
        .build();
  }

  private Future<ApiServer> serve(LedgerReplica replica, CommitQueue commits) {
    var leadership = new LeaderTracker(context, replica);
    var front = new LeaderRouter(vertx, leadership, config.manager());
    var roles = new ManagerRoleHandler(vertx, replica, commits);
    Supplier<List<String>> gateways =
        () ->
            Stream.concat(addresses().stream(), ManagerList.of(replica.view()).gateways().stream())
                .distinct()
                .toList();
    var provisions =
        new CommandContext(
            new SecureRandom(),
            config.addressPool(),
            config.mtu(),
            new SecretCipher(config.authority().credentials().key()));
    var admission =
        new JoinHandler(commits, config.authority(), gateways, config.certificateLifetime());
    var agents =
        new AgentSessions(
            vertx,
            config.manager().identity().name(),
            replica,
            commits,
            leadership,
            roles,
            admission,
            provisions.vault(),
            AgentTimeouts.losingAfter(config.lostAfter()));
    var access = new AccessCommands(config.authority(), gateways);
    var backups =
        new BackupHandler(vertx, replica.group(), commits, config.authority().credentials());
    var users = new AccessList(replica.view());
    var revocations = new RevocationEnforcer(vertx, shown -> users.objection(shown, Instant.now()));
    var refused = new RefusedCommandLog();
    var api =
        new ClusterApi(
            vertx,
            replica,
            commits,
            agents,
            admission,
            access,
            roles,
            backups,
            provisions,
            scheduler,
            refused);
    keepFilesSwept(replica, leadership, commits);
    cancelDependants(replica, leadership, commits, new DependantCanceller());
    watch =
        new ClusterMonitor(
            context,
            replica,
            agents,
            config.manager().identity().name(),
            config.addressPool(),
            metrics);
    var meters = new ApiMetrics(metrics);
    CertificateIdentity self = config.manager().identity();
    var services =
        new GatewayServices(
            vertx,
            api,
            replica.view(),
            commits,
            agents.images(),
            provisions,
            refused,
            self.name(),
            config.manager().authority(),
            front,
            meters,
            this::socketCaller);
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
                    config.manager(),
                    (request, handler) -> front.admit(IncomingCall.of(request), handler),
                    revocations,
                    api,
                    meters,
                    agents::mount,
                    started.<ApiServer.Annex>list().toArray(ApiServer.Annex[]::new)));
  }

  private List<String> addresses() {
    return config.advertised().stream()
        .map(host -> (host.contains(":") ? "[" + host + "]" : host) + ":" + listening().result())
        .toList();
  }

  private X509Certificate socketCaller(String name) {
    X509Certificate own = config.manager().certificate();
    return config
        .authority()
        .certify(
            CertificateRole.ADMIN,
            name,
            own.getPublicKey(),
            List.of(),
            Duration.between(Instant.now(), Pem.expiry(own)));
  }

  private static void keepFilesSwept(
      LedgerReplica replica, LeaderTracker leadership, CommitQueue commits) {
    Runnable sweep =
        () -> {
          if (leadership.leads()) sweepFiles(commits);
        };
    sweep.run();
    leadership.onChange(sweep);
    replica.watch(
        touched -> {
          if (touched.records().stream()
              .anyMatch(key -> RecordKind.SERVICE.covers(key) || RecordKind.FILE.covers(key)))
            sweep.run();
        });
  }

  /**
   * Cancels changes whose dependencies failed. Polls, since a deploy can fail by timing out.
   */
  private void cancelDependants(
      LedgerReplica replica,
      LeaderTracker leadership,
      CommitQueue commits,
      DependantCanceller canceller) {
    Future<?> looked =
        leadership.leads() && canceller.busy(replica.view())
            ? commits.apply(canceller::decide)
            : Future.succeededFuture();
    looked
        .onFailure(
            cause ->
                LOG.warn(
                    "Services that wait for others are not judged for now: {}", cause.getMessage()))
        .onComplete(
            done ->
                vertx.setTimer(
                    CANCEL_INTERVAL.toMillis(),
                    fired -> cancelDependants(replica, leadership, commits, canceller)));
  }

  private static void sweepFiles(CommitQueue commits) {
    commits
        .apply(SecretAndConfigChanges::sweep)
        .onFailure(
            cause ->
                LOG.warn("Unused secrets and configs are kept for now: {}", cause.getMessage()));
  }
}
