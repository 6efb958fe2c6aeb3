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
 * Rejects calls whose certificate is revoked or no longer valid, and closes the connections that
 * were opened with it earlier.
 */
public final class RevocationEnforcer {
  private static final Duration POLL_INTERVAL = Duration.ofMillis(500);
  // Leaves time to respond to the very call that revoked the caller's credential.
  private static final Duration CLOSE_DELAY = Duration.ofSeconds(1);

  private final Function<X509Certificate, Optional<String>> rejectionReason;
  // Weak keys, because a connection has only one close handler and other code may need it.
  private final Map<HttpConnection, X509Certificate> connected = new WeakHashMap<>();

  /**
   * Starts a timer, which stops when the calling verticle is undeployed.
   *
   * @param rejectionReason gives the reason to reject a certificate, or empty to accept it
   */
  public RevocationEnforcer(
      Vertx vertx, Function<X509Certificate, Optional<String>> rejectionReason) {
    this.rejectionReason = rejectionReason;
    vertx.setPeriodic(POLL_INTERVAL.toMillis(), timer -> closeRevokedConnections(vertx));
  }

  /** Sends an error and returns true if the caller's certificate is rejected, for any API. */
  boolean rejectIfRevoked(HttpServerRequest request, ApiMetrics metrics) {
    Optional<String> refusal =
        CallerAuthorizer.certificate(request.connection(), request.headers())
            .filter(presented -> !isSocketCaller(presented, request.connection()))
            .flatMap(rejectionReason);
    if (refusal.isEmpty()) return false;
    metrics.recordCall(ApiMetrics.UNKNOWN, ErrorCode.UNAUTHENTICATED.name());
    ApiServer.refuse(request, new ApiException(ErrorCode.UNAUTHENTICATED, refusal.get()));
    return true;
  }

  /** Tracks a user's direct connection. A forwarded call is closed by the forwarding manager. */
  void track(HttpConnection connection) {
    peer(connection)
        .filter(own -> hasRole(own, CertificateRole::isUser))
        .ifPresent(own -> connected.put(connection, own));
  }

  /**
   * Whether a manager forwarded the call from one of its Docker sockets. It identifies such callers
   * with certificates for its own public key.
   */
  private static boolean isSocketCaller(X509Certificate presented, HttpConnection connection) {
    return peer(connection)
        .filter(peer -> hasRole(peer, CertificateRole.MANAGER::equals))
        .filter(peer -> peer.getPublicKey().equals(presented.getPublicKey()))
        .isPresent();
  }

  private static Optional<X509Certificate> peer(HttpConnection connection) {
    return CallerAuthorizer.certificate(connection, MultiMap.caseInsensitiveMultiMap());
  }

  private static boolean hasRole(X509Certificate certificate, Predicate<CertificateRole> role) {
    return CertificateIdentity.of(certificate)
        .map(CertificateIdentity::role)
        .filter(role)
        .isPresent();
  }

  private void closeRevokedConnections(Vertx vertx) {
    for (var caller : Map.copyOf(connected).entrySet()) {
      if (rejectionReason.apply(caller.getValue()).isEmpty()) continue;
      connected.remove(caller.getKey());
      vertx.setTimer(CLOSE_DELAY.toMillis(), timer -> caller.getKey().close());
    }
  }
}
