package dev.muster.gateway.agents;

import static dev.muster.rules.AgentProtocol.Feature.CHECKED_MOUNTS;

import dev.muster.api.v1.PathKind;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.protocol.v1.GatewayMessage;
import dev.muster.protocol.v1.PathsRequest;
import io.vertx.core.Future;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;

/** Asks the nodes what exists at the source paths of a deploy's bind mounts. */
public record BindSourceQuery(
    ClusterView view, Function<String, Optional<AgentSession>> sessions, Duration timeout) {
  /** The kind of each path, by node id. A node that does not reply is left out. */
  public Future<Map<String, Map<String, PathKind>>> check(Set<String> paths) {
    if (paths.isEmpty()) return Future.succeededFuture(Map.of());
    Function<String, GatewayMessage.Builder> request =
        id ->
            GatewayMessage.newBuilder()
                .setPathsRequest(PathsRequest.newBuilder().setId(id).addAllPaths(paths));
    Map<String, Map<String, PathKind>> kindsByNode = new HashMap<>();
    List<Future<?>> replies = new ArrayList<>();
    for (NodeView node : view.nodes()) {
      Optional<AgentSession> session = sessions.apply(node.id());
      if (node.lacks(CHECKED_MOUNTS) || session.isEmpty()) continue;
      replies.add(
          session
              .get()
              .sendRequest(request, timeout)
              .map(reply -> reply.getPathsReply().getKindsMap())
              .onSuccess(
                  kinds -> {
                    if (!kinds.isEmpty()) kindsByNode.put(node.id(), kinds);
                  }));
    }
    return Future.join(replies).transform(done -> Future.succeededFuture(kindsByNode));
  }
}
