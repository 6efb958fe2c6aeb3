package dev.muster.gateway.api;

import static dev.muster.api.v1.Outcome.OUTCOME_DONE;
import static dev.muster.api.v1.Outcome.OUTCOME_UNSPECIFIED;

import com.google.protobuf.Message;
import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.Progress;
import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import dev.muster.rest.ApiRoute;
import dev.muster.trust.CertificateIdentity;
import io.vertx.core.Future;
import io.vertx.core.Promise;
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

  /** Succeeds when the change is done on the engines, and fails with the cause if it cannot be. */
  default Future<Void> awaitDone(CertificateIdentity caller, ChangeResponse change) {
    Promise<Void> outcome = Promise.promise();
    var progress =
        new ResponseStream<Progress>() {
          @Override
          public void send(Progress latest) {
            if (latest.getOutcome() == OUTCOME_DONE) outcome.tryComplete();
            else if (latest.getOutcome() != OUTCOME_UNSPECIFIED)
              outcome.tryFail(new ApiException(ErrorCode.UNKNOWN, latest.getMessage()));
          }

          @Override
          public Future<Void> drained() {
            return Future.succeededFuture();
          }

          @Override
          public Future<Void> closed() {
            return outcome.future();
          }
        };
    return stream(ApiRoute.WAIT, caller, change.getWait(), progress)
        .compose(ended -> outcome.future());
  }
}
