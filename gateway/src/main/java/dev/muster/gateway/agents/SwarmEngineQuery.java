package dev.muster.gateway.agents;

import static dev.muster.rules.AgentProtocol.Feature.HANDOVERS;

import dev.muster.api.v1.SwarmEngine;
import dev.muster.model.ApiException;
import dev.muster.model.view.NodeView;
import dev.muster.protocol.v1.GatewayMessage;
import dev.muster.protocol.v1.SwarmEngineReply;
import dev.muster.protocol.v1.SwarmEngineRequest;
import io.vertx.core.Future;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Function;

/** Asks a node what its engine runs for Swarm. The answer is never older than the question. */
public record SwarmEngineQuery(
    Function<String, Optional<AgentSession>> sessions, Duration timeout) {
  public Future<SwarmEngine> ask(NodeView node) {
    if (node.lacks(HANDOVERS)) throw noAnswer(node, "its agent must be upgraded first");
    return sessions
        .apply(node.id())
        .orElseThrow(() -> noAnswer(node, "its agent is not connected"))
        .sendRequest(
            id ->
                GatewayMessage.newBuilder()
                    .setSwarmEngineRequest(SwarmEngineRequest.newBuilder().setId(id)),
            timeout)
        .recover(error -> Future.failedFuture(noAnswer(node, String.valueOf(error.getMessage()))))
        .map(
            message -> {
              SwarmEngineReply reply = message.getSwarmEngineReply();
              if (!reply.hasEngine()) throw noAnswer(node, reply.getError());
              return reply.getEngine();
            });
  }

  private static ApiException noAnswer(NodeView node, String reason) {
    return ApiException.refused("cannot ask the engine of " + node.name() + ": " + reason);
  }
}
