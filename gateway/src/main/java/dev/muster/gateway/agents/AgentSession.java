package dev.muster.gateway.agents;

import static java.util.stream.Collectors.toSet;

import com.google.protobuf.ByteString;
import dev.muster.model.assignment.NodeAssignments;
import dev.muster.model.command.RegistryLogins;
import dev.muster.model.command.SecretCipher;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.RecordKind;
import dev.muster.protocol.v1.AgentMessage;
import dev.muster.protocol.v1.Assignments;
import dev.muster.protocol.v1.GatewayMessage;
import dev.muster.protocol.v1.NodeRemoved;
import dev.muster.protocol.v1.NodeRole;
import dev.muster.protocol.v1.Scrape;
import dev.muster.rules.AssignmentDeltas;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import io.vertx.grpc.server.GrpcServerResponse;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The gateway's end of one agent's session: sends messages and tracks pending requests. */
final class AgentSession {
  private final String nodeId;
  private final ClusterView view;
  private final SecretCipher cipher;
  private final Supplier<NodeRole> nodeRole;
  private final GrpcServerResponse<AgentMessage, GatewayMessage> response;
  private final Set<String> sentContents = new HashSet<>();
  private final Set<Promise<?>> pendingRequests = new HashSet<>();
  private final Map<String, Promise<AgentMessage>> pendingReplies = new HashMap<>();
  private final Promise<Void> closed = Promise.promise();
  private @Nullable Assignments lastSent;
  private @Nullable Promise<String> scrape;

  AgentSession(
      String nodeId,
      ClusterView view,
      SecretCipher cipher,
      Supplier<NodeRole> nodeRole,
      GrpcServerResponse<AgentMessage, GatewayMessage> response) {
    this.nodeId = nodeId;
    this.view = view;
    this.response = response;
    this.cipher = cipher;
    this.nodeRole = nodeRole;
  }

  String nodeId() {
    return nodeId;
  }

  boolean writeQueueFull() {
    return response.writeQueueFull();
  }

  void whenDrained(Runnable next) {
    response.drainHandler(drained -> next.run());
  }

  /** Sends the node's assignments: in full the first time, then as a delta if they changed. */
  void sendAssignments(Assignments withoutRole) {
    Assignments assignments =
        new RegistryLogins(view, cipher)
            .addTo(withoutRole).toBuilder().setNodeRole(nodeRole.get()).build();
    Assignments earlier = lastSent;
    Map<String, ByteString> contents = takeUnsentContents(assignments);
    if (assignments.equals(earlier) && contents.isEmpty()) return;
    lastSent = assignments;
    Assignments.Builder message =
        assignments.toBuilder()
            .setPosition(NodeAssignments.position(view))
            .putAllContents(contents);
    send(
        earlier == null
            ? GatewayMessage.newBuilder().setAssignments(message)
            : GatewayMessage.newBuilder()
                .setAssignmentsDelta(AssignmentDeltas.between(earlier, message.build())));
  }

  /** Decrypts the contents that the agent lacks. One that is not found is tried again next time. */
  private Map<String, ByteString> takeUnsentContents(Assignments assignments) {
    Set<String> needed =
        assignments.getTemplatesList().stream()
            .flatMap(template -> template.getContentsList().stream())
            .collect(toSet());
    sentContents.retainAll(needed);
    Map<String, ByteString> contents = new HashMap<>();
    for (String name : needed) {
      if (!sentContents.contains(name))
        view.find(RecordKind.CONTENT, name)
            .flatMap(cipher::decrypt)
            .ifPresent(content -> contents.put(name, content));
    }
    sentContents.addAll(contents.keySet());
    return contents;
  }

  /** Tells the agent that its node was removed, and ends the session. */
  void sendNodeRemoved() {
    if (!closed.tryComplete()) return;
    failPendingRequests();
    response.end(
        GatewayMessage.newBuilder().setNodeRemoved(NodeRemoved.getDefaultInstance()).build());
  }

  /** Fails the request if the agent goes silent or disconnects before the request completes. */
  void trackRequest(Promise<?> request) {
    pendingRequests.add(request);
    request.future().onComplete(done -> pendingRequests.remove(request));
  }

  void failPendingRequests() {
    String reason = isClosed() ? "its agent has disconnected" : "its agent is silent";
    List.copyOf(pendingRequests).forEach(request -> request.tryFail(reason));
  }

  void send(GatewayMessage.Builder message) {
    if (!isClosed()) response.write(message.build());
  }

  /** Sends a request under a new id, which the agent repeats in its reply. */
  Future<AgentMessage> sendRequest(
      Function<String, GatewayMessage.Builder> question, Duration timeout) {
    String id = UUID.randomUUID().toString();
    Promise<AgentMessage> pending = Promise.promise();
    pendingReplies.put(id, pending);
    trackRequest(pending);
    send(question.apply(id));
    return withDeadline(pending.future(), timeout)
        .andThen(
            done -> {
              pendingReplies.remove(id);
              pending.tryFail("it is too late");
            });
  }

  void onReply(String id, AgentMessage reply) {
    Promise<AgentMessage> pending = pendingReplies.remove(id);
    if (pending != null) pending.tryComplete(reply);
  }

  /** Fetches the agent's metrics. Concurrent callers share one request. */
  Future<String> scrape(Duration timeout) {
    Promise<String> pending = scrape;
    if (pending == null || pending.future().isComplete()) {
      pending = Promise.promise();
      scrape = pending;
      trackRequest(pending);
      send(GatewayMessage.newBuilder().setScrape(Scrape.getDefaultInstance()));
    }
    Promise<String> awaited = pending;
    return withDeadline(pending.future(), timeout).onFailure(awaited::tryFail);
  }

  /** A future without a context would time out, and run its listeners, on a thread of Netty's. */
  private static <T> Future<T> withDeadline(Future<T> reply, Duration timeout) {
    Context context = Vertx.currentContext();
    Future<T> bound =
        context == null ? reply : Future.fromCompletionStage(reply.toCompletionStage(), context);
    return bound.timeout(timeout.toMillis(), TimeUnit.MILLISECONDS);
  }

  void onMetrics(String metrics) {
    if (scrape != null) scrape.tryComplete(metrics);
    scrape = null;
  }

  Future<Void> closed() {
    return closed.future();
  }

  boolean isClosed() {
    return closed.future().isComplete();
  }

  void close() {
    if (!closed.tryComplete()) return;
    failPendingRequests();
    response.cancel();
  }
}
