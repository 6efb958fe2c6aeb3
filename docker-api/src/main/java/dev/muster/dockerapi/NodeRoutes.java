package dev.muster.dockerapi;

import static dev.muster.api.v1.Availability.AVAILABILITY_ACTIVE;
import static dev.muster.api.v1.Availability.AVAILABILITY_DRAIN;
import static dev.muster.api.v1.Availability.AVAILABILITY_PAUSE;
import static dev.muster.api.v1.NodeRole.NODE_ROLE_MANAGER;
import static dev.muster.api.v1.NodeRole.NODE_ROLE_WORKER;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.NodeRole;
import dev.muster.api.v1.RemoveNodeRequest;
import dev.muster.api.v1.UpdateNodeRequest;
import dev.muster.dockerapi.http.DockerJsonReader;
import dev.muster.dockerapi.http.DockerRequest;
import dev.muster.dockerapi.http.ListFilters;
import dev.muster.dockerapi.mapper.DockerNodeMapper;
import dev.muster.dockerapi.spec.DockerEnumNames;
import dev.muster.gateway.GatewayServices;
import dev.muster.model.ApiException;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.store.v1.SwarmNode;
import io.vertx.core.Future;

/**
 * Serves `/nodes`. An update carries the whole spec, and is translated into a native update.
 */
final class NodeRoutes {
  private final GatewayServices backend;
  private final ClusterView view;
  // Updates run one at a time, so that two based on the same version cannot both succeed.
  private Future<?> lastUpdate = Future.succeededFuture();

  NodeRoutes(GatewayServices backend) {
    this.backend = backend;
    this.view = backend.view();
  }

  Future<Void> list(RoutedRequest asked) {
    ListFilters filters =
        asked.call().filters("id", "label", "node.label", "membership", "name", "role");
    filters.requireOneOf("role", "manager", "worker");
    filters.requireOneOf("membership", "accepted", "pending");
    return asked
        .call()
        .answer(
            view.nodes().stream()
                .filter(
                    node -> filters.prefix("id", node.id()) && filters.prefix("name", node.name()))
                .filter(
                    node ->
                        filters.exact("role", DockerNodeMapper.role(node))
                            && filters.exact("membership", "accepted"))
                .filter(node -> filters.labels("label", node.facts().getEngineLabelsMap()))
                .filter(node -> filters.labels("node.label", node.record().getLabelsMap()))
                .map(node -> DockerNodeMapper.json(view, node))
                .toList());
  }

  Future<Void> inspect(RoutedRequest asked) {
    return asked
        .call()
        .answer(DockerNodeMapper.json(view, DockerNodeMapper.find(view, asked.id())));
  }

  Future<Void> update(RoutedRequest asked) {
    long version = asked.call().objectVersion();
    SwarmNode sent = DockerJsonReader.read(asked.body(), SwarmNode.newBuilder()).build();
    Future<ChangeResponse> updated =
        lastUpdate.transform(
            earlier -> {
              NodeView node = DockerNodeMapper.find(view, asked.id());
              DockerRequest.requireCurrent(version, DockerNodeMapper.version(view, node));
              return backend.api().updateNode(asked.caller(), difference(node, sent));
            });
    lastUpdate = updated;
    return updated.compose(change -> asked.call().answerEmpty(200));
  }

  Future<Void> remove(RoutedRequest asked) {
    var request =
        RemoveNodeRequest.newBuilder()
            .setNode(DockerNodeMapper.find(view, asked.id()).id())
            .setForce(asked.call().flag("force"));
    return backend
        .api()
        .removeNode(asked.caller(), request.build())
        .compose(change -> asked.call().answerEmpty(200));
  }

  private static UpdateNodeRequest difference(NodeView node, SwarmNode sent) {
    if (!sent.getName().isEmpty() && !sent.getName().equals(node.name()))
      throw ApiException.invalid("Name: a node's name is set by its own --name");
    UpdateNodeRequest.Builder request =
        UpdateNodeRequest.newBuilder()
            .setNode(node.id())
            .setAvailability(
                DockerEnumNames.choose(
                    "Availability",
                    sent.getAvailability(),
                    AVAILABILITY_ACTIVE,
                    AVAILABILITY_PAUSE,
                    AVAILABILITY_DRAIN))
            .putAllAddLabels(sent.getLabelsMap());
    node.record().getLabelsMap().keySet().stream()
        .filter(label -> !sent.containsLabels(label))
        .forEach(request::addRemoveLabels);
    NodeRole role =
        DockerEnumNames.choose("Role", sent.getRole(), NODE_ROLE_MANAGER, NODE_ROLE_WORKER);
    if (!DockerEnumNames.of(role).equals(DockerNodeMapper.role(node))) request.setRole(role);
    return request.build();
  }
}
