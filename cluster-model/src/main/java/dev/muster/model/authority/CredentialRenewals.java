package dev.muster.model.authority;

import static dev.muster.api.v1.EventKind.EVENT_KIND_ACCESS;

import com.google.protobuf.ByteString;
import dev.muster.api.v1.IssuedCredential;
import dev.muster.model.ApiException;
import dev.muster.model.change.EventBuilders;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.store.v1.AccessRecord;
import dev.muster.trust.CertificateAuthority;
import dev.muster.trust.CertificateIdentity;
import dev.muster.trust.Pem;
import java.security.GeneralSecurityException;
import java.security.cert.X509Certificate;
import java.util.Optional;

/**
 * Carries users' credentials over to a new authority. A renewal keeps the user's key, so it can be
 * fetched any number of times. It counts only once it has been used, which shows that it has
 * reached the place where the credential is kept.
 */
public final class CredentialRenewals {
  private CredentialRenewals() {}

  /** The credential with its newest certificate. The caller adds the authorities and gateways. */
  public static IssuedCredential.Builder newest(ClusterView view, String name) {
    AccessRecord stored =
        view.find(RecordKind.ACCESS, name)
            .filter(found -> !found.getCertificate().isEmpty())
            .orElseThrow(
                () ->
                    ApiException.refused(
                        "each manager renews the credential '%s' in its own home, and a copy cannot be renewed"
                            .formatted(name)));
    ByteString newest =
        stored.getRenewedCertificate().isEmpty()
            ? stored.getCertificate()
            : stored.getRenewedCertificate();
    return IssuedCredential.newBuilder()
        .setCredential(stored.getCredential())
        .setCertificate(Pem.text(parse(newest)));
  }

  /** The credential whose renewal this certificate is, if that has not been used before. */
  public static Optional<AccessRecord> firstUse(ClusterView view, X509Certificate presented) {
    return CertificateIdentity.of(presented)
        .flatMap(holder -> view.find(RecordKind.ACCESS, holder.name()))
        .filter(stored -> !stored.getRenewalUsed())
        .filter(stored -> stored.getRenewedCertificate().equals(Pem.der(presented)));
  }

  public static void recordUse(Proposal proposal, X509Certificate presented) {
    firstUse(proposal.view(), presented)
        .ifPresent(
            stored -> {
              proposal.put(RecordKind.ACCESS, stored.toBuilder().setRenewalUsed(true).build());
              proposal.record(
                  EventBuilders.of(EVENT_KIND_ACCESS, "renewed", stored.getCredential().getName()));
            });
  }

  static AccessRecord withRenewal(AccessRecord stored, CertificateAuthority authority) {
    X509Certificate renewed = authority.signAgain(parse(stored.getCertificate()));
    return stored.toBuilder().setRenewedCertificate(Pem.der(renewed)).clearRenewalUsed().build();
  }

  static AccessRecord withOnlyRenewal(AccessRecord stored) {
    return stored.toBuilder()
        .setCertificate(stored.getRenewedCertificate())
        .clearRenewedCertificate()
        .clearRenewalUsed()
        .build();
  }

  private static X509Certificate parse(ByteString der) {
    try {
      return Pem.certificate(der.toByteArray());
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("the ledger holds a certificate that cannot be read", e);
    }
  }
}
