package dev.muster.dockerapi;

import dev.muster.dockerapi.http.DockerRequest;
import dev.muster.dockerapi.proxy.EngineProxy;
import dev.muster.gateway.leader.LeaderRequirement;
import dev.muster.model.ApiException;
import dev.muster.trust.CertificateIdentity;
import io.vertx.core.Future;
import io.vertx.core.buffer.Buffer;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * A call that has found its route.
 *
 * @param id the object that its path names; empty if it names none
 * @param body empty unless it is a POST
 * @param engine present only on the sockets
 */
record RoutedRequest(
    DockerRequest call,
    CertificateIdentity caller,
    String id,
    String body,
    Optional<EngineProxy> engine,
    LeaderForwarding passage) {
  /** For a change that has turned out to be the cluster's. The leader may take the whole call. */
  Future<Void> atLeader(Supplier<Future<Void>> change) {
    return atLeader(body, change);
  }

  /** As above, with another body for the leader to read. */
  Future<Void> atLeader(String sentOn, Supplier<Future<Void>> change) {
    return passage.cross(call, sentOn, LeaderRequirement.CHANGE, change);
  }

  /** Passes the call on to the engine, or else fails so. */
  Future<Void> forwardOr(ApiException refusal) {
    return engine.map(found -> found.forward(call)).orElseGet(() -> Future.failedFuture(refusal));
  }

  /** The engine's part of an answer. Without it, the answer is the cluster's part alone. */
  Future<Optional<Buffer>> fromEngine(String target) {
    return engine
        .map(found -> found.read(target))
        .orElseGet(() -> Future.succeededFuture(Optional.empty()));
  }
}
