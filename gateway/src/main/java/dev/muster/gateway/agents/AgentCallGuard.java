package dev.muster.gateway.agents;

import dev.muster.gateway.server.CallerAuthorizer;
import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import dev.muster.trust.CertificateIdentity;
import dev.muster.trust.CertificateRole;
import io.vertx.core.Future;
import io.vertx.grpc.common.GrpcStatus;
import io.vertx.grpc.server.GrpcServerRequest;
import java.util.Optional;
import java.util.function.Function;

/** Authorises the gRPC calls that agents make, and turns their failures into gRPC statuses. */
final class AgentCallGuard {
  private AgentCallGuard() {}

  /** The calling node's id. Refuses the call and returns empty if the caller is not a node. */
  static Optional<String> caller(GrpcServerRequest<?, ?> call) {
    return caller(call, CertificateRole.NODE);
  }

  /** The caller's node id. Refuses the call and returns empty if the caller has another role. */
  static Optional<String> caller(GrpcServerRequest<?, ?> call, CertificateRole role) {
    Optional<CertificateIdentity> caller = CallerAuthorizer.of(call.connection(), call.headers());
    Optional<String> id =
        caller.filter(identity -> identity.role() == role).map(CertificateIdentity::name);
    if (id.isEmpty())
      refuse(
          call,
          new ApiException(
              caller.isEmpty() ? ErrorCode.UNAUTHENTICATED : ErrorCode.PERMISSION_DENIED,
              "this call needs a " + role.displayName() + "'s certificate"));
    return id;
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
