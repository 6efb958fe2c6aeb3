package dev.muster.dockerapi;

import dev.muster.dockerapi.spec.DockerIds;
import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import io.vertx.core.Future;
import io.vertx.core.json.DecodeException;
import io.vertx.core.json.JsonObject;
import java.util.ArrayList;
import java.util.List;

/**
 * Rejects requests that attach a plain container to a cluster network, and forwards the rest. The
 * engine would use the network's local bridge, and complain only of a lack of addresses.
 */
record NetworkConnectRoutes(NetworkRoutes networks) {
  Future<Void> connect(RoutedRequest routed) {
    rejectClusterNetwork(routed.id());
    return routed.forwardOr(DockerIds.notFound("network", routed.id()));
  }

  Future<Void> createContainer(RoutedRequest routed) {
    networkNames(routed.body()).forEach(this::rejectClusterNetwork);
    return routed.forwardOr(new ApiException(ErrorCode.UNIMPLEMENTED, DockerApi.NO_ENGINE));
  }

  private void rejectClusterNetwork(String network) {
    if (networks.find(network).isPresent())
      throw new ApiException(
          ErrorCode.PERMISSION_DENIED,
          "network " + network + " is not manually attachable: only services can join it");
  }

  private static List<String> networkNames(String body) {
    JsonObject container;
    try {
      container = new JsonObject(body);
    } catch (DecodeException forTheEngineToRefuse) {
      return List.of();
    }
    List<String> names =
        new ArrayList<>(
            child(child(container, "NetworkingConfig"), "EndpointsConfig").fieldNames());
    if (child(container, "HostConfig").getValue("NetworkMode") instanceof String mode)
      names.add(mode);
    // "default" means the engine's default network, even if the cluster has one of that name.
    names.removeIf("default"::equals);
    return names;
  }

  private static JsonObject child(JsonObject parent, String name) {
    return parent.getValue(name) instanceof JsonObject found ? found : new JsonObject();
  }
}
