package dev.muster.dockerapi;

import dev.muster.dockerapi.http.DockerRequest;
import dev.muster.dockerapi.proxy.EngineProxy;
import dev.muster.model.ApiException;
import dev.muster.rest.LeaderRequirement;
import dev.muster.trust.CertificateIdentity;
import io.vertx.core.Future;
import io.vertx.core.buffer.Buffer;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * A request that has matched a route, with all that the route's handler needs.
 *
 * @param id the object named in the path, or empty
 * @param body empty unless the request is a POST
 * @param engine present only on the Unix sockets
 */
record RoutedRequest(
    DockerRequest call,
    CertificateIdentity caller,
    String id,
    String body,
    Optional<EngineProxy> engine,
    LeaderForwarding forwarding) {
  /** Runs a cluster change here if this manager leads, and otherwise forwards the whole request. */
  Future<Void> runOnLeader(Supplier<Future<Void>> change) {
    return runOnLeader(body, change);
  }

  /** As above, but forwards a different body to the leader. */
  Future<Void> runOnLeader(String forwardedBody, Supplier<Future<Void>> change) {
    return forwarding.route(call, forwardedBody, LeaderRequirement.CHANGE, change);
  }

  /** Forwards the request to the engine, or fails with the given error if there is no engine. */
  Future<Void> forwardOr(ApiException refusal) {
    return engine.map(found -> found.forward(call)).orElseGet(() -> Future.failedFuture(refusal));
  }

  /** The engine's part of a response. Empty if the engine is absent or does not answer. */
  Future<Optional<Buffer>> readFromEngine(String target) {
    return engine
        .map(found -> found.tryGet(target))
        .orElseGet(() -> Future.succeededFuture(Optional.empty()));
  }
}
