package dev.muster.dockerapi;

import dev.muster.dockerapi.http.DockerRequest;
import dev.muster.gateway.leader.IncomingCall;
import dev.muster.gateway.leader.LeaderRequirement;
import dev.muster.gateway.leader.LeaderRouter;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.buffer.Buffer;
import java.security.cert.X509Certificate;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * Passes a request from a Unix socket through the {@link LeaderRouter}. Requests on the TLS port have already been routed, and use {@link #NONE}.
 */
interface LeaderForwarding {
  LeaderForwarding NONE = (call, body, purpose, local) -> local.get();

  /**
   * Completes with the local handler's result, or never if the call is forwarded or rejected.
   */
  Future<Void> cross(
      DockerRequest call, String body, LeaderRequirement purpose, Supplier<Future<Void>> local);

  static LeaderForwarding through(LeaderRouter front, X509Certificate caller) {
    return (call, body, purpose, local) -> {
      Promise<Void> admitted = Promise.promise();
      front.admit(
          new IncomingCall(
              call.request(), purpose, Optional.of(caller), Optional.of(Buffer.buffer(body))),
          admitted::complete);
      return admitted.future().compose(here -> local.get());
    };
  }
}
