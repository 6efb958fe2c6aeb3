package dev.muster.gateway.authority;

import dev.muster.gateway.server.ApiServer;
import dev.muster.gateway.server.CallerAuthorizer;
import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import dev.muster.trust.CredentialSource;
import io.vertx.core.Context;
import io.vertx.core.MultiMap;
import io.vertx.core.http.HttpConnection;
import io.vertx.core.http.HttpServerRequest;
import java.security.cert.X509Certificate;
import java.util.Map;
import java.util.Optional;
import java.util.WeakHashMap;

/**
 * Shuts out the certificates of a retired authority where TLS cannot: on connections that were
 * opened before it was retired, and in calls that another manager forwards.
 */
public final class AuthorityGuard {
  private final CredentialSource credentials;
  // Weak keys, because a connection has only one close handler and other code may need it.
  private final Map<HttpConnection, X509Certificate> peers = new WeakHashMap<>();

  /** Use it only on this context. */
  public AuthorityGuard(Context context, CredentialSource credentials) {
    this.credentials = credentials;
    var unused = credentials.onChange(() -> context.runOnContext(turn -> closeRetired()));
  }

  /** Whether the call may go on. If not, it has been answered. */
  public boolean admit(HttpServerRequest request) {
    HttpConnection connection = request.connection();
    Optional<X509Certificate> peer =
        CallerAuthorizer.certificate(connection, MultiMap.caseInsensitiveMultiMap());
    Optional<X509Certificate> caller = CallerAuthorizer.certificate(connection, request.headers());
    if (peer.stream().allMatch(this::isTrusted) && caller.stream().allMatch(this::isTrusted)) {
      peer.ifPresent(certificate -> peers.put(connection, certificate));
      return true;
    }
    ApiServer.refuse(
        request,
        new ApiException(
            ErrorCode.UNAUTHENTICATED, "this certificate is from an authority that was retired"));
    return false;
  }

  private void closeRetired() {
    Map.copyOf(peers)
        .forEach(
            (connection, certificate) -> {
              if (isTrusted(certificate)) return;
              peers.remove(connection);
              connection.close();
            });
  }

  private boolean isTrusted(X509Certificate certificate) {
    return credentials.current().trusts(certificate);
  }
}
