package dev.muster.dockerapi;

import dev.muster.dockerapi.DockerRouteTable.Route;
import dev.muster.dockerapi.http.DockerApiVersion;
import dev.muster.dockerapi.http.DockerRequest;
import dev.muster.dockerapi.proxy.EngineProxy;
import dev.muster.gateway.ApiExtensionContext;
import dev.muster.gateway.leader.LeaderRouter;
import dev.muster.gateway.server.ApiMetrics;
import dev.muster.gateway.server.ApiServer;
import dev.muster.gateway.server.CallerAuthorizer;
import dev.muster.gateway.server.RequestBodyReader;
import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import dev.muster.model.access.CallerScope;
import dev.muster.model.view.ClusterView;
import dev.muster.rest.AllowedRoles;
import dev.muster.trust.CertificateIdentity;
import dev.muster.trust.CertificateRole;
import io.vertx.core.AsyncResult;
import io.vertx.core.Future;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.http.HttpServerRequest;
import java.security.cert.X509Certificate;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Dispatches each Docker API request to its route, or else forwards it to the host's engine. */
public final class DockerApiDispatcher implements ApiServer.ExtensionHandler {
  static final String NO_ENGINE =
      "this port serves the cluster, and no engine. For containers, images and volumes, use"
          + " $MUSTER_HOME/docker.sock on a manager, or the node's own engine";
  private static final String NO_COPY =
      "`docker cp` reaches only the containers of a manager's own engine, through its socket."
          + " Use `muster cp`, which reaches a task on any node";
  private static final Pattern ARCHIVE_PATH = Pattern.compile("/containers/([^/]+)/archive");

  private static final Pattern DOCKER_PATHS =
      Pattern.compile(
          "/(v\\d+\\.\\d+|_ping|version|info|events|swarm|services|tasks|nodes|networks|secrets|configs"
              + "|distribution|containers|images|volumes|exec|build|plugins|system|auth)(/.*)?");
  // Never forwarded: an engine that is in a swarm of its own would answer these paths.
  private static final Pattern CLUSTER_PATHS =
      Pattern.compile("/+(swarm|services|tasks|nodes|secrets|configs)(/.*)?");
  private static final Pattern INSPECT_PATHS =
      Pattern.compile("/(containers|images|plugins)/.+/json|/volumes/.+");

  /** One of a manager's Unix sockets. Anyone who can connect to it acts as the given caller. */
  record LocalSocket(
      Supplier<X509Certificate> certificate,
      EngineProxy engine,
      EngineProxy agent,
      LeaderRouter router) {
    X509Certificate caller() {
      return certificate.get();
    }
  }

  private final DockerRouteTable routes;
  private final ClusterView view;
  private final String nodeId;
  private final ApiMetrics metrics;

  DockerApiDispatcher(ApiExtensionContext gateway) {
    this.routes = new DockerRouteTable(gateway);
    this.view = gateway.view();
    this.nodeId = gateway.nodeId();
    this.metrics = gateway.metrics();
  }

  @Override
  public boolean accepts(HttpServerRequest request) {
    return DOCKER_PATHS.matcher(String.valueOf(request.path())).matches();
  }

  /** Handles a request on the TLS port, where callers have roles and cannot reach an engine. */
  @Override
  public void handle(HttpServerRequest request) {
    handle(request, Optional.empty());
  }

  void handle(HttpServerRequest request, Optional<LocalSocket> socket) {
    var call = new DockerRequest(request);
    Optional<Route> route = routes.find(call);
    Future<Void> responded;
    try {
      // On the TLS port a request without a route always gets an error, which any user may read.
      AllowedRoles roles = route.map(Route::roles).orElse(AllowedRoles.ANY_USER);
      CertificateIdentity caller =
          socket.isPresent()
              ? CertificateIdentity.of(socket.get().caller()).orElseThrow()
              : CallerAuthorizer.authoriseHttp(request, roles);
      if (!roles.includes(caller.role())) throw ReadOnlyEngineAccess.refusal(call);
      responded =
          route.isPresent()
              ? serve(route.get(), call, caller, socket)
              : forwardToEngine(call, caller, socket);
    } catch (RuntimeException refusal) {
      responded = Future.failedFuture(refusal);
    }
    String method = "Docker" + route.map(Route::name).orElse("Engine");
    responded.onFailure(call::fail).onComplete(ended -> metrics.recordCall(method, code(ended)));
  }

  private static String code(AsyncResult<Void> ended) {
    if (ended.succeeded()) return "OK";
    return ended.cause() instanceof ApiException refusal ? refusal.status().name() : "UNKNOWN";
  }

  private Future<Void> serve(
      Route route, DockerRequest call, CertificateIdentity caller, Optional<LocalSocket> socket) {
    HttpServerRequest http = call.http();
    DockerApiVersion advertised =
        socket.map(local -> local.engine().advertisedVersion()).orElse(DockerApiVersion.NEWEST);
    http.response()
        .putHeader("Api-Version", advertised.toString())
        .putHeader("Ostype", "linux")
        .putHeader("Docker-Experimental", "false");
    call.version().ifPresent(DockerApiVersion::requireSupported);
    Matcher path = route.path().matcher(call.path());
    String id =
        path.matches() && path.groupCount() > 0 ? DockerRequest.unescape(path.group(1)) : "";
    boolean hasBody = route.method().equals(HttpMethod.POST);
    return (hasBody ? RequestBodyReader.read(http) : Future.succeededFuture(""))
        .compose(
            body -> {
              var request =
                  new RoutedRequest(http, caller, CallerScope.of(view, caller), id, body, socket);
              return request.route(
                  route.leaderRequirement(), body, () -> route.handler().apply(request));
            });
  }

  /** Whether this is the name or id of a task on another node. */
  private boolean isTaskElsewhere(String container) {
    return view.task(container.substring(container.lastIndexOf('.') + 1))
        .filter(task -> !task.nodeId().equals(nodeId))
        .isPresent();
  }

  private Future<Void> forwardToEngine(
      DockerRequest call, CertificateIdentity caller, Optional<LocalSocket> socket) {
    if (CLUSTER_PATHS.matcher(call.path()).matches()) throw ApiException.notFound("page not found");
    Matcher archive = ARCHIVE_PATH.matcher(call.path());
    if (archive.matches() && (socket.isEmpty() || isTaskElsewhere(archive.group(1))))
      throw new ApiException(ErrorCode.UNIMPLEMENTED, NO_COPY);
    if (socket.isPresent()) {
      EngineProxy engine = socket.get().engine();
      if (caller.role() != CertificateRole.ADMIN) return ReadOnlyEngineAccess.forward(call, engine);
      return call.http().method().equals(HttpMethod.GET) && call.path().equals("/containers/json")
          ? engine.forwardRewriting(call, list -> NetworkRoutes.withClusterIds(view, list))
          : engine.forward(call, Optional.empty());
    }
    // `docker inspect` tries each kind of object in turn, and continues only after a 404.
    boolean inspects = INSPECT_PATHS.matcher(call.path()).matches();
    throw new ApiException(inspects ? ErrorCode.NOT_FOUND : ErrorCode.UNIMPLEMENTED, NO_ENGINE);
  }
}
