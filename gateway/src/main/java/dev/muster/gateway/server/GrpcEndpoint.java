package dev.muster.gateway.server;

import com.google.protobuf.Descriptors.MethodDescriptor;
import com.google.protobuf.Message;
import dev.muster.api.v1.ExecRequest;
import dev.muster.model.ApiException;
import dev.muster.rest.RestRoute;
import dev.muster.streams.PullStreamReader;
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
import java.util.HashSet;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Serves the API over gRPC, with reflection for users and health checks for any certificate. */
final class GrpcEndpoint implements Handler<HttpServerRequest> {
  private static final Pattern CONTENT_TYPE = Pattern.compile("application/grpc(\\+proto)?");

  private static final MethodDescriptor EXEC = RestRoute.service().findMethodByName("Exec");

  private final Vertx vertx;
  private final ApiMetrics metrics;
  private final GrpcServer server;

  /** The HTTP request being dispatched. Vert.x gRPC calls handlers at once but does not pass it. */
  private @Nullable HttpServerRequest currentRequest;

  GrpcEndpoint(Vertx vertx, RpcBindings bindings, Consumer<GrpcServer> extraServices) {
    this.vertx = vertx;
    metrics = bindings.metrics();
    var name =
        ServiceName.create(
            RestRoute.service().getFile().getPackage(), RestRoute.service().getName());
    ServiceBuilder muster = Service.service(name, RestRoute.service());
    Set<String> bound = new HashSet<>();
    for (RestRoute route : RestRoute.values()) {
      if (!bound.add(route.rpc().getName())) continue;
      RpcBindings.Binding call = bindings.of(route);
      ServiceMethod<Message, Message> method =
          ServiceMethod.server(
              name,
              route.rpc().getName(),
              GrpcMessageEncoder.encoder(),
              GrpcMessageDecoder.decoder(call.requestType()));
      muster.bind(method, request -> serve(route, call, request));
    }
    ServiceMethod<ExecRequest, Message> exec =
        ServiceMethod.server(
            name,
            EXEC.getName(),
            GrpcMessageEncoder.encoder(),
            GrpcMessageDecoder.decoder(ExecRequest.getDefaultInstance()));
    muster.bind(exec, request -> serveExec(bindings, request));
    server =
        GrpcServer.server(
                vertx, new GrpcServerOptions().setMaxMessageSize(ServerLimits.MAX_MESSAGE_BYTES))
            .addService(muster.build())
            .addService(ReflectionService.v1())
            .addService(HealthService.create(vertx));
    extraServices.accept(server);
  }

  static boolean accepts(HttpServerRequest request) {
    String type = request.getHeader(HttpHeaders.CONTENT_TYPE);
    return request.version() == HttpVersion.HTTP_2
        && type != null
        && CONTENT_TYPE.matcher(type).matches();
  }

  @Override
  public void handle(HttpServerRequest request) {
    String path = Objects.requireNonNullElse(request.path(), "");
    try {
      if (path.startsWith("/grpc.reflection."))
        CallerAuthorizer.authorise(request.connection(), request.headers(), false);
      if (path.startsWith("/grpc.health."))
        CallerAuthorizer.authenticate(request.connection(), request.headers());
    } catch (ApiException refusal) {
      GrpcResponseWriter.refuse(request, refusal);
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
      RestRoute route, RpcBindings.Binding call, GrpcServerRequest<Message, Message> request) {
    var writer = new GrpcResponseWriter(request, Objects.requireNonNull(currentRequest).response());
    var apiCall = new ApiCall(vertx, route.rpc(), writer, metrics);
    try {
      apiCall.run(
          call,
          CallerAuthorizer.authorise(request.connection(), request.headers(), route.isMutating()),
          readSingleMessage(request));
    } catch (ApiException refusal) {
      apiCall.fail(refusal);
    }
  }

  private void serveExec(RpcBindings bindings, GrpcServerRequest<ExecRequest, Message> request) {
    var apiCall =
        new ApiCall(
            vertx,
            EXEC,
            new GrpcResponseWriter(request, Objects.requireNonNull(currentRequest).response()),
            metrics);
    try {
      CertificateIdentity caller =
          CallerAuthorizer.authorise(request.connection(), request.headers(), true);
      var requests = new PullStreamReader<>(request);
      apiCall.run(
          bindings.exec(requests),
          caller,
          requests
              .next()
              .map(
                  first ->
                      first.orElseThrow(() -> ApiException.invalid("the call has no request"))));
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
    request.endHandler(end -> message.tryFail(ApiException.invalid("the call has no request")));
    return message.future();
  }
}
