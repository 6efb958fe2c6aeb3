package dev.muster.agent.session;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.grpc.client.GrpcClientRequest;
import io.vertx.grpc.common.ServiceMethod;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;

/**
 * The gRPC calls that a gateway has asked the agent to open, one for each log, exec or transfer.
 */
final class GatewayRequestedStreams {
  private final GatewayConnector connector;
  private final Map<String, Promise<Void>> open = new HashMap<>();

  GatewayRequestedStreams(GatewayConnector connector) {
    this.connector = connector;
  }

  /**
   * Opens a call, unless the request already has one. The call is hung up when {@code serve}'s
   * result completes, or the promise that it is given. The result fails if either did.
   */
  @CanIgnoreReturnValue
  <Q, A> Future<Void> open(
      String id,
      ServiceMethod<A, Q> method,
      BiFunction<GrpcClientRequest<Q, A>, Promise<Void>, Future<Void>> serve) {
    return open(id, method, /* bulk= */ false, serve);
  }

  <Q, A> Future<Void> open(
      String id,
      ServiceMethod<A, Q> method,
      boolean bulk,
      BiFunction<GrpcClientRequest<Q, A>, Promise<Void>, Future<Void>> serve) {
    Promise<Void> finished = Promise.promise();
    if (open.putIfAbsent(id, finished) != null) return Future.succeededFuture();
    GatewayConnector.Call<Q, A> call = bulk ? connector.bulkCall(method) : connector.call(method);
    call.request()
        .compose(out -> serve.apply(out.exceptionHandler(finished::tryFail), finished))
        .onSuccess(finished::tryComplete)
        .onFailure(finished::tryFail);
    return finished
        .future()
        .andThen(done -> open.remove(id))
        .onComplete(done -> call.hangUp().run());
  }

  void close(String id) {
    Promise<Void> finished = open.get(id);
    if (finished != null) finished.tryComplete();
  }

  void closeAll() {
    List.copyOf(open.keySet()).forEach(this::close);
  }
}
