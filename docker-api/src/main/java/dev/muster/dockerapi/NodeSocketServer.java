package dev.muster.dockerapi;

import com.google.common.net.UrlEscapers;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.muster.dockerapi.http.DockerRequest;
import dev.muster.dockerapi.proxy.EngineProxy;
import dev.muster.gateway.server.RequestBodyReader;
import dev.muster.model.ApiException;
import dev.muster.model.command.SingleServicePlanner;
import dev.muster.rules.DockerSocketPaths;
import dev.muster.rules.MusterLabels;
import io.vertx.core.Future;
import io.vertx.core.VerticleBase;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Serves the agent's socket, which a worker's tasks get in place of the engine's. It passes every
 * call to the engine, and edits the answers that would differ on a worker of a swarm: tools such as
 * Portainer's agent read them to find out that they are in a cluster. It also attaches containers
 * to the cluster's networks.
 */
public final class NodeSocketServer extends VerticleBase {
  private static final Logger LOG = LoggerFactory.getLogger(NodeSocketServer.class);

  private static final Pattern ENDPOINT_CALL =
      Pattern.compile("POST /networks/([^/]+)/(connect|disconnect)");

  /** The node on which the socket is served. */
  public record LocalNode(String clusterId, String id, String name, String address) {}

  /**
   * The agent's edits to the bodies of the calls that put containers on networks, or take them off.
   */
  public record Attacher(
      Function<JsonObject, Future<JsonObject>> create,
      EndpointEdit connect,
      EndpointEdit disconnect,
      UnaryOperator<String> engineNetworkName) {}

  /** The container is the engine's inspection of it, or empty. */
  public interface EndpointEdit {
    Future<JsonObject> apply(String network, JsonObject container, JsonObject request);
  }

  private final Path home;
  private final String engineAddress;
  private final LocalNode node;
  private final Attacher attacher;

  /**
   * @param engineAddress in the form of DOCKER_HOST
   */
  public NodeSocketServer(Path home, String engineAddress, LocalNode node, Attacher attacher) {
    this.attacher = attacher;
    this.home = home;
    this.engineAddress = engineAddress;
    this.node = node;
  }

  /** Never fails: without the socket, tasks get the engine's. */
  @Override
  public Future<?> start() {
    var engine = new EngineProxy(vertx, engineAddress);
    Path socket = DockerSocketPaths.nodeSocketFolder(home).resolve(DockerSocketPaths.NAME);
    return vertx
        .executeBlocking(() -> prepare(socket))
        .compose(ready -> DockerSocketServer.listen(vertx, socket, call -> handle(call, engine)))
        .compose(bound -> vertx.executeBlocking(() -> share(socket)))
        .onFailure(e -> LOG.warn("Docker's API is not served on {}: {}", socket, e.getMessage()))
        .otherwiseEmpty();
  }

  private Path prepare(Path socket) throws IOException {
    Files.deleteIfExists(socket);
    if (!engineAddress.startsWith("unix://")) throw new IOException("the engine has no socket");
    Files.setPosixFilePermissions(
        Files.createDirectories(DockerSocketPaths.stagingFolder(home)),
        PosixFilePermissions.fromString("rwx------"));
    // Running tasks have this folder mounted, so it must never be recreated.
    return Files.setPosixFilePermissions(
        Files.createDirectories(DockerSocketPaths.nodeSocketFolder(home)),
        PosixFilePermissions.fromString("rwxr-xr-x"));
  }

  private Path share(Path socket) throws IOException {
    Files.setPosixFilePermissions(socket, PosixFilePermissions.fromString("rw-------"));
    DockerSocketServer.copyEnginePermissions(engineAddress, socket);
    return socket;
  }

  private void handle(HttpServerRequest request, EngineProxy engine) {
    var call = new DockerRequest(request);
    Future.succeededFuture().compose(now -> route(call, engine)).onFailure(call::fail);
  }

  private Future<Void> route(DockerRequest call, EngineProxy engine) {
    String line = call.http().method() + " " + call.path();
    if (line.equals("GET /info")) return engine.forwardRewriting(call, this::info);
    if (line.matches("GET /networks/?")) return engine.forwardRewriting(call, this::networks);
    if (line.matches("GET /networks/[^/]+"))
      return engine.forwardRewriting(call, body -> network(new JsonObject(body)).encode());
    if (line.equals("POST /containers/create"))
      return RequestBodyReader.read(call.http()).compose(body -> create(call, body, engine));
    Matcher endpoint = ENDPOINT_CALL.matcher(line);
    if (endpoint.matches()) {
      String network = endpoint.group(1);
      String action = endpoint.group(2);
      EndpointEdit edit = action.equals("connect") ? attacher.connect() : attacher.disconnect();
      return RequestBodyReader.read(call.http())
          .compose(body -> edited(network, body, edit, engine))
          .compose(
              body -> {
                String onEngine = attacher.engineNetworkName().apply(network);
                return engine.forwardTo("/networks/" + onEngine + "/" + action, call, body);
              });
    }
    return engine.forward(call, Optional.empty());
  }

  private Future<Void> create(DockerRequest call, String body, EngineProxy engine) {
    var container = ContainerCreateBody.parse(body);
    Future<String> attached =
        container.networks().isEmpty()
            ? Future.succeededFuture(body)
            : fromAgent(attacher.create().apply(container.json()));
    return attached.compose(
        sent -> engine.forwardRewriting(call, sent, container::withComposeWarning));
  }

  /** A malformed body is left for the engine to refuse. */
  private Future<String> edited(
      String network, String body, EndpointEdit edit, EngineProxy engine) {
    JsonObject request = ContainerCreateBody.parse(body).json();
    if (!(request.getValue("Container") instanceof String container))
      return Future.succeededFuture(body);
    return engine
        .tryGet("/containers/" + UrlEscapers.urlPathSegmentEscaper().escape(container) + "/json")
        .map(found -> found.map(Buffer::toJsonObject).orElseGet(JsonObject::new))
        .compose(inspected -> fromAgent(edit.apply(network, inspected, request)));
  }

  private Future<String> fromAgent(Future<JsonObject> body) {
    return Future.fromCompletionStage(body.toCompletionStage(), context)
        .map(JsonObject::encode)
        .recover(
            cause -> Future.failedFuture(ApiException.refused(String.valueOf(cause.getMessage()))));
  }

  private String info(String body) {
    JsonObject swarm =
        JsonObject.of(
            "NodeID",
            node.id(),
            "NodeAddr",
            node.address(),
            "LocalNodeState",
            "active",
            "ControlAvailable",
            false,
            "Error",
            "");
    return new JsonObject(body).put("Name", node.name()).put("Swarm", swarm).encode();
  }

  private String networks(String body) {
    var networks = new JsonArray(body);
    networks.forEach(network -> network((JsonObject) network));
    return networks.encode();
  }

  /** Shows one of the cluster's bridges as the overlay that it is a part of. */
  @CanIgnoreReturnValue
  private JsonObject network(JsonObject network) {
    if (!isClusterBridge(network)) return network;
    return network
        .put("Scope", "swarm")
        .put("Driver", "overlay")
        .put("Ingress", SingleServicePlanner.INGRESS_NETWORK.equals(network.getString("Name")));
  }

  private boolean isClusterBridge(JsonObject network) {
    return node.clusterId()
        .equals(NetworkRoutes.child(network, "Labels").getValue(MusterLabels.CLUSTER));
  }
}
