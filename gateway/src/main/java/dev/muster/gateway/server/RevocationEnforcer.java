package dev.muster.gateway.server;

import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import dev.muster.trust.CertificateIdentity;
import dev.muster.trust.CertificateRole;
import io.vertx.core.MultiMap;
import io.vertx.core.Vertx;
import io.vertx.core.http.HttpConnection;
import io.vertx.core.http.HttpServerRequest;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.WeakHashMap;
import java.util.function.Function;
import java.util.function.Predicate;

/**
 * Rejects calls whose certificate is revoked or no longer valid, and closes the connections that were opened with it earlier.
 */
public final class RevocationEnforcer {
  private static final Duration LOOK = Duration.ofMillis(500);
  // Leaves time to respond to the very call that revoked the caller's credential.
  private static final Duration LAST_ANSWER = Duration.ofSeconds(1);

  private final Function<X509Certificate, Optional<String>> objection;
  // Weak keys, because a connection has only one close handler and other code may need it.
  private final Map<HttpConnection, X509Certificate> connected = new WeakHashMap<>();

  /**
   * Starts a timer, which stops when the calling verticle is undeployed.
   *
   * @param objection gives the reason to reject a certificate, or empty to accept it
   */
  public RevocationEnforcer(Vertx vertx, Function<X509Certificate, Optional<String>> objection) {
    this.objection = objection;
    vertx.setPeriodic(LOOK.toMillis(), timer -> hangUp(vertx));
  }

  /**
   * Sends an error and returns true if the caller's certificate is rejected, for any API.
   */
  boolean turnsAway(HttpServerRequest request, ApiMetrics meters) {
    Optional<String> refusal =
        CallerAuthorizer.certificate(request.connection(), request.headers())
            .filter(shown -> !ofSocket(shown, request.connection()))
            .flatMap(objection);
    if (refusal.isPresent()) {
      var error = new ApiException(ErrorCode.UNAUTHENTICATED, refusal.get());
      meters.ended(ApiMetrics.UNKNOWN, ErrorCode.UNAUTHENTICATED.name());
      if (GrpcEndpoint.takes(request)) GrpcResponseWriter.refuse(request, error);
      else RestResponseWriter.refuse(request.response(), error.toError());
      return true;
    }
    return false;
  }

  /**
   * Tracks a user's direct connection. A forwarded call is closed by the forwarding manager.
   */
  void watch(HttpConnection connection) {
    peer(connection)
        .filter(own -> holds(own, CertificateRole::user))
        .ifPresent(own -> connected.put(connection, own));
  }

  /**
   * Whether a manager forwarded the call from one of its Docker sockets. It identifies such callers with certificates for its own public key.
   */
  private static boolean ofSocket(X509Certificate shown, HttpConnection connection) {
    return peer(connection)
        .filter(
            peer ->
                holds(peer, CertificateRole.MANAGER::equals)
                    && peer.getPublicKey().equals(shown.getPublicKey()))
        .isPresent();
  }

  private static Optional<X509Certificate> peer(HttpConnection connection) {
    return CallerAuthorizer.certificate(connection, MultiMap.caseInsensitiveMultiMap());
  }

  private static boolean holds(X509Certificate certificate, Predicate<CertificateRole> role) {
    return CertificateIdentity.of(certificate)
        .map(CertificateIdentity::role)
        .filter(role)
        .isPresent();
  }

  private void hangUp(Vertx vertx) {
    for (var caller : Map.copyOf(connected).entrySet()) {
      if (objection.apply(caller.getValue()).isEmpty()) continue;
      connected.remove(caller.getKey());
      vertx.setTimer(LAST_ANSWER.toMillis(), timer -> caller.getKey().close());
    }
  }
}
