package dev.muster.gateway.join;

import com.google.protobuf.ByteString;
import dev.muster.trust.CertificateAuthority;
import dev.muster.trust.CertificateIdentity;
import dev.muster.trust.CertificateRole;
import dev.muster.trust.Pem;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

/**
 * Renews one connected node's certificate. The key stays the same, so the node has only one file to
 * replace.
 */
public final class CertificateRenewer {
  private final CertificateAuthority authority;
  private final Duration lifetime;
  private X509Certificate certificate;
  private Instant renewalTime;

  CertificateRenewer(
      X509Certificate certificate, CertificateAuthority authority, Duration lifetime) {
    this.certificate = certificate;
    this.authority = authority;
    this.lifetime = lifetime;
    renewalTime = renewalTime(certificate, lifetime);
  }

  /** Issues a new certificate once the current one has less than half its lifetime left. */
  public Optional<ByteString> renewIfDue(Instant now) {
    if (now.isBefore(renewalTime)) return Optional.empty();
    certificate =
        authority.signCertificate(
            CertificateRole.NODE,
            CertificateIdentity.of(certificate).orElseThrow().name(),
            certificate.getPublicKey(),
            List.of(),
            lifetime);
    renewalTime = renewalTime(certificate, lifetime);
    return Optional.of(ByteString.copyFrom(Pem.bytes(certificate)));
  }

  private static Instant renewalTime(X509Certificate certificate, Duration lifetime) {
    return Pem.expiry(certificate).minus(lifetime.dividedBy(2));
  }
}
