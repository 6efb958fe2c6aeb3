package dev.muster.gateway.agents;

import static dev.muster.gateway.agents.AgentCallGuard.answer;
import static dev.muster.gateway.agents.AgentCallGuard.refuse;
import static dev.muster.gateway.agents.AgentCallGuard.serve;

import com.google.common.base.Ticker;
import dev.muster.gateway.authority.KeyringReconciler;
import dev.muster.gateway.join.CertificateRenewer;
import dev.muster.gateway.join.JoinHandler;
import dev.muster.gateway.leader.LeaderTracker;
import dev.muster.gateway.leader.ManagerRoleHandler;
import dev.muster.gateway.restore.GenerationFence;
import dev.muster.gateway.server.CallerAuthorizer;
import dev.muster.model.ApiException;
import dev.muster.model.authority.RotationChanges;
import dev.muster.model.command.AttachmentLeases;
import dev.muster.model.command.NodeContactChanges;
import dev.muster.model.command.SecretCipher;
import dev.muster.model.restore.NodeAdmission;
import dev.muster.model.restore.RestoreReconciler;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ViewChanges;
import dev.muster.protocol.v1.AgentGatewayGrpcService;
import dev.muster.protocol.v1.AgentMessage;
import dev.muster.protocol.v1.GatewayMessage;
import dev.muster.protocol.v1.Hello;
import dev.muster.protocol.v1.InventoryRequest;
import dev.muster.rest.MusterHeaders;
import dev.muster.rules.ProtoTimes;
import dev.muster.state.LedgerReplica;
import dev.muster.state.commit.CommitQueue;
import dev.muster.state.commit.EventCommitter;
import dev.muster.store.v1.AttachmentList;
import dev.muster.store.v1.NodeRecord;
import dev.muster.time.PauseDetector;
import dev.muster.time.PeriodicTimer;
import dev.muster.time.SteadyClock;
import dev.muster.trust.CertificateAuthority;
import dev.muster.trust.CertificateRole;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.grpc.server.GrpcServer;
import io.vertx.grpc.server.GrpcServerRequest;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Serves the agent protocol: accepts sessions, passes each message to its handler, and commits the
 * failure detector's findings.
 */
public final class AgentSessions {
  private static final Logger LOG = LoggerFactory.getLogger(AgentSessions.class);

  /** Shorter than the silence after which an agent hangs up. */
  private static final Duration LONG_PAUSE = Duration.ofSeconds(2);

  /** The most that one slow turn of the event loop adds to a node's silence. */
  private static final Duration MAX_COUNTED_GAP = Duration.ofMillis(500);

  private final Vertx vertx;
  private final String ownNodeId;
  private final LedgerReplica replica;
  private final ClusterView view;
  private final CommitQueue commits;
  private final JoinHandler joins;
  private final SecretCipher cipher;
  private final EventCommitter eventCommitter;
  private final LeaderTracker leaderTracker;
  private final ManagerRoleHandler roles;
  private final AgentTimeouts timeouts;
  private final LogRelay logs;
  private final ExecRelay execs;
  private final ImageResolver images;
  private final TransferBroker transfers;
  private final ImageShipper shipper;

  private final Map<String, AgentSession> sessions = new HashMap<>();
  private final HeartbeatResponder heartbeats = new HeartbeatResponder();
  private final PauseDetector pauses = new PauseDetector(InstantSource.system(), LONG_PAUSE);
  private final StatsCollector stats;
  private final AssignmentDispatcher dispatcher;
  private final SilentHostProber prober;
  private NodeFailureDetector failureDetector;
  private Instant termStart = SteadyClock.now();
  private Instant countedUntil = SteadyClock.now();
  private boolean committingContacts;

  /** Starts a timer, which stops when the calling verticle is undeployed. */
  public AgentSessions(
      Vertx vertx,
      String ownNodeId,
      LedgerReplica replica,
      CommitQueue commits,
      LeaderTracker leaderTracker,
      JoinHandler joins,
      SecretCipher cipher,
      AgentTimeouts timeouts) {
    this.vertx = vertx;
    stats = new StatsCollector(vertx, Ticker.systemTicker(), this::session);
    this.ownNodeId = ownNodeId;
    this.replica = replica;
    this.view = replica.view();
    this.commits = commits;
    this.joins = joins;
    this.cipher = cipher;

    eventCommitter = new EventCommitter(replica);
    this.leaderTracker = leaderTracker;
    roles = new ManagerRoleHandler(vertx, view, replica.membership(), commits);
    this.timeouts = timeouts;
    dispatcher = new AssignmentDispatcher(vertx, view, sessions);
    prober = new SilentHostProber(vertx, view, ownNodeId);
    failureDetector = new NodeFailureDetector(timeouts);
    leaderTracker.onChange(this::onLeaderChange);
    logs = new LogRelay(vertx, this::session, timeouts.replyTimeout());
    execs = new ExecRelay(vertx, view, this::session, timeouts.replyTimeout());
    images = new ImageResolver(vertx, view, this::session, timeouts);
    transfers = new TransferBroker(vertx, this::session, timeouts.replyTimeout());
    shipper = new ImageShipper(vertx, view, transfers, timeouts.replyTimeout());
    shipper.replicateWhile(leaderTracker::leads);
    replica.watch(this::onChange);
    PeriodicTimer.start(vertx, timeouts.tick(), timer -> tick());
    new EncryptionSupervisor(vertx, view, commits, leaderTracker).schedule();
  }

  public void mount(GrpcServer server, GenerationFence fence, KeyringReconciler keyrings) {
    serve(
        server,
        AgentGatewayGrpcService.CompareGenerations,
        CertificateRole.MANAGER,
        (id, call) -> answer(call, other -> Future.succeededFuture(fence.compare(other))));
    serve(server, AgentGatewayGrpcService.Session, CertificateRole.NODE, this::open);
    serve(server, AgentGatewayGrpcService.SendLogs, CertificateRole.NODE, logs::receive);
    serve(server, AgentGatewayGrpcService.ServeExec, CertificateRole.NODE, execs::receive);
    serve(server, AgentGatewayGrpcService.Attach, CertificateRole.NODE, this::attach);
    serve(
        server,
        AgentGatewayGrpcService.Transfer,
        CertificateRole.NODE,
        (id, call) -> transfers.receive(id, call, shipper::fetch));
    server.callHandler(AgentGatewayGrpcService.Join, call -> answer(call, joins::join));
    serve(
        server,
        AgentGatewayGrpcService.Enlist,
        CertificateRole.MANAGER,
        (id, call) -> answer(call, given -> roles.enlist(given.toBuilder().setNodeId(id).build())));
    serve(
        server,
        AgentGatewayGrpcService.ExchangeKeys,
        CertificateRole.MANAGER,
        (id, call) -> answer(call, state -> keyrings.exchange(id, state)));
  }

  private void attach(String nodeId, GrpcServerRequest<AttachmentList, AttachmentList> call) {
    answer(
        call,
        wanted ->
            commits.submit(
                /* actor= */ "", proposal -> AttachmentLeases.lease(proposal, nodeId, wanted)));
  }

  public LogRelay logs() {
    return logs;
  }

  public ExecRelay execs() {
    return execs;
  }

  public ImageResolver images() {
    return images;
  }

  public ImageShipper shipper() {
    return shipper;
  }

  public VolumeRelay volumes() {
    return new VolumeRelay(vertx, view, transfers);
  }

  public BindSourceQuery hostPaths() {
    return new BindSourceQuery(view, this::session, timeouts.replyTimeout());
  }

  public SwarmEngineQuery swarmEngines() {
    return new SwarmEngineQuery(this::session, timeouts.replyTimeout());
  }

  public StatsCollector stats() {
    return stats;
  }

  public int connected() {
    return sessions.size();
  }

  /** Whether the node has a session with this gateway and is not silent. */
  public boolean isReachable(String nodeId) {
    return session(nodeId).isPresent();
  }

  /** The metrics of the node's agent, in Prometheus's text format. */
  public Future<String> scrape(String nodeId) {
    return session(nodeId)
        .map(session -> session.scrape(timeouts.replyTimeout()))
        .orElseGet(() -> Future.failedFuture("its agent is not connected to this gateway"));
  }

  /** Empty for a silent node, even if its stream is still open. */
  private Optional<AgentSession> session(String nodeId) {
    return Optional.ofNullable(sessions.get(nodeId))
        .filter(session -> view.node(nodeId).filter(node -> !node.down()).isPresent());
  }

  /** Resets sessions and failure detection: contact under another leader proves nothing now. */
  private void onLeaderChange() {
    List.copyOf(sessions.values()).forEach(AgentSession::close);
    failureDetector = new NodeFailureDetector(timeouts, leaderTracker.inheritedReports());
    termStart = SteadyClock.now();
  }

  private void onChange(ViewChanges changes) {
    for (String nodeId : changes.eligibilityChanged()) {
      if (view.node(nodeId).filter(node -> !node.record().hasFacts() && !node.down()).isPresent())
        failureDetector.expectNewNode(nodeId);
      AgentSession session = sessions.get(nodeId);
      if (session == null) continue;
      if (isRemoved(nodeId)) session.sendNodeRemoved();
      else if (session(nodeId).isEmpty()) session.failPendingRequests();
    }
    dispatcher.onChange(changes);
  }

  private void open(String nodeId, GrpcServerRequest<AgentMessage, GatewayMessage> call) {
    boolean relayed = call.headers().contains(MusterHeaders.CALLER);
    var session =
        new AgentSession(
            nodeId,
            view,
            cipher,
            () -> joins.nodeRole(view, nodeId).setRelayed(relayed).build(),
            call.response());
    var reports = new StatusReportHandler(replica, eventCommitter, commits, nodeId, termStart);
    var renewer = joins.renewerFor(call.connection(), call.headers());
    session
        .closed()
        .onSuccess(
            closed -> {
              if (sessions.remove(nodeId, session)) dispatcher.onSessionClosed(session);
            });
    Instant issued =
        CertificateAuthority.issueTime(
            CallerAuthorizer.certificate(call.connection(), call.headers()).orElseThrow());
    call.exceptionHandler(cause -> session.close());
    call.errorHandler(error -> session.close());
    call.endHandler(end -> session.close());
    call.handler(
        message -> {
          if (session.isClosed()) return;
          if (message.hasHello()) reports.onHello(message.getHello());
          // First, since not even a removal from before a restore may reach such a node.
          if (message.getHello().getPosition().getGeneration()
              > replica.membership().generation()) {
            call.handler(later -> {});
            refuse(call, ApiException.refused("it is from before the cluster's restore"));
            return;
          }
          if (isRemoved(nodeId) || NodeAdmission.isTakenOver(view, nodeId, issued))
            session.sendNodeRemoved();
          else if (message.hasHello()) onHello(session, renewer, message.getHello(), call);
          else if (session.equals(sessions.get(nodeId)))
            receive(session, reports, renewer, message);
        });
  }

  private void receive(
      AgentSession session,
      StatusReportHandler reports,
      CertificateRenewer renewer,
      AgentMessage message) {
    failureDetector.recordMessage(session.nodeId());
    renewer.messageDue(Instant.now()).ifPresent(session::send);
    switch (message.getBodyCase()) {
      case HEARTBEAT -> heartbeats.onHeartbeat(session, message.getHeartbeat(), sessions.size());
      case REPORT -> reports.handle(message.getReport());
      case RESOLVE_REPLY -> session.onReply(message.getResolveReply().getId(), message);
      case PATHS_REPLY -> session.onReply(message.getPathsReply().getId(), message);
      case SWARM_ENGINE_REPLY -> session.onReply(message.getSwarmEngineReply().getId(), message);
      case NEW_PUBLIC_KEY -> renewer.certify(message.getNewPublicKey()).ifPresent(session::send);
      case METRICS -> session.onMetrics(message.getMetrics());
      case STATS_REPLY -> session.onReply(message.getStatsReply().getId(), message);
      case HELLO, BODY_NOT_SET -> {}
    }
  }

  private void onHello(
      AgentSession session,
      CertificateRenewer renewer,
      Hello hello,
      GrpcServerRequest<AgentMessage, GatewayMessage> call) {
    renewer.onHello(hello);
    String id = session.nodeId();
    if (!id.equals(ownNodeId) && NodeAdmission.mustWait(view, id)) {
      commits
          .submitInternal(
              proposal -> NodeAdmission.recordWaiting(proposal, id, hello.getNodeName()))
          .onComplete(
              done -> refuse(call, ApiException.refused(NodeAdmission.describe(id, "this node"))));
      return;
    }
    if (!hello.hasNodeInventory() && RestoreReconciler.isNeeded(view, id, hello.getPosition())) {
      session.send(
          GatewayMessage.newBuilder().setInventoryRequest(InventoryRequest.getDefaultInstance()));
      return;
    }
    NodeFailureDetector detector = failureDetector;
    detector.stopListening(id);
    call.pause();
    commits
        .submitInternal(
            proposal -> {
              recordConnection(proposal, id, hello);
              new RotationChanges(proposal).recordConnection(id, renewer.hasRenewed());
            })
        .andThen(done -> detector.resumeListening(id))
        .onSuccess(done -> activate(session))
        .onFailure(cause -> refuse(call, cause))
        .onSuccess(done -> call.resume());
  }

  private void recordConnection(Proposal proposal, String id, Hello hello) {
    // The cluster's first node is a manager even if a full disk kept its manager record from being
    // written.
    boolean manager =
        view.find(RecordKind.NODE, id)
            .map(NodeRecord::getManager)
            .orElse(id.equals(ownNodeId) || view.find(RecordKind.MANAGER, id).isPresent());
    NodeContactChanges.markConnected(proposal, id, hello.getNodeName(), manager);
    if (hello.hasNodeInventory() && RestoreReconciler.isNeeded(view, id, hello.getPosition()))
      RestoreReconciler.reconcile(proposal, id, hello.getNodeInventory());
  }

  private void activate(AgentSession session) {
    if (session.isClosed()) return;
    AgentSession old = sessions.put(session.nodeId(), session);
    if (old != null && !old.equals(session)) old.close();
    dispatcher.onSessionOpened(session);
  }

  private void tick() {
    heartbeats.flush();
    // Queries take the host's time themselves, so the view must follow its clock even at rest.
    var unused = replica.now();
    if (pauses.recordRun()) failureDetector.onGatewayPaused();
    countTicks();
    if (!leaderTracker.leads()) return;
    for (NodeView node : view.nodes()) {
      if (failureDetector.shouldProbe(node))
        prober.probe(node, () -> failureDetector.recordProbeAnswer(node.id()));
    }
    if (committingContacts || failureDetector.contactChanges(view).isEmpty()) return;
    committingContacts = true;
    commits
        .submitInternal(this::recordContacts)
        .onSuccess(done -> committingContacts = false)
        .onFailure(
            cause -> {
              LOG.warn("Cannot record which nodes are silent: {}", cause.getMessage());
              vertx.setTimer(
                  timeouts.silentAfter().toMillis(), fired -> committingContacts = false);
            });
  }

  private void countTicks() {
    Instant now = SteadyClock.now();
    countedUntil = ProtoTimes.later(countedUntil, now.minus(MAX_COUNTED_GAP));
    while (!countedUntil.plus(timeouts.tick()).isAfter(now)) {
      countedUntil = countedUntil.plus(timeouts.tick());
      failureDetector.tick();
    }
  }

  private void recordContacts(Proposal proposal) {
    var changes = failureDetector.contactChanges(view);
    changes.forEach((id, contact) -> NodeContactChanges.contact(proposal, id, contact));
  }

  private boolean isRemoved(String nodeId) {
    return view.find(RecordKind.REMOVED_NODE, nodeId).isPresent();
  }
}
