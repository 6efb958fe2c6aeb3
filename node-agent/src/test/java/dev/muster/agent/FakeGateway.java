package dev.muster.agent;

import dev.muster.api.v1.LogLine;
import dev.muster.protocol.v1.AgentGatewayGrpcService;
import dev.muster.protocol.v1.AgentMessage;
import dev.muster.protocol.v1.Assignments;
import dev.muster.protocol.v1.ExecInput;
import dev.muster.protocol.v1.ExecOutput;
import dev.muster.protocol.v1.GatewayMessage;
import dev.muster.protocol.v1.LogChunk;
import dev.muster.protocol.v1.Report;
import dev.muster.protocol.v1.SendLogsResponse;
import dev.muster.store.v1.NodeStatus;
import dev.muster.store.v1.TaskStatus;
import dev.muster.trust.CertificateRole;
import dev.muster.trust.TlsCredentials;
import io.vertx.core.Context;
import io.vertx.core.Vertx;
import io.vertx.core.http.ClientAuth;
import io.vertx.core.http.HttpServer;
import io.vertx.core.http.HttpServerOptions;
import io.vertx.core.net.KeyCertOptions;
import io.vertx.core.net.TrustOptions;
import io.vertx.grpc.server.GrpcServer;
import io.vertx.grpc.server.GrpcServerRequest;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicReference;

/**
 * A fake of the gateway's side of the agent protocol, on loopback. It records every message that it
 * receives.
 */
final class FakeGateway {
  final List<LogLine> logLines = new CopyOnWriteArrayList<>();
  final List<AgentMessage> heard = new CopyOnWriteArrayList<>();
  final Map<String, List<String>> logs = new ConcurrentHashMap<>();
  final Set<String> endedLogs = ConcurrentHashMap.newKeySet();

  final List<ExecInput> execInputs = new CopyOnWriteArrayList<>();
  final List<ExecOutput> execOutputs = new CopyOnWriteArrayList<>();
  private final HttpServer server;
  private volatile Assignments assignments;
  private volatile GrpcServerRequest<AgentMessage, GatewayMessage> session;
  private volatile Context context;

  FakeGateway(Vertx vertx, TlsCredentials credentials, Assignments first) {
    assignments = first;
    GrpcServer grpc =
        GrpcServer.server(vertx)
            .callHandler(AgentGatewayGrpcService.Session, this::open)
            .callHandler(AgentGatewayGrpcService.SendLogs, this::takeLogs)
            .callHandler(
                AgentGatewayGrpcService.ServeExec,
                call -> {
                  call.handler(execOutputs::add);
                  execInputs.forEach(call.response()::write);
                });
    var options =
        new HttpServerOptions()
            .setSsl(true)
            .setUseAlpn(true)
            .setClientAuth(ClientAuth.REQUIRED)
            .setKeyCertOptions(KeyCertOptions.wrap(credentials.keyManagers()))
            .setTrustOptions(TrustOptions.wrap(credentials.trustManager(CertificateRole.NODE)));
    server = vertx.createHttpServer(options).requestHandler(grpc).listen(0, "127.0.0.1").await();
  }

  int port() {
    return server.actualPort();
  }

  void assign(Assignments given) {
    assignments = given;
    send(GatewayMessage.newBuilder().setAssignments(given));
  }

  void send(GatewayMessage.Builder message) {
    context.runOnContext(turn -> session.response().write(message.build()));
  }

  void hangUp() {
    session.connection().close().await();
  }

  void close() {
    server.close().await();
  }

  List<TaskStatus> statuses(String taskId) {
    return heard.stream()
        .flatMap(message -> message.getReport().getTasksList().stream())
        .filter(status -> status.getTaskId().equals(taskId))
        .toList();
  }

  TaskStatus status(String taskId) {
    return statuses(taskId).stream()
        .reduce(TaskStatus.getDefaultInstance(), (earlier, later) -> later);
  }

  NodeStatus node() {
    return heard.stream()
        .map(AgentMessage::getReport)
        .filter(Report::hasNode)
        .map(Report::getNode)
        .reduce(NodeStatus.getDefaultInstance(), (earlier, later) -> later);
  }

  private void open(GrpcServerRequest<AgentMessage, GatewayMessage> call) {
    context = Vertx.currentContext();
    session = call;
    call.handler(
        message -> {
          heard.add(message);
          if (message.hasHello()) assign(assignments);
          if (message.hasHeartbeat() && !message.getHeartbeat().getNeedsNoAnswer())
            send(GatewayMessage.newBuilder().setHeartbeat(message.getHeartbeat()));
        });
  }

  private void takeLogs(GrpcServerRequest<LogChunk, SendLogsResponse> call) {
    var id = new AtomicReference<String>();
    call.handler(
        chunk -> {
          id.set(chunk.getRequestId());
          logs.computeIfAbsent(id.get(), key -> new CopyOnWriteArrayList<>())
              .addAll(chunk.getLinesList().stream().map(LogLine::getText).toList());
          logLines.addAll(chunk.getLinesList());
        });
    call.endHandler(end -> call.response().end(SendLogsResponse.getDefaultInstance()));
    call.connection().closeHandler(closed -> endedLogs.add(id.get()));
  }
}
