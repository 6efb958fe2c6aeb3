package dev.muster.gateway.agents;

import static java.util.stream.Collectors.toSet;

import dev.muster.model.assignment.NodeAssignments;
import dev.muster.model.command.SecretCipher;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.RecordKind;
import dev.muster.protocol.v1.AgentMessage;
import dev.muster.protocol.v1.Assignments;
import dev.muster.protocol.v1.GatewayMessage;
import dev.muster.protocol.v1.NodeRemoved;
import dev.muster.protocol.v1.NodeRole;
import dev.muster.protocol.v1.PathsReply;
import dev.muster.protocol.v1.PathsRequest;
import dev.muster.protocol.v1.ResolveReply;
import dev.muster.protocol.v1.ResolveRequest;
import dev.muster.protocol.v1.Scrape;
import dev.muster.rules.AssignmentDeltas;
import io.vertx.core.Future;
import io.vertx.core.Promise;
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

/**
 * The gateway's end of one agent's session: sends messages and tracks pending requests.
 */
final class AgentSession {
  private final String nodeId;
  private final ClusterView view;
  private final SecretCipher vault;
  private final Supplier<NodeRole> office;
  private final GrpcServerResponse<AgentMessage, GatewayMessage> out;
  private final Set<String> sentContents = new HashSet<>();
  private final Set<Promise<?>> requests = new HashSet<>();
  private final Map<String, Promise<AgentMessage>> questions = new HashMap<>();
  private final Promise<Void> closed = Promise.promise();
  private @Nullable Assignments sent;
  private @Nullable Promise<String> scrape;

  AgentSession(
      String nodeId,
      ClusterView view,
      SecretCipher vault,
      Supplier<NodeRole> office,
      GrpcServerResponse<AgentMessage, GatewayMessage> out) {
    this.nodeId = nodeId;
    this.view = view;
    this.out = out;
    this.vault = vault;
    this.office = office;
  }

  String nodeId() {
    return nodeId;
  }

  boolean backedUp() {
    return out.writeQueueFull();
  }

  void whenDrained(Runnable next) {
    out.drainHandler(drained -> next.run());
  }

  /**
   * Sends the node's assignments: in full the first time, then as a delta if they changed.
   */
  void assign(Assignments bare) {
    Assignments orders = bare.toBuilder().setNodeRole(office.get()).build();
    Assignments earlier = sent;
    if (orders.equals(earlier)) return;
    sent = orders;
    Assignments.Builder message = orders.toBuilder().setPosition(NodeAssignments.position(view));
    Set<String> needed =
        orders.getTemplatesList().stream()
            .flatMap(template -> template.getContentsList().stream())
            .collect(toSet());
    sentContents.retainAll(needed);
    for (String name : needed) {
      if (sentContents.add(name))
        view.find(RecordKind.CONTENT, name)
            .flatMap(vault::open)
            .ifPresent(content -> message.putContents(name, content));
    }
    send(
        earlier == null
            ? GatewayMessage.newBuilder().setAssignments(message)
            : GatewayMessage.newBuilder()
                .setAssignmentsDelta(AssignmentDeltas.between(earlier, message.build())));
  }

  /**
   * Tells the agent that its node was removed, and ends the session.
   */
  void dismiss() {
    if (!closed.tryComplete()) return;
    abandonRequests();
    out.end(GatewayMessage.newBuilder().setNodeRemoved(NodeRemoved.getDefaultInstance()).build());
  }

  /**
   * Fails the request if the agent goes silent or disconnects before the request completes.
   */
  void guard(Promise<?> request) {
    requests.add(request);
    request.future().onComplete(done -> requests.remove(request));
  }

  void abandonRequests() {
    String reason = isClosed() ? "its agent has disconnected" : "its agent is silent";
    List.copyOf(requests).forEach(request -> request.tryFail(reason));
  }

  void send(GatewayMessage.Builder message) {
    if (!isClosed()) out.write(message.build());
  }

  Future<ResolveReply> ask(ResolveRequest question, Duration patience) {
    return ask(
            id -> GatewayMessage.newBuilder().setResolveRequest(question.toBuilder().setId(id)),
            patience)
        .map(AgentMessage::getResolveReply);
  }

  Future<PathsReply> ask(PathsRequest question, Duration patience) {
    return ask(
            id -> GatewayMessage.newBuilder().setPathsRequest(question.toBuilder().setId(id)),
            patience)
        .map(AgentMessage::getPathsReply);
  }

  /**
   * Sends a request under a new id, which the agent repeats in its reply.
   */
  private Future<AgentMessage> ask(
      Function<String, GatewayMessage.Builder> question, Duration patience) {
    String id = UUID.randomUUID().toString();
    Promise<AgentMessage> answer = Promise.promise();
    questions.put(id, answer);
    guard(answer);
    send(question.apply(id));
    return answer
        .future()
        .timeout(patience.toMillis(), TimeUnit.MILLISECONDS)
        .andThen(
            done -> {
              questions.remove(id);
              answer.tryFail("it is too late");
            });
  }

  void answered(String id, AgentMessage reply) {
    Promise<AgentMessage> answer = questions.remove(id);
    if (answer != null) answer.tryComplete(reply);
  }

  /**
   * Fetches the agent's metrics. Concurrent callers share one request.
   */
  Future<String> scrape(Duration patience) {
    Promise<String> answer = scrape;
    if (answer == null || answer.future().isComplete()) {
      answer = Promise.promise();
      scrape = answer;
      guard(answer);
      send(GatewayMessage.newBuilder().setScrape(Scrape.getDefaultInstance()));
    }
    Promise<String> awaited = answer;
    return answer
        .future()
        .timeout(patience.toMillis(), TimeUnit.MILLISECONDS)
        .onFailure(awaited::tryFail);
  }

  void scraped(String metrics) {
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
    abandonRequests();
    out.cancel();
  }
}
