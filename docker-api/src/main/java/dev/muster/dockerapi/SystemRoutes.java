package dev.muster.dockerapi;

import dev.muster.api.v1.Node;
import dev.muster.dockerapi.http.DockerApiVersion;
import dev.muster.dockerapi.http.DockerJsonWriter;
import dev.muster.dockerapi.proxy.EngineProxy;
import dev.muster.dockerapi.spec.SwarmSpecWriter;
import dev.muster.gateway.GatewayServices;
import dev.muster.model.query.ApiNodeAndNetworkMapper;
import dev.muster.model.view.ClusterView;
import dev.muster.rules.CpuArchitectures;
import io.vertx.core.Future;
import io.vertx.core.MultiMap;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.HttpServerResponse;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;

/**
 * Serves `/_ping`, `/version` and `/info`. On a socket, the cluster's fields are added to the
 * engine's response.
 */
record SystemRoutes(GatewayServices gateway) {
  private static final String MUSTER_VERSION =
      Objects.requireNonNullElse(
          SystemRoutes.class.getPackage().getImplementationVersion(), "0.0.0");

  Future<Void> ping(RoutedRequest routed) {
    MultiMap none = MultiMap.caseInsensitiveMultiMap();
    HttpServerRequest request = routed.call().request();
    return routed
        .engine()
        .map(engine -> engine.ping().otherwise(none))
        .orElseGet(() -> Future.succeededFuture(none))
        .compose(
            fromEngine -> {
              HttpServerResponse response = request.response();
              Stream.of("Builder-Version", "Docker-Experimental", "Ostype")
                  .filter(fromEngine::contains)
                  .forEach(name -> response.putHeader(name, fromEngine.get(name)));
              return response
                  .putHeader("Api-Version", advertised(routed).toString())
                  .putHeader("Swarm", "active/manager")
                  .putHeader("Cache-Control", "no-cache, no-store, must-revalidate")
                  .putHeader("Pragma", "no-cache")
                  .putHeader("Content-Type", "text/plain; charset=utf-8")
                  .end(request.method().equals(HttpMethod.HEAD) ? "" : "OK");
            });
  }

  Future<Void> version(RoutedRequest routed) {
    return routed
        .readFromEngine("/version")
        .compose(
            fromEngine -> {
              JsonObject version =
                  fromEngine.map(Buffer::toJsonObject).orElseGet(this::versionWithoutEngine);
              DockerApiVersion advertised =
                  DockerApiVersion.parse(version.getString("ApiVersion", ""))
                      .orElse(DockerApiVersion.NEWEST)
                      .advertised();
              JsonArray components = version.getJsonArray("Components", new JsonArray());
              return routed
                  .call()
                  .respond(
                      version
                          .put("ApiVersion", advertised.toString())
                          .put("MinAPIVersion", DockerApiVersion.OLDEST.toString())
                          .put(
                              "Components",
                              components.add(
                                  JsonObject.of("Name", "Muster", "Version", MUSTER_VERSION))));
            });
  }

  Future<Void> info(RoutedRequest routed) {
    return routed
        .readFromEngine("/info")
        .compose(
            fromEngine ->
                routed
                    .call()
                    .respond(
                        fromEngine
                            .map(Buffer::toJsonObject)
                            .orElseGet(this::infoWithoutEngine)
                            .put("Swarm", swarm())));
  }

  private static DockerApiVersion advertised(RoutedRequest routed) {
    return routed.engine().map(EngineProxy::advertisedVersion).orElse(DockerApiVersion.NEWEST);
  }

  private JsonObject swarm() {
    ClusterView view = gateway.view();
    List<JsonObject> managers =
        view.nodes().stream()
            .filter(node -> node.record().getManager())
            .map(
                node ->
                    JsonObject.of(
                        "NodeID",
                        node.id(),
                        "Addr",
                        ApiNodeAndNetworkMapper.of(view, node).getManagerAddress()))
            .toList();
    return new JsonObject()
        .put("NodeID", gateway.nodeId())
        .put("NodeAddr", ownNode().getAddress())
        .put("LocalNodeState", "active")
        .put("ControlAvailable", true)
        .put("Error", "")
        .put("RemoteManagers", managers)
        .put("Nodes", view.nodes().size())
        .put("Managers", managers.size())
        .put("Cluster", new SwarmRoutes(gateway).cluster());
  }

  /** The gateway's own node, with the facts that the cluster has about its engine. */
  private Node ownNode() {
    ClusterView view = gateway.view();
    return view.node(gateway.nodeId())
        .map(node -> ApiNodeAndNetworkMapper.of(view, node))
        .orElse(Node.getDefaultInstance());
  }

  private JsonObject versionWithoutEngine() {
    Node node = ownNode();
    return JsonObject.of(
        "Platform",
        JsonObject.of("Name", "Muster"),
        "Version",
        node.getEngineVersion().isEmpty() ? MUSTER_VERSION : node.getEngineVersion(),
        "Os",
        "linux",
        "Arch",
        SwarmSpecWriter.platform(node.getPlatform()).getArchitecture());
  }

  private JsonObject infoWithoutEngine() {
    Node node = ownNode();
    return new JsonObject()
        .put("ID", gateway.nodeId())
        .put("Name", node.getName())
        .put("ServerVersion", versionWithoutEngine().getString("Version"))
        .put("OSType", "linux")
        .put(
            "Architecture",
            CpuArchitectures.kernelName(
                SwarmSpecWriter.platform(node.getPlatform()).getArchitecture()))
        .put("NCPU", node.getCapacity().getNanoCpus() / 1_000_000_000)
        .put("MemTotal", node.getCapacity().getMemoryBytes())
        .put("IndexServerAddress", "https://index.docker.io/v1/")
        .put("Plugins", JsonObject.of("Network", List.of("overlay")))
        .put("SystemTime", DockerJsonWriter.time(Instant.now()))
        .put(
            "Warnings",
            List.of(
                "This is Muster's gateway with no engine behind it, so only the cluster's facts are shown."));
  }
}
