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
import io.vertx.core.Future;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.http.HttpServerRequest;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Dispatches each Docker API request to its route, or else forwards it to the host's engine.
 */
public final class DockerApi implements ApiServer.Annex {
  static final String NO_ENGINE =
      "this port serves the cluster, and no engine. For containers, images and volumes, use"
          + " $MUSTER_HOME/docker.sock on a manager, or the node's own engine";

  private static final Pattern OF_DOCKER =
      Pattern.compile(
          "/(v\\d+\\.\\d+|_ping|version|info|events|swarm|services|tasks|nodes|networks|secrets|configs"
              + "|distribution|containers|images|volumes|exec|build|plugins|system|auth)(/.*)?");
  // Never forwarded: an engine that is in a swarm of its own would answer these paths.
  private static final Pattern OF_CLUSTER =
      Pattern.compile("/+(swarm|services|tasks|nodes|secrets|configs)(/.*)?");
  private static final Pattern INSPECTS =
      Pattern.compile("/(containers|images|plugins)/.+/json|/volumes/.+");

  private final DockerRouteTable routes;
  private final ApiMetrics meters;

  DockerApi(GatewayServices backend) {
    this.routes = new DockerRouteTable(backend);
    this.meters = backend.metrics();
  }

  @Override
  public boolean takes(HttpServerRequest request) {
    return OF_DOCKER.matcher(String.valueOf(request.path())).matches();
  }

  /**
   * Handles a request on the TLS port, where callers have roles and cannot reach an engine.
   */
  @Override
  public void handle(HttpServerRequest request) {
    serve(
        request,
        changes -> CallerAuthorizer.authoriseHttp(request, changes),
        Optional.empty(),
        LeaderForwarding.NONE);
  }

  /**
   * Handles a request on a Unix socket, where anyone who can connect acts as the given caller.
   */
  void handle(
      HttpServerRequest request,
      CertificateIdentity caller,
      EngineProxy engine,
      LeaderForwarding passage) {
    serve(request, changes -> caller, Optional.of(engine), passage);
  }

  private void serve(
      HttpServerRequest request,
      Function<Boolean, CertificateIdentity> callers,
      Optional<EngineProxy> engine,
      LeaderForwarding passage) {
    var call = new DockerRequest(request);
    Optional<DockerRouteTable.Route> route = routes.find(call);
    Future<Void> answered;
    try {
      CertificateIdentity caller =
          callers.apply(route.filter(DockerRouteTable.Route::changes).isPresent());
      answered =
          route.isPresent()
              ? answer(route.get(), call, caller, engine, passage)
              : passOn(call, engine);
    } catch (RuntimeException refusal) {
      answered = Future.failedFuture(refusal);
    }
    answered
        .onFailure(call::fail)
        .onComplete(
            ended ->
                meters.ended(
                    "Docker" + route.map(DockerRouteTable.Route::name).orElse("Engine"),
                    ended.cause() instanceof ApiException refusal
                        ? refusal.status().name()
                        : ended.succeeded() ? "OK" : "UNKNOWN"));
  }

  private static Future<Void> answer(
      DockerRouteTable.Route route,
      DockerRequest call,
      CertificateIdentity caller,
      Optional<EngineProxy> engine,
      LeaderForwarding passage) {
    call.request()
        .response()
        .putHeader(
            "Api-Version",
            engine.map(EngineProxy::offered).orElse(DockerApiVersion.NEWEST).toString())
        .putHeader("Ostype", "linux")
        .putHeader("Docker-Experimental", "false");
    call.version().ifPresent(DockerApiVersion::requireServed);
    Matcher path = route.path().matcher(call.path());
    String id =
        path.matches() && path.groupCount() > 0 ? DockerRequest.unescape(path.group(1)) : "";
    Future<String> body = route.method().equals(HttpMethod.POST) ? call.body() : call.noBody();
    return body.compose(
        text ->
            passage.cross(
                call,
                text,
                route.purpose(),
                () ->
                    route
                        .answer()
                        .apply(new RoutedRequest(call, caller, id, text, engine, passage))));
  }

  private static Future<Void> passOn(DockerRequest call, Optional<EngineProxy> engine) {
    if (OF_CLUSTER.matcher(call.path()).matches()) throw ApiException.notFound("page not found");
    if (engine.isPresent()) return engine.get().forward(call);
    // `docker inspect` tries each kind of object in turn, and continues only after a 404.
    throw new ApiException(
        INSPECTS.matcher(call.path()).matches() ? ErrorCode.NOT_FOUND : ErrorCode.UNIMPLEMENTED,
        NO_ENGINE);
  }
}
