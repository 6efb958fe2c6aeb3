package dev.muster.model.authority;

import static dev.muster.api.v1.EventKind.EVENT_KIND_NODE;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.ByteString;
import dev.muster.api.v1.CreateJoinTokenRequest;
import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import dev.muster.model.change.EventBuilders;
import dev.muster.model.restore.NodeAdmission;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.protocol.v1.JoinPermit;
import dev.muster.protocol.v1.JoinPermitOrBuilder;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.AuthorityRecord;
import dev.muster.store.v1.JoinKeyRecord;
import dev.muster.store.v1.UsedToken;
import dev.muster.trust.CertificateAuthority;
import dev.muster.trust.CertificateIdentity;
import dev.muster.trust.CertificateRole;
import dev.muster.trust.Keyring;
import dev.muster.trust.Pem;
import dev.muster.trust.Sha256Digests;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.security.PublicKey;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.util.HexFormat;
import java.util.Optional;
import java.util.random.RandomGenerator;

/**
 * Signs and checks the permits in join tokens. A permit is a signed expiry time, so the ledger
 * stores one key, and replacing that key revokes every token. A manager's permit brings the
 * authority's key, so it is short-lived, and the ledger also remembers its use.
 */
public record JoinPermits(Proposal proposal, Keyring keyring) {
  private static final Duration LIFETIME = Duration.ofHours(24);
  private static final Duration MAX_LIFETIME = Duration.ofDays(3650);
  private static final Duration MANAGER_LIFETIME = Duration.ofMinutes(15);
  private static final Duration MAX_MANAGER_LIFETIME = Duration.ofHours(1);
  private static final int KEY_BYTES = 32;
  private static final int NONCE_BYTES = 12;
  private static final int SIGNATURE_BYTES = 16;

  public JoinPermit issue(CreateJoinTokenRequest request, RandomGenerator random) {
    long expiry = proposal.now().plus(lifetime(request)).getEpochSecond() + 1;
    JoinPermit.Builder permit =
        JoinPermit.newBuilder().setExpiry(expiry).setManager(request.getManager());
    if (request.getManager()) permit.setNonce(randomBytes(random, NONCE_BYTES));
    if (request.getRotate() || proposal.find(RecordKind.JOIN_KEY, "").isEmpty())
      proposal.put(
          RecordKind.JOIN_KEY,
          JoinKeyRecord.newBuilder()
              .setKey(randomBytes(random, KEY_BYTES))
              .setNeedsAuthority(true)
              .build());
    String kind = request.getManager() ? "a manager's token" : "a token";
    proposal.record(
        EventBuilders.of(
            EVENT_KIND_NODE,
            request.getRotate() ? "tokens-rotated" : "token-issued",
            kind + " lasts until " + Instant.ofEpochSecond(expiry)));
    return permit.setSignature(signature(proposal.get(RecordKind.JOIN_KEY, ""), permit)).build();
  }

  public void verify(JoinPermit permit) {
    byte[] given = permit.getSignature().toByteArray();
    Optional<JoinKeyRecord> key = proposal.find(RecordKind.JOIN_KEY, "");
    if (key.isEmpty() || !MessageDigest.isEqual(signature(key.get(), permit).toByteArray(), given))
      throw denied(permit, "the token is not valid: it may have been rotated");
    if (proposal.now().getEpochSecond() >= permit.getExpiry())
      throw denied(permit, "the token expired at " + Instant.ofEpochSecond(permit.getExpiry()));
  }

  /**
   * Uses up a manager's permit for this node. If the same key has used it before, as when the
   * answer was lost, returns the id that its node got then.
   */
  public Optional<String> use(JoinPermit permit, PublicKey hostKey, String nodeId) {
    if (!permit.getManager()) return Optional.empty();
    JoinKeyRecord stored = proposal.get(RecordKind.JOIN_KEY, "");
    var host = ByteString.copyFrom(hostKey.getEncoded());
    JoinKeyRecord.Builder next = stored.toBuilder().clearUsedTokens();
    for (UsedToken used : stored.getUsedTokensList()) {
      if (used.getNonce().equals(permit.getNonce())) {
        if (used.getPublicKey().equals(host)) return Optional.of(used.getNodeId());
        throw denied(
            permit,
            "a manager's token can be used once, and %s has used this one"
                .formatted(proposal.view().nodeName(used.getNodeId())));
      }
      // Kept beyond the expiry, since the next leader's clock may be behind.
      if (used.getExpiry() + LIFETIME.toSeconds() > proposal.now().getEpochSecond())
        next.addUsedTokens(used);
    }
    next.addUsedTokensBuilder()
        .setNonce(permit.getNonce())
        .setExpiry(permit.getExpiry())
        .setPublicKey(host)
        .setNodeId(nodeId);
    proposal.put(RecordKind.JOIN_KEY, next.build());
    return Optional.empty();
  }

  /**
   * The id under which a node may join again, with a certificate that no longer lets it connect. A
   * retired authority's word counts only for a worker that a rotation left behind or that is gone.
   */
  public String returningNode(X509Certificate earlier, JoinPermit permit)
      throws GeneralSecurityException {
    String id =
        CertificateIdentity.of(earlier)
            .filter(holder -> holder.role() == CertificateRole.NODE)
            .filter(holder -> holder.cluster().equals(keyring.serving().cluster()))
            .orElseThrow(() -> new GeneralSecurityException("it is no node's of this cluster"))
            .name();
    if (NodeAdmission.isTakenOver(proposal.view(), id, CertificateAuthority.issueTime(earlier)))
      throw ApiException.refused(
          "another host took this node's place in a restore. Join from an empty MUSTER_HOME");
    // Whoever has a manager's token could get the authority's key, and sign any certificate.
    if (keyring.issuerOf(earlier).isPresent() || permit.getManager()) return id;
    RotationState rotation = RotationState.of(proposal.view());
    AuthorityRecord record = rotation.record();
    boolean expected =
        record.getLeftBehindNodesList().contains(id)
            || proposal.find(RecordKind.REMOVED_NODE, id).isPresent();
    if (expected
        && !rotation.managerIds().contains(id)
        && Pem.certificates(record.getRetiredCertificatesList()).stream()
            .anyMatch(retired -> Pem.isSignedBy(earlier, retired))) return id;
    throw ApiException.refused(
        "the cluster does not accept the authority of this node's certificate, as after a restore from before a rotation. To vouch for the node, use a token from `muster token --manager`; it stays a worker");
  }

  private static Duration lifetime(CreateJoinTokenRequest request) {
    boolean manager = request.getManager();
    if (!request.hasLifetime()) return manager ? MANAGER_LIFETIME : LIFETIME;
    Duration lifetime = ProtoTimes.duration(request.getLifetime());
    if (lifetime.toSeconds() >= 1
        && lifetime.compareTo(manager ? MAX_MANAGER_LIFETIME : MAX_LIFETIME) <= 0) return lifetime;
    throw ApiException.invalid(
        manager
            ? "a manager's token lasts from a second to %d minutes"
                .formatted(MAX_MANAGER_LIFETIME.toMinutes())
            : "a token lasts from a second to " + MAX_LIFETIME.toDays() + " days");
  }

  private ByteString signature(JoinKeyRecord stored, JoinPermitOrBuilder permit) {
    String claim =
        permit.getManager()
            ? "manager " + HexFormat.of().formatHex(permit.getNonce().toByteArray())
            : "node";
    byte[] key =
        permit.getManager() || stored.getNeedsAuthority()
            ? keyring.serving().deriveKey(stored.getKey().toByteArray())
            : stored.getKey().toByteArray();
    byte[] signed = (claim + " until " + permit.getExpiry()).getBytes(UTF_8);
    return ByteString.copyFrom(Sha256Digests.hmac(key, signed), 0, SIGNATURE_BYTES);
  }

  private static ByteString randomBytes(RandomGenerator random, int count) {
    var bytes = new byte[count];
    random.nextBytes(bytes);
    return ByteString.copyFrom(bytes);
  }

  private static ApiException denied(JoinPermit permit, String why) {
    String command = permit.getManager() ? "muster token --manager" : "muster token";
    return new ApiException(
        ErrorCode.PERMISSION_DENIED, why + ". Get a new one with `" + command + "` on a manager");
  }
}
