package dev.muster.gateway.server;

import com.google.protobuf.Descriptors.MethodDescriptor;
import com.google.protobuf.Message;
import dev.muster.api.v1.ApiError;
import dev.muster.gateway.api.ApiHandler;
import dev.muster.gateway.api.ResponseStream;
import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import dev.muster.rules.ProtoTimes;
import dev.muster.streams.OnDemandStreamReader;
import dev.muster.trust.CertificateIdentity;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import io.vertx.grpc.common.GrpcStatus;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One gRPC or REST call, from arrival to end. It gets exactly one response, whatever its handler
 * does.
 */
final class ApiCall implements ResponseStream<Message> {
  private static final Logger LOG = LoggerFactory.getLogger(ApiCall.class);

  private final Vertx vertx;
  private final MethodDescriptor rpc;
  private final ResponseWriter writer;
  private final long startNanos = System.nanoTime();
  private String code = GrpcStatus.CANCELLED.name();
  private final Promise<Void> closed = Promise.promise();
  private @Nullable Promise<Void> drained;
  // Counted here because, over HTTP/1.1, Vert.x does not report a full queue during a write burst.
  private long backlog;

  ApiCall(Vertx vertx, MethodDescriptor rpc, ResponseWriter writer, ApiMetrics metrics) {
    this.vertx = vertx;
    this.rpc = rpc;
    this.writer = writer;
    closed().onComplete(done -> recordMetrics(metrics));
    writer.onDisconnect(this::close);
  }

  /** Calls the handler once the request has arrived. */
  void run(
      ApiHandler handler,
      CertificateIdentity caller,
      Future<Message> request,
      Optional<OnDemandStreamReader<?>> laterMessages) {
    Optional<ResponseStream<?>> stream =
        rpc.isServerStreaming() ? Optional.of(this) : Optional.empty();
    request
        .timeout(ServerLimits.REQUEST_TIMEOUT.toMillis(), TimeUnit.MILLISECONDS)
        .recover(cause -> Future.failedFuture(requestReadError(cause)))
        .compose(
            message -> {
              if (rpc.isServerStreaming()) scheduleHeaders();
              return handler
                  .body()
                  .apply(new ApiHandler.Request(caller, message, stream, laterMessages));
            })
        .compose(
            response -> {
              if (stream.isEmpty()) send((Message) response);
              return Future.succeededFuture();
            })
        .onSuccess(done -> finish(GrpcStatus.OK.name(), writer::end))
        .onFailure(this::fail);
  }

  @Override
  public void send(Message message) {
    if (isClosed()) return;
    if (backlog > ServerLimits.MAX_BACKLOG_BYTES) {
      fail(new ApiException(ErrorCode.RESOURCE_EXHAUSTED, "the client reads too slowly"));
      return;
    }
    int size = message.getSerializedSize();
    backlog += size;
    writer
        .write(message)
        .onComplete(
            written -> {
              backlog -= size;
              if (backlog <= ServerLimits.WINDOW_BYTES) signalDrained();
            });
  }

  @Override
  public Future<Void> drained() {
    if (isClosed() || backlog <= ServerLimits.WINDOW_BYTES) return Future.succeededFuture();
    if (drained == null) drained = Promise.promise();
    return drained.future();
  }

  @Override
  public Future<Void> closed() {
    return closed.future();
  }

  void fail(Throwable cause) {
    ApiError error =
        cause instanceof ApiException refusal ? refusal.toError() : internalError(cause);
    finish(error.getCode(), () -> writer.fail(error));
  }

  private ApiError internalError(Throwable cause) {
    LOG.error("{} failed", rpc.getName(), cause);
    // The exception's message is left out: it may quote a request, and with it a secret.
    String message = "the gateway failed with %s; its log has the details";
    return new ApiException(ErrorCode.INTERNAL, message.formatted(cause.getClass().getSimpleName()))
        .toError();
  }

  private static ApiException requestReadError(Throwable cause) {
    if (cause instanceof ApiException refusal) return refusal;
    if (cause instanceof TimeoutException) {
      return new ApiException(
          ErrorCode.DEADLINE_EXCEEDED,
          "the request did not arrive within " + ProtoTimes.describe(ServerLimits.REQUEST_TIMEOUT));
    }
    return ApiException.invalid("cannot read the request: " + cause.getMessage());
  }

  private void scheduleHeaders() {
    long timer =
        vertx.setTimer(ServerLimits.HEADER_DELAY.toMillis(), fired -> writer.writeHeaders());
    closed().onComplete(done -> vertx.cancelTimer(timer));
  }

  private void recordMetrics(ApiMetrics metrics) {
    metrics.recordCall(rpc.getName(), code);
    if (!rpc.isServerStreaming())
      metrics.recordDuration(rpc.getName(), Duration.ofNanos(System.nanoTime() - startNanos));
  }

  private void finish(String status, Runnable lastWrite) {
    if (isClosed()) return;
    code = status;
    try {
      lastWrite.run();
    } finally {
      close();
    }
  }

  private void close() {
    closed.tryComplete();
    signalDrained();
  }

  private void signalDrained() {
    Promise<Void> waiting = drained;
    drained = null;
    if (waiting != null) waiting.complete();
  }

  private boolean isClosed() {
    return closed.future().isComplete();
  }
}
