package dev.muster.dockerapi;

import static dev.muster.api.v1.Outcome.OUTCOME_DONE;
import static dev.muster.api.v1.Outcome.OUTCOME_UNSPECIFIED;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.Progress;
import dev.muster.gateway.api.Api;
import dev.muster.gateway.api.ResponseStream;
import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import dev.muster.rest.ApiRoute;
import dev.muster.trust.CertificateIdentity;
import io.vertx.core.Future;
import io.vertx.core.Promise;

/** Waits for a change to take effect, for the Docker calls that respond only when it has. */
final class ChangeAwaiter {
  private ChangeAwaiter() {}

  /** Succeeds when the change is done on the engines, and fails with the cause if it cannot be. */
  static Future<Void> await(Api api, CertificateIdentity caller, ChangeResponse change) {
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
    return api.stream(ApiRoute.WAIT, caller, change.getWait(), progress)
        .compose(ended -> outcome.future());
  }
}
