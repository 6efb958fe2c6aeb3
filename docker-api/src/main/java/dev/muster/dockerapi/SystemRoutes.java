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
 * Serves `/_ping`, `/version` and `/info`. On a socket, the cluster's fields are added to the engine's response.
 */
record SystemRoutes(GatewayServices backend) {
  private static final String MUSTER =
      Objects.requireNonNullElse(
          SystemRoutes.class.getPackage().getImplementationVersion(), "0.0.0");

  Future<Void> ping(RoutedRequest asked) {
    MultiMap none = MultiMap.caseInsensitiveMultiMap();
    HttpServerRequest request = asked.call().request();
    return asked
        .engine()
        .map(engine -> engine.ping().otherwise(none))
        .orElseGet(() -> Future.succeededFuture(none))
        .compose(
            engines -> {
              HttpServerResponse response = request.response();
              Stream.of("Builder-Version", "Docker-Experimental", "Ostype")
                  .filter(engines::contains)
                  .forEach(name -> response.putHeader(name, engines.get(name)));
              return response
                  .putHeader("Api-Version", offered(asked).toString())
                  .putHeader("Swarm", "active/manager")
                  .putHeader("Cache-Control", "no-cache, no-store, must-revalidate")
                  .putHeader("Pragma", "no-cache")
                  .putHeader("Content-Type", "text/plain; charset=utf-8")
                  .end(request.method().equals(HttpMethod.HEAD) ? "" : "OK");
            });
  }

  Future<Void> version(RoutedRequest asked) {
    return asked
        .fromEngine("/version")
        .compose(
            engines -> {
              JsonObject version = engines.map(Buffer::toJsonObject).orElseGet(this::bareVersion);
              DockerApiVersion offered =
                  DockerApiVersion.parse(version.getString("ApiVersion", ""))
                      .orElse(DockerApiVersion.NEWEST)
                      .offered();
              JsonArray components = version.getJsonArray("Components", new JsonArray());
              return asked
                  .call()
                  .answer(
                      version
                          .put("ApiVersion", offered.toString())
                          .put("MinAPIVersion", DockerApiVersion.OLDEST.toString())
                          .put(
                              "Components",
                              components.add(JsonObject.of("Name", "Muster", "Version", MUSTER))));
            });
  }

  Future<Void> info(RoutedRequest asked) {
    return asked
        .fromEngine("/info")
        .compose(
            engines ->
                asked
                    .call()
                    .answer(
                        engines
                            .map(Buffer::toJsonObject)
                            .orElseGet(this::bareInfo)
                            .put("Swarm", swarm())));
  }

  private static DockerApiVersion offered(RoutedRequest asked) {
    return asked.engine().map(EngineProxy::offered).orElse(DockerApiVersion.NEWEST);
  }

  private JsonObject swarm() {
    ClusterView view = backend.view();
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
        .put("NodeID", backend.nodeId())
        .put("NodeAddr", own().getAddress())
        .put("LocalNodeState", "active")
        .put("ControlAvailable", true)
        .put("Error", "")
        .put("RemoteManagers", managers)
        .put("Nodes", view.nodes().size())
        .put("Managers", managers.size())
        .put("Cluster", new SwarmRoutes(backend).cluster());
  }

  /**
   * The gateway's own node, with the facts that the cluster has about its engine.
   */
  private Node own() {
    ClusterView view = backend.view();
    return view.node(backend.nodeId())
        .map(node -> ApiNodeAndNetworkMapper.of(view, node))
        .orElse(Node.getDefaultInstance());
  }

  private JsonObject bareVersion() {
    Node node = own();
    return JsonObject.of(
        "Platform",
        JsonObject.of("Name", "Muster"),
        "Version",
        node.getEngineVersion().isEmpty() ? MUSTER : node.getEngineVersion(),
        "Os",
        "linux",
        "Arch",
        SwarmSpecWriter.platform(node.getPlatform()).getArchitecture());
  }

  private JsonObject bareInfo() {
    Node node = own();
    return new JsonObject()
        .put("ID", backend.nodeId())
        .put("Name", node.getName())
        .put("ServerVersion", bareVersion().getString("Version"))
        .put("OSType", "linux")
        .put(
            "Architecture",
            CpuArchitectures.ofKernel(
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
