package dev.muster.dockerapi;

import static dev.muster.dockerapi.http.DockerApiVersion.NEWEST;
import static java.util.Objects.requireNonNullElse;

import dev.muster.api.v1.Node;
import dev.muster.dockerapi.http.DockerApiVersion;
import dev.muster.dockerapi.http.DockerJsonWriter;
import dev.muster.dockerapi.proxy.EngineProxy;
import dev.muster.dockerapi.spec.SwarmSpecWriter;
import dev.muster.gateway.ApiExtensionContext;
import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import dev.muster.model.command.SubnetAllocator;
import dev.muster.model.query.ApiNodeAndNetworkMapper;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.RecordKind;
import dev.muster.rules.CpuArchitectures;
import dev.muster.store.v1.ClusterRecord;
import dev.muster.trust.Pem;
import io.vertx.core.Future;
import io.vertx.core.MultiMap;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.HttpServerResponse;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.security.cert.X509Certificate;
import java.time.Instant;
import java.util.Base64;
import java.util.List;
import java.util.stream.Stream;

/**
 * Serves `/_ping`, `/version`, `/info` and `/swarm`. On a socket, the cluster's fields are added to
 * the engine's response.
 */
record SystemRoutes(ApiExtensionContext gateway) {
  private static final String MUSTER_VERSION =
      requireNonNullElse(SystemRoutes.class.getPackage().getImplementationVersion(), "0.0.0");

  private static final String ALREADY_IN_SWARM =
      "This node is already part of a swarm, which Muster runs. ";

  Future<Void> ping(RoutedRequest call) {
    MultiMap none = MultiMap.caseInsensitiveMultiMap();
    HttpServerRequest request = call.http();
    return call.engine()
        .map(engine -> engine.ping().otherwise(none))
        .orElseGet(() -> Future.succeededFuture(none))
        .compose(
            fromEngine -> {
              HttpServerResponse response = request.response();
              Stream.of("Builder-Version", "Docker-Experimental", "Ostype")
                  .filter(fromEngine::contains)
                  .forEach(name -> response.putHeader(name, fromEngine.get(name)));
              return response
                  .putHeader("Api-Version", advertised(call).toString())
                  .putHeader("Swarm", "active/manager")
                  .putHeader("Cache-Control", "no-cache, no-store, must-revalidate")
                  .putHeader("Pragma", "no-cache")
                  .putHeader("Content-Type", "text/plain; charset=utf-8")
                  .end(request.method().equals(HttpMethod.HEAD) ? "" : "OK");
            });
  }

  Future<Void> version(RoutedRequest call) {
    return call.readFromEngine("/version")
        .map(engine -> engine.orElseGet(this::versionWithoutEngine))
        .compose(version -> call.respond(withMuster(version)));
  }

  private static JsonObject withMuster(JsonObject version) {
    var engine = DockerApiVersion.parse(version.getString("ApiVersion", "")).orElse(NEWEST);
    JsonObject muster = JsonObject.of("Name", "Muster", "Version", MUSTER_VERSION);
    return version
        .put("ApiVersion", engine.advertised().toString())
        .put("MinAPIVersion", DockerApiVersion.OLDEST.toString())
        .put("Components", version.getJsonArray("Components", new JsonArray()).add(muster));
  }

  Future<Void> info(RoutedRequest call) {
    return call.readFromEngine("/info")
        .map(engine -> engine.orElseGet(this::infoWithoutEngine))
        // Portainer matches this name with the node's, which --name may have set.
        .map(info -> ownNode().getName().isEmpty() ? info : info.put("Name", ownNode().getName()))
        .compose(info -> call.respond(info.put("Swarm", swarm())));
  }

  Future<Void> inspectSwarm(RoutedRequest call) {
    // `docker swarm join-token` prints these hints in place of the tokens.
    JsonObject tokens =
        JsonObject.of(
            "Worker", "<none: use 'muster token' and 'muster join'>",
            "Manager", "<none: use 'muster token --manager' and 'muster join'>");
    return call.respond(cluster().put("JoinTokens", tokens));
  }

  Future<Void> unlockKey(RoutedRequest call) {
    return call.respond(JsonObject.of("UnlockKey", ""));
  }

  /** Refuses a change to the swarm: only Muster's own commands change the membership. */
  Future<Void> refuse(RoutedRequest call) {
    String advice =
        switch (call.id()) {
          case "init" -> ALREADY_IN_SWARM + "To found a cluster, run `muster up`.";
          case "join" ->
              ALREADY_IN_SWARM
                  + "To add a node, run `muster token` here and `muster join TOKEN` there.";
          case "leave" ->
              "A node does not leave a Muster cluster by itself. Run `muster node drain NODE`, then `muster node rm NODE`.";
          default ->
              throw new ApiException(
                  ErrorCode.UNIMPLEMENTED,
                  "Muster's settings are options of `muster up`, and its autolock is --unlock-key-file. To end the join tokens, run `muster token --rotate`; to replace the authority, `muster ca rotate`.");
        };
    throw new ApiException(ErrorCode.UNAVAILABLE, advice);
  }

  private JsonObject cluster() {
    ClusterView view = gateway.view();
    X509Certificate authority = gateway.keys().keyring().serving().certificate();
    Instant founded = authority.getNotBefore().toInstant();
    JsonObject spec = JsonObject.of("Name", "default", "Labels", new JsonObject());
    Stream.of("Orchestration", "Raft", "Dispatcher", "CAConfig", "TaskDefaults")
        .forEach(part -> spec.put(part, new JsonObject()));
    spec.put(
        "EncryptionConfig", JsonObject.of("AutoLockManagers", gateway.keys().needsUnlockKey()));
    Base64.Encoder base64 = Base64.getEncoder();

    byte[] subject = authority.getSubjectX500Principal().getEncoded();
    JsonObject tls =
        JsonObject.of("TrustRoot", Pem.text(gateway.keys().published()))
            .put("CertIssuerSubject", base64.encodeToString(subject))
            .put(
                "CertIssuerPublicKey",
                base64.encodeToString(authority.getPublicKey().getEncoded()));
    String id = view.find(RecordKind.CLUSTER, "").map(ClusterRecord::getId).orElse("");
    long version = view.version(RecordKind.CLUSTER.key(""));
    return DockerJsonWriter.objectHeader(id, version, founded, founded)
        .put("Spec", spec)
        .put("TLSInfo", tls)
        .put("RootRotationInProgress", gateway.keys().rotation().isUnderWay())
        .put("DefaultAddrPool", List.of(gateway.context().addressPool().toString()))
        .put("SubnetSize", SubnetAllocator.prefixLength(gateway.context().addressPool()))
        .put("DataPathPort", view.networkSettings().getVxlanPort());
  }

  private static DockerApiVersion advertised(RoutedRequest call) {
    return call.engine().map(EngineProxy::advertisedVersion).orElse(NEWEST);
  }

  private JsonObject swarm() {
    ClusterView view = gateway.view();
    List<JsonObject> managers =
        view.nodes().stream()
            .filter(node -> node.record().getManager())
            .map(node -> ApiNodeAndNetworkMapper.of(view, node))
            .map(node -> JsonObject.of("NodeID", node.getId(), "Addr", node.getManagerAddress()))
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
        .put("Cluster", cluster());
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
    return JsonObject.of("Platform", JsonObject.of("Name", "Muster"))
        .put(
            "Version", node.getEngineVersion().isEmpty() ? MUSTER_VERSION : node.getEngineVersion())
        .put("Os", "linux")
        .put("Arch", SwarmSpecWriter.platform(node.getPlatform()).getArchitecture());
  }

  private JsonObject infoWithoutEngine() {
    Node node = ownNode();
    JsonObject version = versionWithoutEngine();
    return new JsonObject()
        .put("ID", gateway.nodeId())
        .put("Name", node.getName())
        .put("ServerVersion", version.getString("Version"))
        .put("OSType", "linux")
        .put("Architecture", CpuArchitectures.kernelName(version.getString("Arch")))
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
