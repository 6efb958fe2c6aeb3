package dev.muster.gateway.api;

import com.google.protobuf.Message;
import dev.muster.streams.OnDemandStreamReader;
import dev.muster.trust.CertificateIdentity;
import io.vertx.core.Future;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.Function;

/**
 * The code that serves one call, with its types erased so that a transport can treat all calls
 * alike. It refuses a call with an {@link ApiException}, thrown or as a failed future.
 *
 * @param requestType the default instance of the rpc's request
 * @param body completes with the response or, if the call streams, when the stream should end
 */
@SuppressWarnings("unchecked") // Requests are built from requestType, and a response only takes.
public record ApiHandler(Message requestType, Function<Request, Future<?>> body) {
  /**
   * What a transport passes to a handler.
   *
   * @param response present if the responses are a stream
   * @param laterMessages present if the requests are a stream
   */
  public record Request(
      CertificateIdentity caller,
      Message message,
      Optional<ResponseStream<?>> response,
      Optional<OnDemandStreamReader<?>> laterMessages) {}

  /** Serves a call that streams its responses. */
  public interface Streaming<Q, A> {
    Future<Void> serve(CertificateIdentity caller, Q request, ResponseStream<A> response);
  }

  /** Serves a call that streams both its requests and its responses. */
  public interface Bidirectional<Q, A> {
    Future<Void> serve(
        CertificateIdentity caller,
        Q first,
        ResponseStream<A> response,
        OnDemandStreamReader<Q> later);
  }

  public static <Q extends Message> ApiHandler unary(
      Q type, BiFunction<CertificateIdentity, Q, Future<? extends Message>> body) {
    return new ApiHandler(type, request -> body.apply(request.caller(), (Q) request.message()));
  }

  public static <Q extends Message, A> ApiHandler streaming(Q type, Streaming<Q, A> body) {
    return new ApiHandler(
        type,
        request ->
            body.serve(
                request.caller(),
                (Q) request.message(),
                (ResponseStream<A>) request.response().orElseThrow()));
  }

  public static <Q extends Message, A> ApiHandler bidirectional(Q type, Bidirectional<Q, A> body) {
    return new ApiHandler(
        type,
        request ->
            body.serve(
                request.caller(),
                (Q) request.message(),
                (ResponseStream<A>) request.response().orElseThrow(),
                (OnDemandStreamReader<Q>) request.laterMessages().orElseThrow()));
  }
}
