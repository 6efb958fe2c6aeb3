package dev.muster.trust;

import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;

/** The counterpart of {@link CurrentKeyManager}: trusts the current authorities, for one role. */
public final class CurrentTrustManager extends ChainOnlyTrustManager {
  private final CredentialSource source;
  private final CertificateRole role;

  public CurrentTrustManager(CredentialSource source, CertificateRole role) {
    this.source = source;
    this.role = role;
  }

  @Override
  public void checkClientTrusted(X509Certificate[] chain, String type) throws CertificateException {
    source.current().trustManager(role).checkClientTrusted(chain, type);
  }

  @Override
  public void checkServerTrusted(X509Certificate[] chain, String type) throws CertificateException {
    source.current().trustManager(role).checkServerTrusted(chain, type);
  }

  @Override
  public X509Certificate[] getAcceptedIssuers() {
    return source.current().trusted().toArray(X509Certificate[]::new);
  }
}
