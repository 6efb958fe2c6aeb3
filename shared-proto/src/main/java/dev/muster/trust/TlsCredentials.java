package dev.muster.trust;

import java.io.IOException;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.PrivateKey;
import java.security.cert.Certificate;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.Set;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;
import javax.net.ssl.X509TrustManager;

/**
 * A certificate and its private key. As a {@link CredentialSource}, they never change.
 *
 * @param authority the certificate of the authority that signed them
 * @param trusted the authorities that peers may come from: two during a rotation, otherwise one
 */
public record TlsCredentials(
    X509Certificate authority,
    X509Certificate certificate,
    PrivateKey key,
    List<X509Certificate> trusted)
    implements CredentialSource {
  private static final char[] NO_PASSWORD = {};

  public TlsCredentials(X509Certificate authority, X509Certificate certificate, PrivateKey key) {
    this(authority, certificate, key, List.of(authority));
  }

  /** Finds the certificate's own authority among the trusted ones. */
  public static TlsCredentials of(
      List<X509Certificate> trusted, X509Certificate certificate, PrivateKey key) {
    X509Certificate authority =
        trusted.stream()
            .skip(1)
            .filter(candidate -> Pem.isSignedBy(certificate, candidate))
            .findAny()
            .orElse(trusted.get(0));
    return new TlsCredentials(authority, certificate, key, trusted);
  }

  /** Reads ca.pem, NAME.pem and NAME.key (an EC key in PKCS #8) from a folder. */
  public static TlsCredentials read(Path folder, String name) throws IOException {
    return new KeyFolder(folder).read(name);
  }

  public TlsCredentials trusting(List<X509Certificate> authorities) {
    return new TlsCredentials(authority, certificate, key, authorities);
  }

  /** Whether one of the trusted authorities has signed the certificate. */
  public boolean trusts(X509Certificate peer) {
    return trusted.stream().anyMatch(candidate -> Pem.isSignedBy(peer, candidate));
  }

  public List<String> trustedFingerprints() {
    return trusted.stream().map(Sha256Digests::hexFingerprint).toList();
  }

  @Override
  public TlsCredentials current() {
    return this;
  }

  @Override
  public Runnable onChange(Runnable listener) {
    return () -> {};
  }

  public CertificateIdentity identity() {
    return CertificateIdentity.of(certificate)
        .orElseThrow(() -> new IllegalStateException("the certificate is not one of Muster's"));
  }

  public KeyManagerFactory keyManagers() {
    try {
      KeyStore store = emptyStore();
      // The chain includes the CA certificate, which a joining host knows only by its hash.
      store.setKeyEntry("self", key, NO_PASSWORD, new Certificate[] {certificate, authority});
      var factory = KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
      factory.init(store, NO_PASSWORD);
      return factory;
    } catch (GeneralSecurityException | IOException e) {
      throw new IllegalStateException("cannot use the key: " + e.getMessage(), e);
    }
  }

  /** Trusts peers that an authority has signed for one of these roles, whatever their address. */
  public RoleTrustManager trustManager(CertificateRole... roles) {
    return trustManager(trusted, roles);
  }

  static RoleTrustManager trustManager(
      List<X509Certificate> authorities, CertificateRole... roles) {
    try {
      KeyStore store = emptyStore();
      for (X509Certificate one : authorities) store.setCertificateEntry("ca" + store.size(), one);
      var factory = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
      factory.init(store);
      return new RoleTrustManager((X509TrustManager) factory.getTrustManagers()[0], Set.of(roles));
    } catch (GeneralSecurityException | IOException e) {
      throw new IllegalStateException("cannot use the authority: " + e.getMessage(), e);
    }
  }

  /** A TLS context that presents these credentials and trusts only managers. */
  public SSLContext contextForManagers() {
    try {
      var context = SSLContext.getInstance("TLS");
      var trust = new RoleTrustManager[] {trustManager(CertificateRole.MANAGER)};
      context.init(keyManagers().getKeyManagers(), trust, null);
      return context;
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("cannot set up TLS: " + e.getMessage(), e);
    }
  }

  @Override
  public String toString() {
    return certificate.getSubjectX500Principal().getName();
  }

  private static KeyStore emptyStore() throws GeneralSecurityException, IOException {
    // The store is in memory only. PKCS12 would slow a client's start by deriving a key for it.
    KeyStore store = KeyStore.getInstance("JKS");
    store.load(null, null);
    return store;
  }
}
