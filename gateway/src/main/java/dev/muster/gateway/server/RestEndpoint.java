package dev.muster.gateway.server;

import static dev.muster.rest.AllowedRoles.ANY_USER;
import static java.util.stream.Collectors.toMap;

import dev.muster.gateway.api.Api;
import dev.muster.gateway.api.ApiHandler;
import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import dev.muster.rest.ApiRoute;
import dev.muster.rest.MusterHeaders;
import dev.muster.rest.RestJson;
import dev.muster.trust.CertificateIdentity;
import io.vertx.core.Handler;
import io.vertx.core.Vertx;
import io.vertx.core.http.HttpHeaders;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.ext.web.Router;
import io.vertx.ext.web.RoutingContext;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Serves the API over REST. Every error, including the router's own, is sent as an ApiError. */
public final class RestEndpoint implements Handler<HttpServerRequest> {
  private static final Logger LOG = LoggerFactory.getLogger(RestEndpoint.class);
  private static final Map<ApiRoute, Pattern> PATHS =
      ApiRoute.restRoutes().stream()
          .collect(
              toMap(
                  route -> route,
                  route -> Pattern.compile(route.path().replaceAll("\\{\\w+}", "[^/]+") + "/?")));

  private final Vertx vertx;
  private final ApiMetrics metrics;
  private final Router router;

  RestEndpoint(Vertx vertx, Api api, ApiMetrics metrics) {
    this.vertx = vertx;
    this.metrics = metrics;
    router = Router.router(vertx);
    Map<String, List<String>> methods = new LinkedHashMap<>();
    for (ApiRoute route : ApiRoute.restRoutes()) {
      ApiHandler handler = api.handler(route);
      routeAt(route.path())
          .method(HttpMethod.valueOf(route.method()))
          .handler(context -> serve(route, handler, context));
      methods.computeIfAbsent(route.path(), path -> new ArrayList<>()).add(route.method());
    }
    routeAt(OpenApiDocument.PATH)
        .method(HttpMethod.GET)
        .handler(
            context ->
                RestResponseWriter.respond(context.response(), 200, OpenApiDocument.document()));
    methods.put(OpenApiDocument.PATH, List.of("GET"));
    methods.forEach(
        (path, allowed) -> routeAt(path).handler(context -> wrongMethod(context, allowed)));
    router.errorHandler(400, context -> refuseMalformed(context.request()));
    router.errorHandler(404, RestEndpoint::unknownPath);
    router.errorHandler(500, RestEndpoint::failed);
  }

  /** The route that will serve the request, if there is one. */
  public static Optional<ApiRoute> findRoute(HttpMethod method, String path) {
    return PATHS.entrySet().stream()
        .filter(
            entry ->
                entry.getKey().method().equals(method.name())
                    && entry.getValue().matcher(path).matches())
        .map(Map.Entry::getKey)
        .findAny();
  }

  @Override
  public void handle(HttpServerRequest request) {
    try {
      CallerAuthorizer.authorise(request.connection(), request.headers(), ANY_USER);
    } catch (ApiException refusal) {
      metrics.recordCall(ApiMetrics.UNKNOWN, refusal.toError().getCode());
      RestResponseWriter.refuse(request.response(), refusal.toError());
      return;
    }
    router.handle(request);
  }

  static void refuseMalformed(HttpServerRequest request) {
    Throwable cause = request.decoderResult().cause();
    String reason = cause == null ? "check its URL's escapes and its Host" : cause.getMessage();
    RestResponseWriter.refuse(
        request.response(), ApiException.invalid("the request is malformed: " + reason).toError());
    if (cause != null) request.connection().close();
  }

  private io.vertx.ext.web.Route routeAt(String path) {
    // Normalising the path would let an empty name, or "..", match another route.
    return router.route(path.replace("{", ":").replace("}", "")).useNormalizedPath(false);
  }

  private void serve(ApiRoute route, ApiHandler handler, RoutingContext context) {
    HttpServerRequest request = context.request();
    var writer = new RestResponseWriter(request, route.rpc().isServerStreaming());
    if (route.rpc().isServerStreaming() && request.headers().contains(MusterHeaders.KEEP_ALIVE))
      writer.keepAlive(vertx);
    var apiCall = new ApiCall(vertx, route.rpc(), writer, metrics);
    try {
      CertificateIdentity caller = CallerAuthorizer.authoriseHttp(request, route.roles());
      var binder = new RestRequestBinder(route, handler.requestType());
      String type = request.getHeader(HttpHeaders.CONTENT_TYPE);
      apiCall.run(
          handler,
          caller,
          RequestBodyReader.read(request)
              .map(body -> binder.bind(context.pathParams(), request.query(), type, body)),
          Optional.empty());
    } catch (ApiException refusal) {
      apiCall.fail(refusal);
    }
  }

  private static void wrongMethod(RoutingContext context, List<String> methods) {
    String allowed = String.join(", ", methods);
    String message =
        "%s takes %s, not %s"
            .formatted(context.request().path(), allowed, context.request().method());
    RestResponseWriter.respond(
        context.response().putHeader(HttpHeaders.ALLOW, allowed),
        405,
        RestJson.print(new ApiException(ErrorCode.UNIMPLEMENTED, message).toError()));
  }

  private static void unknownPath(RoutingContext context) {
    String message =
        "there is no route " + context.request().path() + "; see " + OpenApiDocument.PATH;
    RestResponseWriter.refuse(context.response(), ApiException.notFound(message).toError());
  }

  private static void failed(RoutingContext context) {
    LOG.error("{} failed", context.request().path(), context.failure());
    var error = new ApiException(ErrorCode.INTERNAL, "the gateway failed; its log has the details");
    RestResponseWriter.refuse(context.response(), error.toError());
  }
}
