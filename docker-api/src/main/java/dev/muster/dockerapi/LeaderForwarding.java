package dev.muster.dockerapi;

import dev.muster.dockerapi.http.DockerRequest;
import dev.muster.gateway.leader.IncomingCall;
import dev.muster.gateway.leader.LeaderRouter;
import dev.muster.rest.LeaderRequirement;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.buffer.Buffer;
import java.security.cert.X509Certificate;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * Passes a request from a Unix socket through the {@link LeaderRouter}. Requests on the TLS port
 * have already been routed, and use {@link #NONE}.
 */
interface LeaderForwarding {
  LeaderForwarding NONE = (call, body, requirement, local) -> local.get();

  /** Completes with the local handler's result, or never if the call is forwarded or rejected. */
  Future<Void> route(
      DockerRequest call, String body, LeaderRequirement requirement, Supplier<Future<Void>> local);

  static LeaderForwarding through(LeaderRouter router, X509Certificate caller) {
    return (call, body, requirement, local) -> {
      Promise<Void> admitted = Promise.promise();
      router.route(
          new IncomingCall(
              call.request(), requirement, Optional.of(caller), Optional.of(Buffer.buffer(body))),
          admitted::complete);
      return admitted.future().compose(here -> local.get());
    };
  }
}
