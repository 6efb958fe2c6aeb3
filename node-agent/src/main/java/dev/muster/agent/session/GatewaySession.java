package dev.muster.agent.session;

import static java.util.Objects.requireNonNullElse;

import com.google.common.base.Throwables;
import com.google.protobuf.ByteString;
import dev.muster.agent.tasks.NodeWorkloadManager;
import dev.muster.protocol.v1.AgentGatewayGrpcClient;
import dev.muster.protocol.v1.AgentMessage;
import dev.muster.protocol.v1.Assignments;
import dev.muster.protocol.v1.GatewayMessage;
import dev.muster.protocol.v1.Heartbeat;
import dev.muster.protocol.v1.Hello;
import dev.muster.protocol.v1.SwarmEngineReply;
import dev.muster.protocol.v1.TrustUpdate;
import dev.muster.rules.AssignmentDeltas;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.NodeStatus;
import dev.muster.store.v1.TaskStatus;
import dev.muster.time.PeriodicTimer;
import dev.muster.time.SteadyClock;
import dev.muster.trust.Pem;
import dev.muster.trust.RoleTrustManager;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import io.vertx.grpc.client.GrpcClientRequest;
import io.vertx.grpc.client.GrpcClientResponse;
import java.security.KeyPair;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One session with a gateway, from the Hello until the stream breaks or goes silent. Sends reports
 * and heartbeats, and dispatches the gateway's messages.
 */
final class GatewaySession {
  private static final Duration HEARTBEAT_INTERVAL = Duration.ofMillis(500);
  // Give up early: TCP is slow to resend after packet loss, and a new connection keeps the node's
  // tasks from being replaced.
  private static final int MAX_SILENT_HEARTBEATS = 6;
  // The first answer follows a TLS handshake and a commit, both slow on a busy host.
  private static final int MAX_HEARTBEATS_BEFORE_ASSIGNMENTS = 20;

  private final Vertx vertx;
  private final NodeWorkloadManager workload;
  private final GatewayRequestedStreams logs;
  private final GatewayRequestedStreams execs;
  private final TransferCalls transfers;
  private final GatewayConnector connector;
  private final GatewayConnector.Call<AgentMessage, GatewayMessage> call;
  private final Consumer<NodeRoleUpdate> onRoleUpdate;
  private final SentStatusTracker reporter = new SentStatusTracker();
  private final Promise<Void> established = Promise.promise();
  private final Promise<String> ended = Promise.promise();
  private final long timer;
  private @Nullable GrpcClientRequest<AgentMessage, GatewayMessage> out;
  private Assignments lastAssignments = Assignments.getDefaultInstance();
  private @Nullable KeyPair newKeys;
  private boolean keyChanged;
  private boolean assigned;
  private boolean inventoryRequested;
  private boolean reportDeferred;
  private int silentBeats;
  private long beatsAsked;
  private long beatsAnswered;
  private long beatAfterFirstReport = Long.MAX_VALUE;

  GatewaySession(
      Vertx vertx,
      GatewayConnector connector,
      Hello hello,
      Consumer<NodeRoleUpdate> onRoleUpdate,
      NodeWorkloadManager workload) {
    this.vertx = vertx;
    this.workload = workload;
    this.logs = new GatewayRequestedStreams(connector);
    this.execs = new GatewayRequestedStreams(connector);
    this.transfers = new TransferCalls(vertx, new GatewayRequestedStreams(connector));
    workload.imageTransfers().connect(transfers, this::report);
    this.connector = connector;
    this.onRoleUpdate = onRoleUpdate;
    this.call = connector.call(AgentGatewayGrpcClient.Session);
    this.timer = PeriodicTimer.start(vertx, HEARTBEAT_INTERVAL, id -> tick());
    call.request()
        .compose(request -> sendHello(request, hello))
        .onSuccess(this::listen)
        .onFailure(this::fail);
  }

  /** Completes once assignments have arrived and the gateway has since read the node's status. */
  Future<Void> established() {
    return established.future();
  }

  /** Completes with the reason why the session ended. */
  Future<String> ended() {
    return ended.future();
  }

  /** Whether the session ended because the gateway of a restored cluster wants the inventory. */
  boolean inventoryRequested() {
    return inventoryRequested;
  }

  /** Whether the session ended so that the next can present the node's new key. */
  boolean keyChanged() {
    return keyChanged;
  }

  /**
   * Sends changed statuses, now or with the next heartbeat. A gateway that reads slowly gets only
   * the latest ones.
   */
  void report() {
    report(false);
  }

  private void report(boolean onHeartbeat) {
    if (out == null || out.writeQueueFull()) return;
    Optional<NodeStatus> node = workload.reporter().nodeStatus();
    List<TaskStatus> tasks = workload.reporter().taskStatuses();
    reportDeferred = !onHeartbeat && reporter.canWait(tasks, node);
    if (!reportDeferred)
      reporter
          .takeReports(tasks, node)
          .forEach(
              changes ->
                  send(
                      AgentMessage.newBuilder()
                          .setReport(
                              changes.toBuilder()
                                  .setSendTime(ProtoTimes.timestamp(SteadyClock.now())))));
    if (assigned && node.isPresent() && beatAfterFirstReport == Long.MAX_VALUE) {
      sendHeartbeat(true);
      beatAfterFirstReport = beatsAsked;
    }
  }

  void end(String reason) {
    if (ended.future().isComplete()) return;
    out = null;
    vertx.cancelTimer(timer);
    ended.complete(reason);
    logs.closeAll();
    execs.closeAll();
    transfers.calls().closeAll();
    call.hangUp().run();
  }

  private Future<GrpcClientResponse<AgentMessage, GatewayMessage>> sendHello(
      GrpcClientRequest<AgentMessage, GatewayMessage> request, Hello hello) {
    if (ended.future().isComplete()) return Future.failedFuture("ended");
    out = request;
    request.exceptionHandler(this::fail).drainHandler(drained -> report());
    send(
        AgentMessage.newBuilder()
            .setHello(hello.toBuilder().setSendTime(ProtoTimes.timestamp(SteadyClock.now()))));
    report();
    return request.response();
  }

  private void listen(GrpcClientResponse<AgentMessage, GatewayMessage> in) {
    in.handler(this::receive).exceptionHandler(this::fail).invalidMessageHandler(this::fail);
    in.end()
        .onComplete(done -> end(requireNonNullElse(in.statusMessage(), "the stream has ended")));
  }

  private void receive(GatewayMessage message) {
    if (out == null) return;
    silentBeats = 0;
    switch (message.getBodyCase()) {
      case ASSIGNMENTS -> assign(message.getAssignments());
      case ASSIGNMENTS_DELTA ->
          assign(AssignmentDeltas.apply(lastAssignments, message.getAssignmentsDelta()));
      case HEARTBEAT -> {
        if (!message.getHeartbeat().getNeedsNoAnswer()) beatsAnswered++;
        if (beatsAnswered >= beatAfterFirstReport) established.tryComplete();
      }
      case RESOLVE_REQUEST ->
          workload
              .resolve(message.getResolveRequest())
              .onSuccess(reply -> send(AgentMessage.newBuilder().setResolveReply(reply)));
      case PATHS_REQUEST ->
          workload
              .inspectPaths(message.getPathsRequest())
              .onSuccess(reply -> send(AgentMessage.newBuilder().setPathsReply(reply)));
      case SWARM_ENGINE_REQUEST -> describeSwarm(message.getSwarmEngineRequest().getId());
      case SCRAPE ->
          workload
              .reporter()
              .scrape()
              .onSuccess(text -> send(AgentMessage.newBuilder().setMetrics(text)));
      case STATS_REQUEST ->
          workload
              .usage()
              .answer(message.getStatsRequest())
              .onSuccess(reply -> send(AgentMessage.newBuilder().setStatsReply(reply)));
      case LOGS_REQUEST -> TaskLogReader.serve(vertx, workload, logs, message.getLogsRequest());
      case CANCEL_LOGS -> logs.close(message.getCancelLogs().getId());
      case OPEN_EXEC -> ExecRequestHandler.serve(workload, execs, message.getOpenExec().getId());
      case CLOSE_EXEC -> execs.close(message.getCloseExec().getId());
      case OPEN_TRANSFER ->
          transfers.serve(
              message.getOpenTransfer(),
              message.getOpenTransfer().getVolumes()
                  ? workload::serveVolumes
                  : workload.imageTransfers()::serve);
      case CLOSE_TRANSFER -> transfers.calls().close(message.getCloseTransfer().getId());
      case CERTIFICATE -> connector.credentials().extend(message.getCertificate());
      case TRUST_UPDATE -> updateTrust(message.getTrustUpdate());
      case NEW_CERTIFICATE -> changeKey(message.getNewCertificate());
      case NODE_REMOVED -> workload.removeNode();
      case INVENTORY_REQUEST -> {
        inventoryRequested = true;
        end("the cluster was restored, and is told what this node runs");
      }
      case BODY_NOT_SET -> {
        // A manager of the next release may send messages that this agent does not know.
      }
    }
  }

  private void describeSwarm(String requestId) {
    SwarmEngineReply.Builder reply = SwarmEngineReply.newBuilder().setId(requestId);
    workload
        .engine()
        .inspectSwarm()
        .map(engine -> reply.setEngine(engine))
        .otherwise(error -> reply.setError(String.valueOf(error.getMessage())))
        .onSuccess(done -> send(AgentMessage.newBuilder().setSwarmEngineReply(done)));
  }

  private void updateTrust(TrustUpdate update) {
    Future<?> saved = connector.credentials().trust(update);
    if (!update.getNewKeyWanted()) return;
    saved.onSuccess(
        done -> {
          if (newKeys == null) newKeys = Pem.newKeys();
          var key = ByteString.copyFrom(newKeys.getPublic().getEncoded());
          send(AgentMessage.newBuilder().setNewPublicKey(key));
        });
  }

  private void changeKey(ByteString certificate) {
    if (newKeys == null) return;
    connector
        .credentials()
        .replace(newKeys, certificate)
        .onSuccess(
            saved -> {
              keyChanged = true;
              end("the node has a new key");
            });
  }

  private void assign(Assignments received) {
    lastAssignments = received.toBuilder().clearNodeRole().clearContents().build();
    if (workload.assign(received.toBuilder().clearNodeRole().build()) && received.hasNodeRole())
      onRoleUpdate.accept(
          new NodeRoleUpdate(received.getNodeRole(), received.getPosition().getGeneration()));
    assigned = true;
    report();
  }

  /** Counts heartbeats, not time, so a pause of this process is not blamed on the gateway. */
  private void tick() {
    if (reportDeferred) report(true);
    silentBeats++;
    if (silentBeats > (assigned ? MAX_SILENT_HEARTBEATS : MAX_HEARTBEATS_BEFORE_ASSIGNMENTS))
      end("it has fallen silent");
    else sendHeartbeat(silentBeats > 1);
  }

  private void sendHeartbeat(boolean needsAnswer) {
    if (out == null) return;
    if (needsAnswer) beatsAsked++;
    send(
        AgentMessage.newBuilder()
            .setHeartbeat(Heartbeat.newBuilder().setNeedsNoAnswer(!needsAnswer)));
  }

  private void send(AgentMessage.Builder message) {
    if (out != null) out.write(message.build()).onFailure(this::fail);
  }

  private void fail(Throwable failure) {
    boolean otherAuthority =
        Throwables.getRootCause(failure) instanceof RoleTrustManager.OtherAuthorityException;
    String remedy =
        otherAuthority
            ? ". If that is so, run `muster join` with a new token, and this node keeps its name"
            : "";
    end(requireNonNullElse(failure.getMessage(), failure.toString()) + remedy);
  }
}
