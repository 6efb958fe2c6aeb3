package dev.muster.simulation;

import static dev.muster.simulation.InvariantViolation.Promise.CONTAINERS_DO_NOT_DEPEND_ON_MUSTER;

import com.google.protobuf.ByteString;
import dev.muster.model.authority.RotationState;
import dev.muster.protocol.v1.TrustUpdate;
import dev.muster.trust.CertificateAuthority;
import dev.muster.trust.CertificateRole;
import dev.muster.trust.Keyring;
import dev.muster.trust.Pem;
import dev.muster.trust.Sha256Digests;
import java.security.GeneralSecurityException;
import java.security.cert.X509Certificate;
import java.util.List;

/** The certificate and the trusted authorities on one host's disk. */
final class SimNodeCredentials {
  private final Simulation sim;
  private final SimHost host;
  private List<String> trusted;
  private X509Certificate certificate;
  private String issuer;

  SimNodeCredentials(Simulation sim, SimHost host) {
    this.sim = sim;
    this.host = host;
    CertificateAuthority first = SimAuthorities.get(0);
    if (sim.rotation.enabled) join(first, List.of(first.fingerprint()));
  }

  List<String> trusted() {
    return trusted;
  }

  X509Certificate certificate() {
    return certificate;
  }

  /** The fingerprint of the certificate's authority. */
  String issuer() {
    return issuer;
  }

  /**
   * Whether the TLS handshake succeeds. Only a node that a forced rotation has left behind may fail
   * it, and that node's owner sooner or later joins it again.
   */
  boolean shakesHands(SimGateway gateway) {
    // The owner of a removed node is not modelled, so it has to hear of its removal.
    if (!sim.rotation.enabled || host.removed()) return true;
    Keyring keyring = gateway.manager.keyring;
    if (keyring.find(issuer).isPresent() && trusted.contains(keyring.serving().fingerprint()))
      return true;
    CONTAINERS_DO_NOT_DEPEND_ON_MUSTER.require(
        sim.rotation.state().record().getLeftBehindNodesList().contains(host.id),
        "%s is locked out, and nobody was told",
        host.id);
    host.disturbed = true;
    if (sim.dice.oneIn(5)) {
      sim.trace.note(host.id, "joins again");
      var rotation = RotationState.of(gateway.view);
      join(rotation.issuer(keyring), rotation.publishedFingerprints(keyring));
    }
    return false;
  }

  void trust(TrustUpdate update) {
    trusted =
        update.getAuthoritiesList().stream()
            .map(encoded -> Sha256Digests.hexFingerprint(parse(encoded)))
            .toList();
  }

  void replace(ByteString encoded, Keyring signer) {
    sim.trace.note(host.id, "gets a new key");
    certificate = parse(encoded);
    issuer = signer.issuerOf(certificate).orElseThrow().fingerprint();
  }

  private void join(CertificateAuthority authority, List<String> published) {
    trusted = published;
    issuer = authority.fingerprint();
    certificate =
        authority.signCertificate(
            CertificateRole.NODE,
            host.id,
            SimAuthorities.NODE_KEY,
            List.of(),
            SimAuthorities.LIFETIME);
  }

  private static X509Certificate parse(ByteString encoded) {
    try {
      return Pem.certificate(encoded.toByteArray());
    } catch (GeneralSecurityException e) {
      throw new AssertionError(e);
    }
  }
}
