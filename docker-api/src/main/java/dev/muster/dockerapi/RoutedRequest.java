package dev.muster.dockerapi;

import dev.muster.dockerapi.DockerApiDispatcher.LocalSocket;
import dev.muster.dockerapi.http.DockerJsonMask;
import dev.muster.dockerapi.http.DockerRequest;
import dev.muster.dockerapi.proxy.EngineProxy;
import dev.muster.gateway.leader.IncomingCall;
import dev.muster.model.ApiException;
import dev.muster.model.access.CallerScope;
import dev.muster.rest.LeaderRequirement;
import dev.muster.trust.CertificateIdentity;
import dev.muster.trust.CertificateRole;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.json.JsonObject;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;

/** A request that has matched a route, with all that the route's handler needs. */
final class RoutedRequest extends DockerRequest {
  private final CertificateIdentity caller;
  private final CallerScope scope;
  private final String id;
  private final String body;
  private final Optional<LocalSocket> socket;

  RoutedRequest(
      HttpServerRequest request,
      CertificateIdentity caller,
      CallerScope scope,
      String id,
      String body,
      Optional<LocalSocket> socket) {
    super(request);
    this.caller = caller;
    this.scope = scope;
    this.id = id;
    this.body = body;
    this.socket = socket;
  }

  CertificateIdentity caller() {
    return caller;
  }

  CallerScope scope() {
    return scope;
  }

  @Override
  protected String shown(String json) {
    return scope.isMasked() ? DockerJsonMask.apply(json) : json;
  }

  /** The object named in the path, or empty. */
  String id() {
    return id;
  }

  /** Empty unless the request is a POST. */
  String body() {
    return body;
  }

  /** Present only on the Unix sockets. */
  Optional<EngineProxy> engine() {
    return socket.map(LocalSocket::engine);
  }

  /** The engine by way of this host's agent. Present only on the Unix sockets. */
  Optional<EngineProxy> agent() {
    return socket.map(LocalSocket::agent);
  }

  /**
   * Runs the handler if this manager is to serve the request. The future never completes if the
   * request goes to the leader instead, with the given body, or is rejected.
   */
  Future<Void> route(LeaderRequirement requirement, String body, Supplier<Future<Void>> handler) {
    // A request on the TLS port has been routed already.
    if (socket.isEmpty()) return handler.get();
    var call =
        new IncomingCall(
            http(),
            requirement,
            Optional.of(socket.get().caller()),
            Optional.of(Buffer.buffer(body)));
    Promise<Void> admitted = Promise.promise();
    socket.get().router().route(call, admitted::complete);
    return admitted.future().compose(here -> handler.get());
  }

  /** Runs a cluster change here if this manager leads, and otherwise forwards the whole request. */
  Future<Void> runOnLeader(Supplier<Future<Void>> change) {
    return route(LeaderRequirement.CHANGE, body, change);
  }

  /** Forwards the request to the engine, or fails with the given error if there is no engine. */
  Future<Void> forwardOr(ApiException refusal) {
    if (caller.role() != CertificateRole.ADMIN && socket.isPresent())
      return ReadOnlyEngineAccess.forward(this, socket.get().engine());
    return engine()
        .map(engine -> engine.forward(this, Optional.of(body)))
        .orElseGet(() -> Future.failedFuture(refusal));
  }

  /** The engine's part of a response. Empty if the request did not come on a socket. */
  <T> Future<Optional<T>> askEngine(Function<EngineProxy, Future<Optional<T>>> question) {
    return engine().map(question).orElseGet(() -> Future.succeededFuture(Optional.empty()));
  }

  /** An object that the engine has. Empty if the engine is absent or does not answer. */
  Future<Optional<JsonObject>> readFromEngine(String target) {
    return askEngine(engine -> engine.tryGet(target)).map(json -> json.map(Buffer::toJsonObject));
  }
}
