package dev.muster.gateway.authority;

import dev.muster.model.authority.RotationState;
import dev.muster.model.view.ClusterView;
import dev.muster.trust.CertificateAuthority;
import dev.muster.trust.Keyring;
import dev.muster.trust.ManagerKeyStore;
import java.security.cert.X509Certificate;
import java.util.List;

/**
 * This manager's keys, each in the use that the ledger gives it now. A rotation changes the
 * answers, so do not keep them.
 */
public record ClusterKeys(ManagerKeyStore store, ClusterView view) {
  public Keyring keyring() {
    return store.keyring();
  }

  public RotationState rotation() {
    return RotationState.of(view);
  }

  /** The authority that signs nodes' and users' certificates. */
  public CertificateAuthority issuer() {
    return rotation().issuer(keyring());
  }

  /** The certificates of the authorities that nodes and users should trust. */
  public List<X509Certificate> published() {
    return rotation().publishedCertificates(keyring());
  }

  public List<String> publishedFingerprints() {
    return rotation().publishedFingerprints(keyring());
  }

  /** Whether a new manager may store the keys only under an unlock key. */
  public boolean needsUnlockKey() {
    return store.isLocked() || rotation().needsUnlockKey();
  }
}
