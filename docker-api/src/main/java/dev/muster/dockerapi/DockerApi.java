package dev.muster.dockerapi;

import dev.muster.dockerapi.http.DockerApiVersion;
import dev.muster.dockerapi.http.DockerRequest;
import dev.muster.dockerapi.proxy.EngineProxy;
import dev.muster.gateway.GatewayServices;
import dev.muster.gateway.server.ApiMetrics;
import dev.muster.gateway.server.ApiServer;
import dev.muster.gateway.server.CallerAuthorizer;
import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import dev.muster.trust.CertificateIdentity;
import dev.muster.trust.CertificateRole;
import io.vertx.core.Future;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.http.HttpServerRequest;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Dispatches each Docker API request to its route, or else forwards it to the host's engine. */
public final class DockerApi implements ApiServer.ExtensionHandler {
  static final String NO_ENGINE =
      "this port serves the cluster, and no engine. For containers, images and volumes, use"
          + " $MUSTER_HOME/docker.sock on a manager, or the node's own engine";

  private static final Pattern DOCKER_PATHS =
      Pattern.compile(
          "/(v\\d+\\.\\d+|_ping|version|info|events|swarm|services|tasks|nodes|networks|secrets|configs"
              + "|distribution|containers|images|volumes|exec|build|plugins|system|auth)(/.*)?");
  // Never forwarded: an engine that is in a swarm of its own would answer these paths.
  private static final Pattern CLUSTER_PATHS =
      Pattern.compile("/+(swarm|services|tasks|nodes|secrets|configs)(/.*)?");
  private static final Pattern INSPECT_PATHS =
      Pattern.compile("/(containers|images|plugins)/.+/json|/volumes/.+");

  private final DockerRouteTable routes;
  private final ApiMetrics metrics;

  DockerApi(GatewayServices gateway) {
    this.routes = new DockerRouteTable(gateway);
    this.metrics = gateway.metrics();
  }

  @Override
  public boolean accepts(HttpServerRequest request) {
    return DOCKER_PATHS.matcher(String.valueOf(request.path())).matches();
  }

  /** Handles a request on the TLS port, where callers have roles and cannot reach an engine. */
  @Override
  public void handle(HttpServerRequest request) {
    serve(
        request,
        role -> CallerAuthorizer.authoriseHttp(request, role),
        Optional.empty(),
        LeaderForwarding.NONE);
  }

  /** Handles a request on a Unix socket, where anyone who can connect acts as the given caller. */
  void handle(
      HttpServerRequest request,
      CertificateIdentity caller,
      EngineProxy engine,
      LeaderForwarding forwarding) {
    serve(request, role -> caller, Optional.of(engine), forwarding);
  }

  private void serve(
      HttpServerRequest request,
      Function<CertificateRole, CertificateIdentity> authoriser,
      Optional<EngineProxy> engine,
      LeaderForwarding forwarding) {
    var call = new DockerRequest(request);
    Optional<DockerRouteTable.Route> route = routes.find(call);
    Future<Void> responded;
    try {
      // On the TLS port a request without a route always gets an error, which any user may read.
      CertificateIdentity caller =
          authoriser.apply(
              route.map(DockerRouteTable.Route::role).orElse(CertificateRole.READ_ONLY));
      responded =
          route.isPresent()
              ? serveRoute(route.get(), call, caller, engine, forwarding)
              : forwardToEngine(call, engine);
    } catch (RuntimeException refusal) {
      responded = Future.failedFuture(refusal);
    }
    responded
        .onFailure(call::fail)
        .onComplete(
            ended ->
                metrics.recordCall(
                    "Docker" + route.map(DockerRouteTable.Route::name).orElse("Engine"),
                    ended.cause() instanceof ApiException refusal
                        ? refusal.status().name()
                        : ended.succeeded() ? "OK" : "UNKNOWN"));
  }

  private static Future<Void> serveRoute(
      DockerRouteTable.Route route,
      DockerRequest call,
      CertificateIdentity caller,
      Optional<EngineProxy> engine,
      LeaderForwarding forwarding) {
    call.request()
        .response()
        .putHeader(
            "Api-Version",
            engine.map(EngineProxy::advertisedVersion).orElse(DockerApiVersion.NEWEST).toString())
        .putHeader("Ostype", "linux")
        .putHeader("Docker-Experimental", "false");
    call.version().ifPresent(DockerApiVersion::requireSupported);
    Matcher path = route.path().matcher(call.path());
    String id =
        path.matches() && path.groupCount() > 0 ? DockerRequest.unescape(path.group(1)) : "";
    Future<String> body = route.method().equals(HttpMethod.POST) ? call.body() : call.skipBody();
    return body.compose(
        text ->
            forwarding.route(
                call,
                text,
                route.leaderRequirement(),
                () ->
                    route
                        .handler()
                        .apply(new RoutedRequest(call, caller, id, text, engine, forwarding))));
  }

  private static Future<Void> forwardToEngine(DockerRequest call, Optional<EngineProxy> engine) {
    if (CLUSTER_PATHS.matcher(call.path()).matches()) throw ApiException.notFound("page not found");
    if (engine.isPresent()) return engine.get().forward(call);
    // `docker inspect` tries each kind of object in turn, and continues only after a 404.
    throw new ApiException(
        INSPECT_PATHS.matcher(call.path()).matches()
            ? ErrorCode.NOT_FOUND
            : ErrorCode.UNIMPLEMENTED,
        NO_ENGINE);
  }
}
