package dev.muster.gateway.join;

import com.google.protobuf.ByteString;
import dev.muster.model.authority.RotationState;
import dev.muster.model.view.ClusterView;
import dev.muster.protocol.v1.GatewayMessage;
import dev.muster.protocol.v1.Hello;
import dev.muster.protocol.v1.TrustUpdate;
import dev.muster.trust.CertificateAuthority;
import dev.muster.trust.CertificateIdentity;
import dev.muster.trust.CertificateRole;
import dev.muster.trust.Keyring;
import dev.muster.trust.Pem;
import java.security.GeneralSecurityException;
import java.security.PublicKey;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps one connected node's certificate and trusted authorities current. An ageing certificate is
 * renewed for the same key. For a new authority the node makes a new key, since the old one may
 * have been stolen with the old authority's.
 */
public final class CertificateRenewer {
  private static final Logger LOG = LoggerFactory.getLogger(CertificateRenewer.class);
  // A node that is still connected after this long could not save its new key.
  private static final Duration ASK_AGAIN_AFTER = Duration.ofSeconds(10);

  private final Supplier<Keyring> keyring;
  private final ClusterView view;
  private final Duration lifetime;
  private final X509Certificate presented;
  private final String authority;
  private Instant renewalTime;
  private Set<String> trustedAtHello = Set.of();
  private Set<String> trusted = Set.of();
  private Instant lastAsked = Instant.EPOCH;

  public CertificateRenewer(
      X509Certificate presented, Supplier<Keyring> keyring, ClusterView view, Duration lifetime) {
    this.presented = presented;
    this.keyring = keyring;
    this.view = view;
    this.lifetime = lifetime;
    authority = keyring.get().issuerOf(presented).map(CertificateAuthority::fingerprint).orElse("");
    renewalTime = Pem.expiry(presented).minus(lifetime.dividedBy(2));
  }

  public void onHello(Hello hello) {
    trustedAtHello = Set.copyOf(hello.getAuthoritiesList());
    trusted = trustedAtHello;
  }

  /** Whether the node has connected under the newest authority, and trusts it. */
  public boolean hasRenewed() {
    return authority.equals(rotation().record().getTarget()) && trustedAtHello.contains(authority);
  }

  /** The message that the node needs now, if any. */
  public Optional<GatewayMessage.Builder> messageDue(Instant now) {
    boolean newKeyWanted =
        wantsNewKey() && Duration.between(lastAsked, now).abs().compareTo(ASK_AGAIN_AFTER) >= 0;
    Set<String> published = Set.copyOf(rotation().publishedFingerprints(keyring.get()));
    if (trusted.isEmpty() || (trusted.equals(published) && !newKeyWanted)) return renewIfDue(now);
    trusted = published;
    if (newKeyWanted) lastAsked = now;
    return Optional.of(
        GatewayMessage.newBuilder()
            .setTrustUpdate(
                TrustUpdate.newBuilder()
                    .addAllAuthorities(
                        rotation().publishedCertificates(keyring.get()).stream()
                            .map(Pem::der)
                            .toList())
                    .setNewKeyWanted(newKeyWanted)));
  }

  /** Answers the node's new key, if it was asked for one. */
  public Optional<GatewayMessage.Builder> certify(ByteString newKey) {
    if (!wantsNewKey()) return Optional.empty();
    try {
      ByteString issued =
          sign(rotation().issuer(keyring.get()), Pem.publicKey(newKey.toByteArray()));
      return Optional.of(GatewayMessage.newBuilder().setNewCertificate(issued));
    } catch (GeneralSecurityException e) {
      LOG.warn("Node {} has sent a key that cannot be read: {}", nodeId(), e.getMessage());
      return Optional.empty();
    }
  }

  private RotationState rotation() {
    return RotationState.of(view);
  }

  private boolean wantsNewKey() {
    return !trustedAtHello.isEmpty() && rotation().isRenewing() && !hasRenewed();
  }

  /** Issues a new certificate once the current one has less than half its lifetime left. */
  private Optional<GatewayMessage.Builder> renewIfDue(Instant now) {
    if (now.isBefore(renewalTime) || wantsNewKey()) return Optional.empty();
    renewalTime = now.plus(lifetime.dividedBy(2));
    return keyring
        .get()
        .find(authority)
        .map(same -> sign(same, presented.getPublicKey()))
        .map(GatewayMessage.newBuilder()::setCertificate);
  }

  private ByteString sign(CertificateAuthority issuer, PublicKey key) {
    return Pem.der(
        issuer.signCertificate(CertificateRole.NODE, nodeId(), key, List.of(), lifetime));
  }

  private String nodeId() {
    return CertificateIdentity.of(presented).orElseThrow().name();
  }
}
