package dev.muster.gateway.server;

import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import dev.muster.rest.AllowedRoles;
import dev.muster.rest.MusterHeaders;
import dev.muster.trust.CertificateIdentity;
import dev.muster.trust.CertificateRole;
import dev.muster.trust.Pem;
import io.vertx.core.MultiMap;
import io.vertx.core.http.HttpConnection;
import io.vertx.core.http.HttpHeaders;
import io.vertx.core.http.HttpServerRequest;
import java.security.GeneralSecurityException;
import java.security.cert.X509Certificate;
import java.util.Base64;
import java.util.Optional;
import javax.net.ssl.SSLPeerUnverifiedException;

/** Identifies a caller by its client certificate, and checks that its role allows the call. */
public final class CallerAuthorizer {
  private CallerAuthorizer() {}

  /** The identity in the caller's {@link #certificate}. */
  public static Optional<CertificateIdentity> of(HttpConnection connection, MultiMap headers) {
    return certificate(connection, headers).flatMap(CertificateIdentity::of);
  }

  /**
   * The caller's certificate as TLS verified it, here or at the manager that forwarded the call.
   * Empty if the caller presented none.
   */
  public static Optional<X509Certificate> certificate(HttpConnection connection, MultiMap headers) {
    try {
      var peer = (X509Certificate) connection.sslSession().getPeerCertificates()[0];
      if (!isForwarded(peer, headers)) return Optional.of(peer);
      return Optional.of(
          Pem.certificate(Base64.getDecoder().decode(headers.get(MusterHeaders.CALLER))));
    } catch (SSLPeerUnverifiedException
        | GeneralSecurityException
        | IllegalArgumentException none) {
      return Optional.empty();
    }
  }

  private static boolean isForwarded(X509Certificate peer, MultiMap headers) {
    return headers.contains(MusterHeaders.CALLER)
        && CertificateIdentity.of(peer)
            .filter(identity -> identity.role() == CertificateRole.MANAGER)
            .isPresent();
  }

  /** Requires a certificate of this cluster, with any role. */
  static CertificateIdentity authenticate(HttpConnection connection, MultiMap headers) {
    String message =
        "this call needs a client certificate of this cluster, such as admin.pem and"
            + " admin.key in $MUSTER_HOME/tls";
    return of(connection, headers)
        .orElseThrow(() -> new ApiException(ErrorCode.UNAUTHENTICATED, message));
  }

  /**
   * Like {@link #authorise}, and also rejects cross-origin calls that do more than read. A browser
   * that holds the certificate would present it for a form on any site.
   */
  public static CertificateIdentity authoriseHttp(HttpServerRequest request, AllowedRoles allowed) {
    CertificateIdentity caller = authorise(request.connection(), request.headers(), allowed);
    String origin = request.getHeader(HttpHeaders.ORIGIN);
    if (allowed.includes(CertificateRole.READ_ONLY)
        || origin == null
        || origin.equalsIgnoreCase("https://" + request.authority())) return caller;
    throw new ApiException(
        ErrorCode.PERMISSION_DENIED, "a page from " + origin + " may not change the cluster");
  }

  /** Requires a certificate with one of the roles. */
  static CertificateIdentity authorise(
      HttpConnection connection, MultiMap headers, AllowedRoles allowed) {
    CertificateIdentity caller = authenticate(connection, headers);
    if (allowed.includes(caller.role())) return caller;
    throw new ApiException(
        ErrorCode.PERMISSION_DENIED,
        "this call needs the role %s, and the certificate of '%s' has the role %s"
            .formatted(allowed.describe(), caller.name(), caller.role().displayName()));
  }
}
