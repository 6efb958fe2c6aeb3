package dev.muster.gateway.agents;

import dev.muster.gateway.join.CertificateRenewer;
import dev.muster.gateway.join.JoinHandler;
import dev.muster.gateway.leader.LeaderTracker;
import dev.muster.gateway.leader.ManagerRoleHandler;
import dev.muster.model.ApiException;
import dev.muster.model.assignment.NodeAssignments;
import dev.muster.model.command.NodeContactChanges;
import dev.muster.model.command.SecretCipher;
import dev.muster.model.restore.RestoreReconciler;
import dev.muster.model.view.ChangeSet;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.protocol.v1.AgentGatewayGrpcService;
import dev.muster.protocol.v1.AgentMessage;
import dev.muster.protocol.v1.GatewayMessage;
import dev.muster.protocol.v1.Hello;
import dev.muster.protocol.v1.InventoryRequest;
import dev.muster.rest.MusterHeaders;
import dev.muster.state.LedgerReplica;
import dev.muster.state.commit.CommitQueue;
import dev.muster.state.commit.EventCommitter;
import dev.muster.store.v1.NodeRecord;
import dev.muster.trust.CertificateRole;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.grpc.server.GrpcServer;
import io.vertx.grpc.server.GrpcServerRequest;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Serves the agent protocol: accepts sessions, passes each message to its handler, and commits the failure detector's findings.
 */
public final class AgentSessions {
  private static final Logger LOG = LoggerFactory.getLogger(AgentSessions.class);

  private final Vertx vertx;
  private final String ownNodeId;
  private final LedgerReplica replica;
  private final ClusterView view;
  private final CommitQueue commits;
  private final JoinHandler admission;
  private final SecretCipher vault;
  private final EventCommitter journal;
  private final LeaderTracker leadership;
  private final ManagerRoleHandler roles;
  private final AgentTimeouts timing;
  private final LogRelay logs;
  private final ExecRelay execs;
  private final ImageResolver images;
  private final Duration patience;

  private final Map<String, AgentSession> sessions = new HashMap<>();
  private final HeartbeatResponder heartbeats = new HeartbeatResponder();
  private final AssignmentDispatcher dispatch;
  private final HostProber prober;
  private NodeFailureDetector liveness;
  private Instant start = Instant.now();
  private boolean judging;

  /**
   * Starts a timer, which stops when the calling verticle is undeployed.
   */
  public AgentSessions(
      Vertx vertx,
      String ownNodeId,
      LedgerReplica replica,
      CommitQueue commits,
      LeaderTracker leadership,
      ManagerRoleHandler roles,
      JoinHandler admission,
      SecretCipher vault,
      AgentTimeouts timing) {
    this.vertx = vertx;
    this.ownNodeId = ownNodeId;
    this.replica = replica;
    this.view = replica.view();
    this.commits = commits;
    this.admission = admission;
    this.vault = vault;
    patience = timing.answer();
    journal = new EventCommitter(replica);
    this.leadership = leadership;
    this.roles = roles;
    this.timing = timing;
    dispatch = new AssignmentDispatcher(vertx, view, sessions);
    prober = new HostProber(vertx, view, ownNodeId);
    liveness = new NodeFailureDetector(timing);
    leadership.onChange(this::beginTerm);
    logs = new LogRelay(vertx, this::session, timing.answer());
    execs = new ExecRelay(vertx, this::session, timing.answer());
    images = new ImageResolver(vertx, view, this::session, timing);
    replica.watch(this::changed);
    vertx.setPeriodic(timing.look().toMillis(), timer -> look());
  }

  public void mount(GrpcServer server) {
    server.callHandler(
        AgentGatewayGrpcService.Session,
        call -> AgentCallGuard.caller(call).ifPresent(id -> open(id, call)));
    server.callHandler(
        AgentGatewayGrpcService.SendLogs,
        call -> AgentCallGuard.caller(call).ifPresent(id -> logs.receive(id, call)));
    server.callHandler(
        AgentGatewayGrpcService.ServeExec,
        call -> AgentCallGuard.caller(call).ifPresent(id -> execs.receive(id, call)));
    server.callHandler(
        AgentGatewayGrpcService.Join, call -> AgentCallGuard.answer(call, admission::join));
    server.callHandler(
        AgentGatewayGrpcService.Enlist,
        call ->
            AgentCallGuard.caller(call, CertificateRole.MANAGER)
                .ifPresent(
                    id ->
                        AgentCallGuard.answer(
                            call, offer -> roles.enlist(offer.toBuilder().setNodeId(id).build()))));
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

  public HostPathChecker hostPaths() {
    return new HostPathChecker(view, this::session, patience);
  }

  public int connected() {
    return sessions.size();
  }

  /**
   * Whether the node has a session with this gateway and is not silent.
   */
  public boolean reaches(String nodeId) {
    return session(nodeId).isPresent();
  }

  /** The metrics of the node's agent, in Prometheus's text format. */
  public Future<String> scrape(String nodeId) {
    return session(nodeId)
        .map(session -> session.scrape(patience))
        .orElseGet(() -> Future.failedFuture("its agent is not connected to this gateway"));
  }

  /**
   * Empty for a silent node, even if its stream is still open.
   */
  private Optional<AgentSession> session(String nodeId) {
    return Optional.ofNullable(sessions.get(nodeId))
        .filter(session -> view.node(nodeId).filter(node -> !node.down()).isPresent());
  }

  /**
   * Resets sessions and failure detection: contact under another leader proves nothing now.
   */
  private void beginTerm() {
    List.copyOf(sessions.values()).forEach(AgentSession::close);
    liveness = new NodeFailureDetector(timing, leadership.briefed());
    start = Instant.now();
  }

  private void changed(ChangeSet touched) {
    for (String nodeId : touched.refitted()) {
      if (view.node(nodeId).filter(node -> !node.record().hasFacts() && !node.down()).isPresent())
        liveness.expect(nodeId);
      AgentSession session = sessions.get(nodeId);
      if (session == null) continue;
      if (removed(nodeId)) session.dismiss();
      else if (session(nodeId).isEmpty()) session.abandonRequests();
    }
    dispatch.changed(touched);
  }

  private void open(String nodeId, GrpcServerRequest<AgentMessage, GatewayMessage> call) {
    boolean relayed = call.headers().contains(MusterHeaders.CALLER);
    var session =
        new AgentSession(
            nodeId,
            view,
            vault,
            () -> admission.office(view, nodeId).setRelayed(relayed).build(),
            call.response());
    var reports = new StatusReportHandler(replica, journal, commits, nodeId, start);
    var renewal = admission.renewal(call.connection(), call.headers());
    session
        .closed()
        .onSuccess(
            closed -> {
              if (sessions.remove(nodeId, session)) dispatch.end(session);
            });
    call.exceptionHandler(cause -> session.close());
    call.errorHandler(error -> session.close());
    call.endHandler(end -> session.close());
    call.handler(
        message -> {
          if (session.isClosed()) return;
          if (removed(nodeId)) session.dismiss();
          else if (message.hasHello()) greet(session, message.getHello(), call);
          else if (session.equals(sessions.get(nodeId)))
            receive(session, reports, renewal, message);
        });
  }

  private void receive(
      AgentSession session,
      StatusReportHandler reports,
      CertificateRenewer renewal,
      AgentMessage message) {
    liveness.heard(session.nodeId());
    renewal
        .due(Instant.now())
        .ifPresent(
            certificate -> session.send(GatewayMessage.newBuilder().setCertificate(certificate)));
    Runnable handling =
        switch (message.getBodyCase()) {
          case HEARTBEAT -> () -> heartbeats.take(session, message.getHeartbeat(), sessions.size());
          case REPORT -> () -> reports.take(message.getReport());
          case RESOLVE_REPLY -> () -> session.answered(message.getResolveReply().getId(), message);
          case PATHS_REPLY -> () -> session.answered(message.getPathsReply().getId(), message);
          case METRICS -> () -> session.scraped(message.getMetrics());
          case HELLO, BODY_NOT_SET -> () -> {};
        };
    handling.run();
  }

  private void greet(
      AgentSession session, Hello hello, GrpcServerRequest<AgentMessage, GatewayMessage> call) {
    String id = session.nodeId();
    if (hello.getPosition().getGeneration() > NodeAssignments.position(view).getGeneration()) {
      AgentCallGuard.refuse(call, ApiException.refused("it is from before the cluster's restore"));
      return;
    }
    if (!hello.hasNodeInventory() && RestoreReconciler.due(view, id, hello.getPosition())) {
      session.send(
          GatewayMessage.newBuilder().setInventoryRequest(InventoryRequest.getDefaultInstance()));
      return;
    }
    liveness.heard(id);
    call.pause();
    commits
        .apply(proposal -> connected(proposal, id, hello))
        .onSuccess(done -> admit(session))
        .onFailure(cause -> AgentCallGuard.refuse(call, cause))
        .onSuccess(done -> call.resume());
  }

  private void connected(Proposal proposal, String id, Hello hello) {
    // The cluster's first node is a manager even if a full disk kept its manager record from being
    // written.
    boolean manager =
        view.find(RecordKind.NODE, id)
            .map(NodeRecord::getManager)
            .orElse(id.equals(ownNodeId) || view.find(RecordKind.MANAGER, id).isPresent());
    NodeContactChanges.connected(proposal, id, hello.getNodeName(), manager);
    if (hello.hasNodeInventory() && RestoreReconciler.due(view, id, hello.getPosition()))
      RestoreReconciler.absorb(proposal, id, hello.getNodeInventory());
  }

  private void admit(AgentSession session) {
    if (session.isClosed()) return;
    AgentSession old = sessions.put(session.nodeId(), session);
    if (old != null && !old.equals(session)) old.close();
    dispatch.begin(session);
  }

  private void look() {
    heartbeats.answerTheCrowd();
    liveness.pass();
    if (!leadership.leads()) return;
    for (NodeView node : view.nodes()) {
      if (liveness.worthProbing(node)) prober.probe(node, () -> liveness.hostAnswered(node.id()));
    }
    if (judging || liveness.verdicts(view.nodes()).isEmpty()) return;
    judging = true;
    commits
        .apply(
            proposal ->
                liveness
                    .verdicts(view.nodes())
                    .forEach((id, contact) -> NodeContactChanges.contact(proposal, id, contact)))
        .onSuccess(done -> judging = false)
        .onFailure(
            cause -> {
              LOG.warn("Cannot record which nodes are silent: {}", cause.getMessage());
              vertx.setTimer(timing.silence().toMillis(), fired -> judging = false);
            });
  }

  private boolean removed(String nodeId) {
    return view.find(RecordKind.REMOVED_NODE, nodeId).isPresent();
  }
}
