package dev.muster.trust;

import java.security.MessageDigest;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The trust manager of a joining host, which knows only the hash of the cluster's CA certificate
 * from its token. It accepts a manager whose chain holds that certificate, and remembers the
 * certificate.
 */
public final class PinnedCaTrustManager extends ChainOnlyTrustManager {
  private final byte[] hash;
  private volatile @Nullable X509Certificate authority;

  public PinnedCaTrustManager(byte[] hash) {
    this.hash = hash.clone();
  }

  /** The CA certificate. Present after a successful handshake. */
  public Optional<X509Certificate> authority() {
    return Optional.ofNullable(authority);
  }

  @Override
  public void checkServerTrusted(X509Certificate[] chain, String type) throws CertificateException {
    X509Certificate found =
        Arrays.stream(chain)
            .filter(link -> MessageDigest.isEqual(Sha256Digests.fingerprint(link), hash))
            .findFirst()
            .orElseThrow(
                () -> new CertificateException("it is not a manager of the token's cluster"));
    TlsCredentials.trustManager(List.of(found), CertificateRole.MANAGER)
        .checkServerTrusted(chain, type);
    authority = found;
  }

  @Override
  public void checkClientTrusted(X509Certificate[] chain, String type) throws CertificateException {
    throw new CertificateException("a host that is joining has no clients");
  }

  @Override
  public X509Certificate[] getAcceptedIssuers() {
    return new X509Certificate[0];
  }
}
