package dev.muster.gateway.server;

import static dev.muster.rest.AllowedRoles.ANY_USER;
import static java.util.stream.Collectors.toMap;

import com.google.protobuf.Message;
import dev.muster.gateway.api.Api;
import dev.muster.gateway.api.ApiHandler;
import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import dev.muster.protocol.v1.AgentGatewayGrpcService;
import dev.muster.rest.ApiRoute;
import dev.muster.rest.LeaderRequirement;
import dev.muster.streams.BulkConnections;
import dev.muster.streams.OnDemandStreamReader;
import dev.muster.trust.CertificateIdentity;
import io.vertx.core.Future;
import io.vertx.core.Handler;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import io.vertx.core.http.HttpHeaders;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.HttpVersion;
import io.vertx.grpc.common.GrpcMessageDecoder;
import io.vertx.grpc.common.GrpcMessageEncoder;
import io.vertx.grpc.common.MessageSizeOverflowException;
import io.vertx.grpc.common.ServiceMethod;
import io.vertx.grpc.common.ServiceName;
import io.vertx.grpc.health.HealthService;
import io.vertx.grpc.reflection.ReflectionService;
import io.vertx.grpc.server.GrpcServer;
import io.vertx.grpc.server.GrpcServerOptions;
import io.vertx.grpc.server.GrpcServerRequest;
import io.vertx.grpc.server.Service;
import io.vertx.grpc.server.ServiceBuilder;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Serves the API over gRPC, with reflection for users and health checks for any certificate. */
public final class GrpcEndpoint implements Handler<HttpServerRequest> {
  private static final Pattern CONTENT_TYPE = Pattern.compile("application/grpc(\\+proto)?");

  private static final String AGENT_PROTOCOL = "/dev.muster.protocol.";
  private static final String COMPARE_GENERATIONS =
      "/" + AgentGatewayGrpcService.CompareGenerations.fullMethodName();
  private static final String REFLECTION = "/grpc.reflection.";
  private static final String HEALTH = "/grpc.health.";
  private static final Map<String, ApiRoute> ROUTES_BY_PATH =
      Stream.of(ApiRoute.values())
          .collect(
              toMap(
                  route -> "/" + ApiRoute.service().getFullName() + "/" + route.rpc().getName(),
                  route -> route,
                  (first, second) -> first));

  private final Vertx vertx;
  private final ApiMetrics metrics;
  private final GrpcServer server;

  /** The HTTP request being dispatched. Vert.x gRPC calls handlers at once but does not pass it. */
  private @Nullable HttpServerRequest currentRequest;

  GrpcEndpoint(Vertx vertx, Api api, ApiMetrics metrics, Consumer<GrpcServer> extraServices) {
    this.vertx = vertx;
    this.metrics = metrics;
    var name =
        ServiceName.create(ApiRoute.service().getFile().getPackage(), ApiRoute.service().getName());
    ServiceBuilder muster = Service.service(name, ApiRoute.service());
    for (ApiRoute route : ROUTES_BY_PATH.values()) {
      ApiHandler handler = api.handler(route);
      if (!handler.requestType().getDescriptorForType().equals(route.rpc().getInputType()))
        throw new IllegalStateException("the handler of " + route + " takes another rpc's request");
      ServiceMethod<Message, Message> method =
          ServiceMethod.server(
              name,
              route.rpc().getName(),
              GrpcMessageEncoder.encoder(),
              GrpcMessageDecoder.decoder(handler.requestType()));
      muster.bind(method, request -> serve(route, handler, request));
    }
    server =
        GrpcServer.server(
                vertx, new GrpcServerOptions().setMaxMessageSize(ServerLimits.MAX_MESSAGE_BYTES))
            .addService(muster.build())
            .addService(ReflectionService.v1())
            .addService(HealthService.create(vertx));
    extraServices.accept(server);
  }

  /** Whether the request is a gRPC call. Any other request is treated as REST. */
  public static boolean accepts(HttpServerRequest request) {
    String type = request.getHeader(HttpHeaders.CONTENT_TYPE);
    return request.version() == HttpVersion.HTTP_2
        && type != null
        && CONTENT_TYPE.matcher(type).matches();
  }

  /** Whether the call connects its client to a command in a container. */
  static boolean relaysCommand(HttpServerRequest request) {
    ApiRoute route = ROUTES_BY_PATH.get(request.path());
    return (route == ApiRoute.EXEC || route == ApiRoute.RUN_COMMAND) && accepts(request);
  }

  /** What the gRPC call at this path needs of the leader. */
  public static LeaderRequirement leaderRequirement(String path) {
    if (path.equals(COMPARE_GENERATIONS)) return LeaderRequirement.LOCAL;
    if (path.startsWith(AGENT_PROTOCOL)) return LeaderRequirement.AGENT;
    if (path.startsWith(REFLECTION) || path.startsWith(HEALTH)) return LeaderRequirement.LOCAL;
    ApiRoute route = ROUTES_BY_PATH.get(path);
    // The leader may run a later release, which knows the call.
    return route == null ? LeaderRequirement.CHANGE : route.leaderRequirement();
  }

  @Override
  public void handle(HttpServerRequest request) {
    String path = Objects.requireNonNullElse(request.path(), "");
    try {
      if (path.startsWith(REFLECTION))
        CallerAuthorizer.authorise(request.connection(), request.headers(), ANY_USER);
      else if (path.startsWith(HEALTH))
        CallerAuthorizer.authenticate(request.connection(), request.headers());
      else if (!path.startsWith(AGENT_PROTOCOL) && !ROUTES_BY_PATH.containsKey(path))
        throw new ApiException(ErrorCode.UNIMPLEMENTED, "this gateway has no such call");
    } catch (ApiException refusal) {
      ApiServer.refuse(request, refusal);
      return;
    }
    currentRequest = request;
    try {
      server.handle(request);
    } finally {
      currentRequest = null;
    }
  }

  private void serve(
      ApiRoute route, ApiHandler handler, GrpcServerRequest<Message, Message> request) {
    var writer = new GrpcResponseWriter(request, Objects.requireNonNull(currentRequest).response());
    var apiCall = new ApiCall(vertx, route.rpc(), writer, metrics);
    try {
      CertificateIdentity caller =
          CallerAuthorizer.authorise(request.connection(), request.headers(), route.roles());
      if (route == ApiRoute.SEND_IMAGE || route == ApiRoute.IMPORT_VOLUME)
        BulkConnections.widenWindow(request.connection());
      if (route.rpc().isClientStreaming()) {
        var messages = new OnDemandStreamReader<>(request);
        Future<Message> first =
            messages.next().map(next -> next.orElseThrow(GrpcEndpoint::noRequest));
        apiCall.run(handler, caller, first, Optional.of(messages));
      } else {
        apiCall.run(handler, caller, readSingleMessage(request), Optional.empty());
      }
    } catch (ApiException refusal) {
      apiCall.fail(refusal);
    }
  }

  private static Future<Message> readSingleMessage(GrpcServerRequest<Message, Message> request) {
    Promise<Message> message = Promise.promise();
    request.invalidMessageHandler(
        error ->
            message.tryFail(
                error instanceof MessageSizeOverflowException
                    ? RequestBodyReader.tooLarge()
                    : ApiException.invalid("the request is not a valid message of its type")));
    request.handler(message::tryComplete);
    request.exceptionHandler(message::tryFail);
    request.endHandler(end -> message.tryFail(noRequest()));
    return message.future();
  }

  private static ApiException noRequest() {
    return ApiException.invalid("the call has no request");
  }
}
