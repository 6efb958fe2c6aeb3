package dev.muster.dockerapi;

import static dev.muster.api.v1.NodeRole.NODE_ROLE_MANAGER;
import static dev.muster.api.v1.NodeRole.NODE_ROLE_WORKER;
import static dev.muster.dockerapi.spec.DockerEnumNames.parseEnum;

import dev.muster.api.v1.Availability;
import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.NodeRole;
import dev.muster.api.v1.RemoveNodeRequest;
import dev.muster.api.v1.UpdateNodeRequest;
import dev.muster.dockerapi.http.DockerJsonReader;
import dev.muster.dockerapi.http.DockerRequest;
import dev.muster.dockerapi.http.ListFilters;
import dev.muster.dockerapi.mapper.DockerNodeMapper;
import dev.muster.dockerapi.spec.DockerEnumNames;
import dev.muster.gateway.ApiExtensionContext;
import dev.muster.model.ApiException;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.rest.ApiRoute;
import dev.muster.store.v1.SwarmNode;
import io.vertx.core.Future;

/** Serves `/nodes`. An update carries the whole spec, and is translated into a native update. */
final class NodeRoutes {
  private final ApiExtensionContext gateway;
  private final ClusterView view;
  // Updates run one at a time, so that two based on the same version cannot both succeed.
  private Future<?> lastUpdate = Future.succeededFuture();

  NodeRoutes(ApiExtensionContext gateway) {
    this.gateway = gateway;
    this.view = gateway.view();
  }

  Future<Void> list(RoutedRequest call) {
    ListFilters filters = call.filters("id", "label", "node.label", "membership", "name", "role");
    filters.requireOneOf("role", "manager", "worker");
    filters.requireOneOf("membership", "accepted", "pending");
    return call.respond(
        view.nodes().stream()
            .filter(node -> filters.matchesPrefix("id", node.id()))
            .filter(node -> filters.matchesPrefix("name", node.name()))
            .filter(node -> filters.matchesExactly("role", DockerNodeMapper.role(node)))
            .filter(node -> filters.matchesExactly("membership", "accepted"))
            .filter(node -> filters.labels("label", node.facts().getEngineLabelsMap()))
            .filter(node -> filters.labels("node.label", node.record().getLabelsMap()))
            .map(node -> DockerNodeMapper.json(view, node))
            .toList());
  }

  Future<Void> inspect(RoutedRequest call) {
    return call.respond(DockerNodeMapper.json(view, DockerNodeMapper.find(view, call.id())));
  }

  Future<Void> update(RoutedRequest call) {
    long version = call.objectVersion();
    SwarmNode sent = DockerJsonReader.read(call.body(), SwarmNode.newBuilder()).build();
    Future<ChangeResponse> updated =
        lastUpdate.transform(
            earlier -> {
              NodeView node = DockerNodeMapper.find(view, call.id());
              DockerRequest.requireCurrentVersion(version, DockerNodeMapper.version(view, node));
              return gateway
                  .api()
                  .change(ApiRoute.UPDATE_NODE, call.caller(), toUpdateRequest(node, sent));
            });
    lastUpdate = updated;
    return updated.compose(change -> call.respondEmpty(200));
  }

  Future<Void> remove(RoutedRequest call) {
    var request =
        RemoveNodeRequest.newBuilder()
            .setNode(DockerNodeMapper.find(view, call.id()).id())
            .setForce(call.flag("force"));
    return gateway
        .api()
        .change(ApiRoute.REMOVE_NODE, call.caller(), request.build())
        .compose(change -> call.respondEmpty(200));
  }

  private static UpdateNodeRequest toUpdateRequest(NodeView node, SwarmNode sent) {
    if (!sent.getName().isEmpty() && !sent.getName().equals(node.name()))
      throw ApiException.invalid("Name: a node's name is set by its own --name");
    Availability availability =
        parseEnum("Availability", sent.getAvailability(), Availability.values());
    var request =
        UpdateNodeRequest.newBuilder().setNode(node.id()).putAllAddLabels(sent.getLabelsMap());

    node.record().getLabelsMap().keySet().stream()
        .filter(label -> !sent.containsLabels(label))
        .forEach(request::addRemoveLabels);
    NodeRole role = parseEnum("Role", sent.getRole(), NODE_ROLE_MANAGER, NODE_ROLE_WORKER);
    if (!DockerEnumNames.of(role).equals(DockerNodeMapper.role(node))) request.setRole(role);
    // A client that changes something else sends back the drain that stands for a maintenance.
    boolean changesMore =
        request.getRoleValue() != 0 || !sent.getLabelsMap().equals(node.record().getLabelsMap());
    if (!changesMore || availability != DockerNodeMapper.availability(node))
      request.setAvailability(availability);
    return request.build();
  }
}
