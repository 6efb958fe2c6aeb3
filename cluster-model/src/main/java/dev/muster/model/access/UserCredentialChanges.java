package dev.muster.model.access;

import static dev.muster.api.v1.EventKind.EVENT_KIND_ACCESS;

import com.google.protobuf.ByteString;
import com.google.protobuf.Timestamp;
import dev.muster.api.v1.CreateCredentialRequest;
import dev.muster.api.v1.Credential;
import dev.muster.api.v1.IssuedCredential;
import dev.muster.api.v1.RevokeCredentialRequest;
import dev.muster.model.ApiException;
import dev.muster.model.change.EventBuilders;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.rules.ObjectNames;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.AccessRecord;
import dev.muster.trust.CertificateAuthority;
import dev.muster.trust.CertificateRole;
import dev.muster.trust.Pem;
import java.security.GeneralSecurityException;
import java.security.PublicKey;
import java.security.cert.X509Certificate;
import java.security.interfaces.ECPublicKey;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.function.Supplier;

/**
 * Issues and revokes users' credentials. Each method writes into the proposal, or throws an {@link
 * ApiException}.
 */
public final class UserCredentialChanges {
  private static final Duration DEFAULT_LIFETIME = Duration.ofDays(365);
  private static final Duration MAX_LIFETIME = Duration.ofDays(3650);
  private static final int KEY_BITS = 256;

  private final CertificateAuthority authority;
  private final Supplier<List<String>> gateways;

  /** The supplier gives the gateways' addresses for clients, as in "192.0.2.10:7377". */
  public UserCredentialChanges(CertificateAuthority authority, Supplier<List<String>> gateways) {
    this.authority = authority;
    this.gateways = gateways;
  }

  /** Issues a credential. Repeating a request returns the same certificate, so retries are safe. */
  public IssuedCredential create(
      Proposal proposal, String caller, CreateCredentialRequest request) {
    String name = request.getName();
    if (!ObjectNames.isValid(name))
      throw ApiException.invalid("'" + name + "' is not a credential's name: " + ObjectNames.RULE);
    CertificateRole role = role(request.getRole());
    PublicKey key = key(request.getPublicKey());
    Duration lifetime = lifetime(request);
    Credential scoped =
        DeployerScopeChanges.newCredential(role, request.getStacksList(), request.getGrantsList());
    if (name.equalsIgnoreCase(CertificateAuthority.BUILT_IN_ADMIN))
      throw ApiException.refused("'" + name + "' is the founder's name: choose another");
    AccessRecord old = proposal.find(RecordKind.ACCESS, name).orElse(null);
    if (old != null
        && ProtoTimes.instant(old.getCredential().getExpireTime()).isAfter(proposal.now())) {
      if (old.getCredential().getRole().equals(role.displayName())
          && old.getCredential().getStacksList().equals(scoped.getStacksList())
          && old.getCredential().getGrantsList().equals(scoped.getGrantsList())
          && certificate(old).getPublicKey().equals(key)) return toIssuedCredential(old);
      throw ApiException.refused(
          "there is a credential named %s: choose another name, or end it with `muster access revoke %s`"
              .formatted(name, name));
    }
    X509Certificate certificate = authority.signCertificate(role, name, key, List.of(), lifetime);
    Instant expiry = Pem.expiry(certificate);
    var record =
        AccessRecord.newBuilder()
            .setCertificate(ByteString.copyFrom(Pem.bytes(certificate)))
            .setCredential(
                scoped.toBuilder()
                    .setName(name)
                    .setCreator(caller)
                    .setCreateTime(proposal.timestamp())
                    .setExpireTime(ProtoTimes.timestamp(expiry)))
            .build();
    proposal.put(RecordKind.ACCESS, record);
    proposal.record(
        EventBuilders.of(
            EVENT_KIND_ACCESS,
            "created",
            name + ", " + DeployerScopeChanges.describe(scoped) + " until " + expiry));
    return toIssuedCredential(record);
  }

  /** Revokes a credential. Revoking one's own needs force, so that an admin always remains. */
  public Credential revoke(Proposal proposal, String caller, RevokeCredentialRequest request) {
    String name = request.getName();
    if (name.equals(caller) && !request.getForce())
      throw ApiException.refused(
          name + " is the credential that this call is made with. Use another admin's, or --force");
    Credential revoked =
        name.equals(CertificateAuthority.BUILT_IN_ADMIN)
            ? revokeFounder(proposal)
            : delete(proposal, name);
    proposal.record(EventBuilders.of(EVENT_KIND_ACCESS, "revoked", name));
    return revoked;
  }

  private static Credential revokeFounder(Proposal proposal) {
    Credential founder =
        new UserCertificateChecker(proposal.view())
            .founder().toBuilder().setRevokeTime(nowInWholeSeconds(proposal)).build();
    proposal.put(RecordKind.ACCESS, AccessRecord.newBuilder().setCredential(founder).build());
    return founder;
  }

  private static Credential delete(Proposal proposal, String name) {
    AccessRecord record =
        proposal
            .find(RecordKind.ACCESS, name)
            .orElseThrow(() -> ApiException.notFound("there is no credential named " + name));
    proposal.delete(RecordKind.ACCESS, name);
    return record.getCredential().toBuilder().setRevokeTime(nowInWholeSeconds(proposal)).build();
  }

  /**
   * The current time, rounded down to a certificate's precision of one second. Otherwise a
   * certificate issued just after a revocation could appear to be older than it.
   */
  private static Timestamp nowInWholeSeconds(Proposal proposal) {
    return ProtoTimes.timestamp(proposal.now().truncatedTo(ChronoUnit.SECONDS));
  }

  private IssuedCredential toIssuedCredential(AccessRecord record) {
    return IssuedCredential.newBuilder()
        .setCredential(record.getCredential())
        .setCertificate(Pem.text(certificate(record)))
        .setAuthority(Pem.text(authority.credentials().certificate()))
        .addAllGateways(gateways.get().stream().map(address -> "https://" + address).toList())
        .build();
  }

  private static X509Certificate certificate(AccessRecord record) {
    try {
      return Pem.certificate(record.getCertificate().toByteArray());
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("the ledger holds a certificate that cannot be read", e);
    }
  }

  private static CertificateRole role(String roleName) {
    return CertificateRole.fromName(roleName)
        .filter(CertificateRole::isUser)
        .orElseThrow(
            () ->
                ApiException.invalid(
                    "role is admin, deployer or read-only, not '" + roleName + "'"));
  }

  private static PublicKey key(ByteString bytes) {
    String error = "public_key must be an EC key on the curve P-256, in DER";
    try {
      var key = (ECPublicKey) Pem.publicKey(bytes.toByteArray());
      if (key.getParams().getOrder().bitLength() == KEY_BITS) return key;
    } catch (GeneralSecurityException e) {
      throw ApiException.invalid(error + ": " + e.getMessage());
    }
    throw ApiException.invalid(error);
  }

  private static Duration lifetime(CreateCredentialRequest request) {
    Duration lifetime =
        request.hasLifetime() ? ProtoTimes.duration(request.getLifetime()) : DEFAULT_LIFETIME;
    if (lifetime.toSeconds() < 1 || lifetime.compareTo(MAX_LIFETIME) > 0)
      throw ApiException.invalid(
          "a credential lasts from a second to " + MAX_LIFETIME.toDays() + " days");
    return lifetime;
  }
}
