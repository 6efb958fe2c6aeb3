package dev.muster.trust;

import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.Set;
import javax.net.ssl.X509TrustManager;

/**
 * Trusts a peer whose certificate the cluster's authority signed for one of the given roles. Host
 * names are not checked: addresses change, and a name check would not stop a node from posing as a
 * manager.
 */
public final class RoleTrustManager extends ChainOnlyTrustManager {
  /** The server claims to be of this cluster, but no trusted authority has signed for it. */
  public static final class OtherAuthorityException extends CertificateException {
    private static final long serialVersionUID = 1L;

    OtherAuthorityException() {
      super(
          "its certificate is from another authority of this cluster, as after `muster ca rotate`");
    }
  }

  private final X509TrustManager authority;
  private final Set<CertificateRole> roles;

  RoleTrustManager(X509TrustManager authority, Set<CertificateRole> roles) {
    this.authority = authority;
    this.roles = roles;
  }

  @Override
  public void checkClientTrusted(X509Certificate[] chain, String type) throws CertificateException {
    authority.checkClientTrusted(chain, type);
    checkRole(chain[0]);
  }

  @Override
  public void checkServerTrusted(X509Certificate[] chain, String type) throws CertificateException {
    try {
      authority.checkServerTrusted(chain, type);
    } catch (CertificateException e) {
      throw isFromOtherAuthority(chain[0]) ? new OtherAuthorityException() : e;
    }
    checkRole(chain[0]);
  }

  @Override
  public X509Certificate[] getAcceptedIssuers() {
    return authority.getAcceptedIssuers();
  }

  /** All of a cluster's authorities have the same name. */
  private boolean isFromOtherAuthority(X509Certificate peer) {
    List<X509Certificate> trusted = List.of(getAcceptedIssuers());
    return trusted.get(0).getSubjectX500Principal().equals(peer.getIssuerX500Principal())
        && trusted.stream().noneMatch(one -> Pem.isSignedBy(peer, one));
  }

  private void checkRole(X509Certificate peer) throws CertificateException {
    if (CertificateIdentity.of(peer)
        .filter(identity -> roles.contains(identity.role()))
        .isEmpty()) {
      throw new CertificateException(
          peer.getSubjectX500Principal() + " does not hold the role " + roles);
    }
  }
}
