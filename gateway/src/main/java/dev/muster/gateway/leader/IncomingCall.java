package dev.muster.gateway.leader;

import dev.muster.gateway.server.CallerAuthorizer;
import dev.muster.trust.CertificateIdentity;
import dev.muster.trust.CertificateRole;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.HttpServerResponse;
import java.security.cert.X509Certificate;
import java.util.Optional;

/**
 * A call that has just come in.
 *
 * @param caller the certificate that the leader is to judge, if the call goes there
 * @param body present if it has been read already
 */
public record IncomingCall(
    HttpServerRequest request,
    LeaderRequirement purpose,
    Optional<X509Certificate> caller,
    Optional<Buffer> body) {
  /** On the TLS port. */
  public static IncomingCall of(HttpServerRequest request) {
    return new IncomingCall(
        request,
        LeaderRequirement.of(request),
        CallerAuthorizer.certificate(request.connection(), request.headers()),
        Optional.empty());
  }

  /** Nobody else's call is worth a write to the ledger's log, since it will be refused. */
  boolean mayChange() {
    return purpose == LeaderRequirement.CHANGE
        && caller
            .flatMap(CertificateIdentity::of)
            .filter(who -> who.role() == CertificateRole.ADMIN)
            .isPresent();
  }

  HttpServerResponse response() {
    return request.response();
  }
}
