package dev.muster.gateway.agents;

import dev.muster.gateway.server.CallerAuthorizer;
import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import dev.muster.trust.CertificateRole;
import io.vertx.core.Future;
import io.vertx.grpc.common.GrpcStatus;
import io.vertx.grpc.common.ServiceMethod;
import io.vertx.grpc.server.GrpcServer;
import io.vertx.grpc.server.GrpcServerRequest;
import java.util.function.BiConsumer;
import java.util.function.Function;

/** Authorises the gRPC calls that agents make, and turns their failures into gRPC statuses. */
final class AgentCallGuard {
  private AgentCallGuard() {}

  /** Serves the method to callers with this role. The handler gets the caller's node id. */
  static <Q, A> void serve(
      GrpcServer server,
      ServiceMethod<Q, A> method,
      CertificateRole role,
      BiConsumer<String, GrpcServerRequest<Q, A>> handler) {
    String message = "this call needs a " + role.displayName() + "'s certificate";
    server.callHandler(
        method,
        call -> {
          var caller = CallerAuthorizer.of(call.connection(), call.headers());
          if (caller.isEmpty()) refuse(call, new ApiException(ErrorCode.UNAUTHENTICATED, message));
          else if (caller.get().role() == role) handler.accept(caller.get().name(), call);
          else refuse(call, new ApiException(ErrorCode.PERMISSION_DENIED, message));
        });
  }

  static <Q, A> void answer(GrpcServerRequest<Q, A> call, Function<Q, Future<A>> handler) {
    call.last()
        .compose(handler)
        .onSuccess(answer -> call.response().end(answer))
        .onFailure(cause -> refuse(call, cause));
  }

  static void refuse(GrpcServerRequest<?, ?> call, Throwable cause) {
    GrpcStatus status =
        cause instanceof ApiException refusal
            ? GrpcStatus.valueOf(refusal.status().name())
            : GrpcStatus.UNAVAILABLE;
    call.response().status(status).statusMessage(cause.getMessage()).end();
  }
}
