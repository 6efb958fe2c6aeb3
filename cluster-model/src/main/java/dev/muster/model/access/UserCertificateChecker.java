package dev.muster.model.access;

import static dev.muster.trust.CertificateAuthority.BUILT_IN_ADMIN;

import com.google.protobuf.ByteString;
import dev.muster.api.v1.Credential;
import dev.muster.api.v1.ListCredentialsResponse;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.RecordKind;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.AccessRecord;
import dev.muster.trust.CertificateAuthority;
import dev.muster.trust.CertificateIdentity;
import dev.muster.trust.CertificateRole;
import dev.muster.trust.Pem;
import java.security.cert.X509Certificate;
import java.time.Instant;
import java.util.Optional;

/**
 * Checks users' certificates against the credentials in the ledger, and rejects any that is not
 * there. The founder's certificate is the exception: each manager issues its own copy, so a copy is
 * valid unless it was issued before the last revocation.
 */
public final class UserCertificateChecker {
  private final ClusterView view;

  public UserCertificateChecker(ClusterView view) {
    this.view = view;
  }

  /**
   * Why a user's certificate is rejected although the authority signed it. Empty if it is accepted,
   * or if it is not a user's.
   */
  public Optional<String> rejectionReason(X509Certificate certificate, Instant now) {
    Optional<String> user =
        CertificateIdentity.of(certificate)
            .filter(holder -> holder.role().isUser())
            .map(CertificateIdentity::name);
    if (user.isEmpty()) return Optional.empty();
    String name = user.get();
    if (now.isAfter(Pem.expiry(certificate)))
      return Optional.of("the credential '" + name + "' expired at " + Pem.expiry(certificate));
    Optional<AccessRecord> record = view.find(RecordKind.ACCESS, name);
    if (name.equals(BUILT_IN_ADMIN))
      return record
          .map(found -> ProtoTimes.instant(found.getCredential().getRevokeTime()))
          .filter(revoked -> CertificateAuthority.issueTime(certificate).isBefore(revoked))
          .map(
              revoked ->
                  "this copy of the credential '%s' was revoked at %s. On a manager, `muster access recover` makes a new one"
                      .formatted(name, revoked));
    var presented = ByteString.copyFrom(Pem.bytes(certificate));
    return record
            .filter(
                found ->
                    found.getCertificate().equals(presented)
                        || found.getRenewedCertificate().equals(presented))
            .isPresent()
        ? Optional.empty()
        : Optional.of("the credential '" + name + "' was revoked, or is newer than the ledger");
  }

  /** Lists the founder's credential first, and then the others by name. */
  public ListCredentialsResponse list() {
    var list = ListCredentialsResponse.newBuilder().addCredentials(founder());
    for (AccessRecord record : view.all(RecordKind.ACCESS)) {
      if (!record.getCredential().getFounder()) list.addCredentials(record.getCredential());
    }
    return list.build();
  }

  public Credential founder() {
    Optional<AccessRecord> stored = view.find(RecordKind.ACCESS, BUILT_IN_ADMIN);
    if (stored.isPresent()) return stored.get().getCredential();
    String role = CertificateRole.ADMIN.displayName();
    return Credential.newBuilder().setName(BUILT_IN_ADMIN).setRole(role).setFounder(true).build();
  }
}
