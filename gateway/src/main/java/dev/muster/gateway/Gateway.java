package dev.muster.gateway;

import static java.util.Objects.requireNonNull;

import dev.muster.gateway.agents.AgentSessions;
import dev.muster.gateway.agents.AgentTimeouts;
import dev.muster.gateway.authority.AuthorityGuard;
import dev.muster.gateway.authority.ClusterKeys;
import dev.muster.gateway.authority.KeyringReconciler;
import dev.muster.gateway.authority.SocketCertificates;
import dev.muster.gateway.join.JoinHandler;
import dev.muster.gateway.leader.IncomingCall;
import dev.muster.gateway.leader.LeaderRouter;
import dev.muster.gateway.leader.LeaderTracker;
import dev.muster.gateway.leader.ManagerGroupReconciler;
import dev.muster.gateway.monitoring.ClusterMonitor;
import dev.muster.gateway.restore.FormerManagerNotifier;
import dev.muster.gateway.restore.GenerationClient;
import dev.muster.gateway.restore.GenerationFence;
import dev.muster.gateway.server.ApiMetrics;
import dev.muster.gateway.server.ApiServer;
import dev.muster.gateway.server.ApiServer.ExtensionHandler;
import dev.muster.gateway.server.ApiServer.RequestGate;
import dev.muster.gateway.server.RevocationEnforcer;
import dev.muster.gateway.volumes.VolumeSupervisor;
import dev.muster.model.access.UserCertificateChecker;
import dev.muster.model.command.ChangeContext;
import dev.muster.model.command.DependantCanceller;
import dev.muster.model.command.RegistryLoginChanges;
import dev.muster.model.command.SecretAndConfigChanges;
import dev.muster.model.command.SecretCipher;
import dev.muster.model.status.DeployOutcomeRecorder;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.ManagerList;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.SchedulerPreview;
import dev.muster.protocol.v1.ManagerGeneration;
import dev.muster.state.LedgerReplica;
import dev.muster.state.LocalStateHost;
import dev.muster.state.commit.CommitQueue;
import dev.muster.store.v1.ManagerRecord;
import dev.muster.trust.CredentialSource;
import io.micrometer.core.instrument.MeterRegistry;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.VerticleBase;
import java.security.SecureRandom;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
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
  private static final Duration CHECK_INTERVAL = Duration.ofMillis(500);

  private final LocalStateHost state;
  private final GatewayConfig config;
  private final SchedulerPreview scheduler;
  private final MeterRegistry metrics;
  private final Promise<Integer> listening = Promise.promise();
  private final Promise<ManagerGeneration> superseded = Promise.promise();
  private volatile @Nullable ClusterMonitor monitor;

  public Gateway(
      LocalStateHost state,
      GatewayConfig config,
      SchedulerPreview scheduler,
      MeterRegistry metrics) {
    this.state = state;
    this.config = config;
    this.scheduler = scheduler;
    this.metrics = metrics;
  }

  /** Completes with the port once the gateway has started. */
  public Future<Integer> listening() {
    return listening.future();
  }

  /**
   * Completes if the cluster turns out to have been restored without this manager, which then
   * refuses every call. The restored manager gets its answer after the handlers have run.
   */
  public Future<ManagerGeneration> superseded() {
    return superseded.future();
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
    var commits = new CommitQueue(replica, replica::now);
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
        .setNodeId(config.keys().credentials().current().identity().name())
        .setMember(state.membership().memberId())
        .setHost(config.advertised().get(0))
        .setGatewayPort(port)
        .setLedgerPort(state.address().ledgerPort())
        .setTunnelPort(state.address().tunnelPort())
        .build();
  }

  private Future<ApiServer> serve(LedgerReplica replica, CommitQueue commits) {
    ClusterView view = replica.view();
    CredentialSource credentials = config.keys().credentials();
    String nodeId = credentials.current().identity().name();
    var keys = new ClusterKeys(config.keys(), view);
    var cipher = new SecretCipher(keys::keyring);
    var commands =
        new ChangeContext(new SecureRandom(), config.addressPool(), config.mtu(), cipher);
    var leader = new LeaderTracker(context, replica);
    var router = new LeaderRouter(vertx, leader, credentials);
    var joins = new JoinHandler(commits, keys, () -> gateways(view), config.certificateLifetime());
    var timeouts = AgentTimeouts.withLostAfter(config.lostAfter());
    var agents =
        new AgentSessions(vertx, nodeId, replica, commits, leader, joins, cipher, timeouts);
    var users = new UserCertificateChecker(view);
    var revocations =
        new RevocationEnforcer(vertx, shown -> users.rejectionReason(shown, Instant.now()));
    var api = new ClusterApi(vertx, replica, commits, agents, joins, commands, scheduler);
    new VolumeSupervisor(vertx, view, commits, leader, agents, api.volumes().heldLocks())
        .schedule();
    keepSwept(replica, leader, commits, SecretAndConfigChanges::sweep, RecordKind.FILE);
    keepSwept(
        replica,
        leader,
        commits,
        proposal -> RegistryLoginChanges.sweep(proposal, cipher, nodeId),
        RecordKind.NODE);
    var canceller = new DependantCanceller();
    keepChecking(leader, commits, () -> canceller.hasWork(view), canceller::decide);
    var outcomes = new DeployOutcomeRecorder();
    keepChecking(leader, commits, () -> DeployOutcomeRecorder.hasWork(view), outcomes::decide);
    monitor = new ClusterMonitor(context, replica, agents, nodeId, config.addressPool(), metrics);
    var fence =
        new GenerationFence(
            credentials.current().identity().cluster(),
            replica.membership(),
            () -> gateways(view),
            superseded);
    var unused =
        new FormerManagerNotifier(
            view, commits, leader, new GenerationClient(vertx, credentials), fence);
    var keyrings = new KeyringReconciler(vertx, keys, leader, replica.membership(), commits);
    var guard = new AuthorityGuard(context, credentials);
    RequestGate gate =
        (request, handler) -> {
          IncomingCall call = IncomingCall.of(request);
          if (!guard.admit(request) || fence.rejectIfSuperseded(call)) return;
          router.route(
              call,
              () -> {
                api.authority().onCall(request);
                handler.run();
              });
        };
    var apiMetrics = new ApiMetrics(metrics);
    var services =
        new ApiExtensionContext(
            vertx,
            api,
            view,
            commits,
            agents.images(),
            commands,
            api.refusedCommands(),
            nodeId,
            keys,
            router,
            apiMetrics,
            new SocketCertificates(config.keys()));
    // Extensions start first, because an agent starts tasks that mount the Docker socket as soon as
    // it connects.
    return Future.all(config.extensions().stream().map(one -> one.start(services)).toList())
        .compose(
            started ->
                ApiServer.start(
                    vertx,
                    config.host(),
                    config.port(),
                    credentials,
                    gate,
                    revocations,
                    api,
                    apiMetrics,
                    server -> agents.mount(server, fence, keyrings),
                    started.<ExtensionHandler>list().toArray(ExtensionHandler[]::new)));
  }

  /** The addresses at which other hosts can reach a gateway, this one's first. */
  private List<String> gateways(ClusterView view) {
    Stream<String> own =
        config.advertised().stream()
            .map(
                host ->
                    (host.contains(":") ? "[" + host + "]" : host) + ":" + listening().result());
    return Stream.concat(own, ManagerList.of(view).gateways().stream()).distinct().toList();
  }

  /** Runs the decision on the leader, whenever a service or a record of this kind changes. */
  private static void keepSwept(
      LedgerReplica replica,
      LeaderTracker leader,
      CommitQueue commits,
      Consumer<Proposal> decision,
      RecordKind<?> kind) {
    Runnable sweep =
        () -> {
          if (!leader.leads()) return;
          commits
              .submitInternal(decision)
              .onFailure(
                  e ->
                      LOG.warn(
                          "Cannot delete unused secrets, configs and logins: {}", e.getMessage()));
        };
    sweep.run();
    leader.onChange(sweep);
    replica.watch(
        changes -> {
          if (changes.records().stream()
              .anyMatch(key -> RecordKind.SERVICE.matches(key) || kind.matches(key))) sweep.run();
        });
  }

  /** Runs a decision about deploys on the leader. Polls, since time alone can end a deploy. */
  private void keepChecking(
      LeaderTracker leader,
      CommitQueue commits,
      BooleanSupplier hasWork,
      Consumer<Proposal> decision) {
    Future<?> checked =
        leader.leads() && hasWork.getAsBoolean()
            ? commits.submitInternal(decision)
            : Future.succeededFuture();
    checked
        .onFailure(e -> LOG.warn("Cannot check the deploys under way: {}", e.getMessage()))
        .transform(done -> vertx.timer(CHECK_INTERVAL.toMillis()))
        .onSuccess(fired -> keepChecking(leader, commits, hasWork, decision));
  }
}
