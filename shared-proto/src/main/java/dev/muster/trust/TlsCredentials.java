package dev.muster.trust;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.PrivateKey;
import java.security.cert.Certificate;
import java.security.cert.X509Certificate;
import java.util.Base64;
import java.util.Set;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;
import javax.net.ssl.X509TrustManager;

/** A certificate and its private key, with the certificate of the trusted authority. */
public record TlsCredentials(
    X509Certificate authority, X509Certificate certificate, PrivateKey key) {
  private static final char[] NO_PASSWORD = {};

  /** Reads ca.pem, NAME.pem and NAME.key (an EC key in PKCS #8) from a folder. */
  public static TlsCredentials read(Path folder, String name) throws IOException {
    return new TlsCredentials(
        readCertificate(folder.resolve("ca.pem")),
        readCertificate(folder.resolve(name + ".pem")),
        readKey(folder.resolve(name + ".key")));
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

  /** Trusts peers that the authority has signed for one of these roles, whatever their address. */
  public RoleTrustManager trustManager(CertificateRole... roles) {
    return trustManager(authority, roles);
  }

  static RoleTrustManager trustManager(X509Certificate authority, CertificateRole... roles) {
    try {
      KeyStore store = emptyStore();
      store.setCertificateEntry("authority", authority);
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

  private static X509Certificate readCertificate(Path file) throws IOException {
    try {
      return Pem.certificate(Files.readAllBytes(file));
    } catch (GeneralSecurityException e) {
      throw new IOException(file + " is not a certificate: " + e.getMessage(), e);
    }
  }

  private static PrivateKey readKey(Path file) throws IOException {
    try {
      byte[] der =
          Base64.getMimeDecoder().decode(Files.readString(file).replaceAll("-----.*-----", ""));
      return Pem.privateKey(der);
    } catch (GeneralSecurityException | IllegalArgumentException e) {
      throw new IOException(file + " is not a private key", e);
    }
  }
}
