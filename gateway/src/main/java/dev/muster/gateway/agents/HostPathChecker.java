package dev.muster.gateway.agents;

import dev.muster.api.v1.PathKind;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.protocol.v1.PathsRequest;
import io.vertx.core.Future;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;

/** Asks the nodes what exists at the source paths of a deploy's bind mounts. */
public final class HostPathChecker {
  private final ClusterView view;
  private final Function<String, Optional<AgentSession>> sessions;
  private final Duration timeout;

  HostPathChecker(
      ClusterView view, Function<String, Optional<AgentSession>> sessions, Duration timeout) {
    this.view = view;
    this.sessions = sessions;
    this.timeout = timeout;
  }

  /** The kind of each path, by node id. A node that does not reply is left out. */
  public Future<Map<String, Map<String, PathKind>>> check(Set<String> paths) {
    if (paths.isEmpty()) return Future.succeededFuture(Map.of());
    PathsRequest request = PathsRequest.newBuilder().addAllPaths(paths).build();
    Map<String, Map<String, PathKind>> kindsByNode = new HashMap<>();
    List<Future<?>> requests =
        view.nodes().stream()
            .filter(node -> !node.outdatedAgent())
            .map(NodeView::id)
            .flatMap(id -> sessions.apply(id).stream())
            .<Future<?>>map(
                session ->
                    session
                        .sendRequest(request, timeout)
                        .onSuccess(
                            reply -> {
                              if (reply.getKindsCount() > 0)
                                kindsByNode.put(session.nodeId(), reply.getKindsMap());
                            }))
            .toList();
    return Future.join(requests).transform(done -> Future.succeededFuture(kindsByNode));
  }
}
