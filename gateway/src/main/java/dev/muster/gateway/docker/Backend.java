package dev.muster.gateway.docker;

import static dev.muster.api.v1.Outcome.OUTCOME_DONE;
import static dev.muster.api.v1.Outcome.OUTCOME_UNSPECIFIED;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.Progress;
import dev.muster.gateway.RefusedCommands;
import dev.muster.gateway.agents.ImageInquiry;
import dev.muster.gateway.api.Api;
import dev.muster.gateway.api.ApiException;
import dev.muster.gateway.api.Outlet;
import dev.muster.gateway.change.Provisions;
import dev.muster.gateway.commit.Commits;
import dev.muster.state.model.ClusterView;
import dev.muster.trust.Identity;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import io.vertx.grpc.common.GrpcStatus;
import java.security.cert.X509Certificate;

/**
 * What the native API is made of, for Docker's to use too.
 *
 * @param nodeId the gateway's own node
 */
public record Backend(
    Vertx vertx,
    Api api,
    ClusterView view,
    Commits commits,
    ImageInquiry images,
    Provisions provisions,
    RefusedCommands refused,
    String nodeId,
    X509Certificate authority) {

  /** Succeeds when the change is true on the engines, and fails with the cause if it cannot be. */
  Future<Void> settle(Identity caller, ChangeResponse change) {
    Promise<Void> outcome = Promise.promise();
    var progress =
        new Outlet<Progress>() {
          @Override
          public void send(Progress latest) {
            if (latest.getOutcome() == OUTCOME_DONE) outcome.tryComplete();
            else if (latest.getOutcome() != OUTCOME_UNSPECIFIED)
              outcome.tryFail(new ApiException(GrpcStatus.UNKNOWN, latest.getMessage()));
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
    return api.await(caller, change.getWait(), progress).compose(ended -> outcome.future());
  }
}
