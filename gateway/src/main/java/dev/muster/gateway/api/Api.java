package dev.muster.gateway.api;

import com.google.protobuf.Message;
import dev.muster.api.v1.ChangeResponse;
import dev.muster.rest.ApiRoute;
import dev.muster.trust.CertificateIdentity;
import io.vertx.core.Future;
import java.util.Optional;

/**
 * The calls of the service dev.muster.api.v1.Muster, independent of the transport. The transport
 * has already authorised the caller. Every call runs on the gateway's context.
 */
public interface Api {
  ApiHandler handler(ApiRoute route);

  /** Makes a call that returns a {@link ChangeResponse}, from within the gateway. */
  default Future<ChangeResponse> change(
      ApiRoute route, CertificateIdentity caller, Message request) {
    return handler(route)
        .body()
        .apply(new ApiHandler.Request(caller, request, Optional.empty(), Optional.empty()))
        .map(ChangeResponse.class::cast);
  }

  /** Makes a streaming call from within the gateway. The future completes when the stream ends. */
  default Future<Void> stream(
      ApiRoute route,
      CertificateIdentity caller,
      Message request,
      ResponseStream<? extends Message> response) {
    return handler(route)
        .body()
        .apply(new ApiHandler.Request(caller, request, Optional.of(response), Optional.empty()))
        .mapEmpty();
  }
}
