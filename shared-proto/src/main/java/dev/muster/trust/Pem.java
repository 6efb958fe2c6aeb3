package dev.muster.trust;

import dev.muster.rules.DurableFiles;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.PrivateKey;
import java.security.PublicKey;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.security.spec.ECGenParameterSpec;
import java.security.spec.PKCS8EncodedKeySpec;
import java.security.spec.X509EncodedKeySpec;
import java.time.Instant;
import java.util.Base64;

/** Generates keys, and converts keys and certificates to and from DER bytes and PEM files. */
public final class Pem {
  private static final int LINE_LENGTH = 64;

  private Pem() {}

  /**
   * Writes NAME.pem and NAME.key, readable only by the owner, as {@link TlsCredentials#read}
   * expects them.
   */
  public static void write(TlsCredentials credentials, Path folder, String name)
      throws IOException {
    write(folder.resolve(name + ".key"), "PRIVATE KEY", credentials.key().getEncoded());
    write(credentials.certificate(), folder, name);
  }

  public static void write(X509Certificate certificate, Path folder, String name)
      throws IOException {
    write(folder.resolve(name + ".pem"), "CERTIFICATE", bytes(certificate));
  }

  public static byte[] bytes(X509Certificate certificate) {
    try {
      return certificate.getEncoded();
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("cannot encode a certificate: " + e.getMessage(), e);
    }
  }

  /** Parses a certificate in PEM or DER. */
  public static X509Certificate certificate(byte[] bytes) throws GeneralSecurityException {
    return (X509Certificate)
        CertificateFactory.getInstance("X.509")
            .generateCertificate(new ByteArrayInputStream(bytes));
  }

  public static PublicKey publicKey(byte[] bytes) throws GeneralSecurityException {
    return KeyFactory.getInstance("EC").generatePublic(new X509EncodedKeySpec(bytes));
  }

  /** Parses an EC key in PKCS #8. */
  public static PrivateKey privateKey(byte[] bytes) throws GeneralSecurityException {
    return KeyFactory.getInstance("EC").generatePrivate(new PKCS8EncodedKeySpec(bytes));
  }

  public static KeyPair newKeys() {
    try {
      var generator = KeyPairGenerator.getInstance("EC");
      generator.initialize(new ECGenParameterSpec("secp256r1"));
      return generator.generateKeyPair();
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("cannot make a key: " + e.getMessage(), e);
    }
  }

  public static Instant expiry(X509Certificate certificate) {
    return certificate.getNotAfter().toInstant();
  }

  public static String text(X509Certificate certificate) {
    return text("CERTIFICATE", bytes(certificate));
  }

  private static void write(Path file, String label, byte[] der) throws IOException {
    DurableFiles.write(file, text(label, der).getBytes(StandardCharsets.US_ASCII));
  }

  private static String text(String label, byte[] der) {
    String body = Base64.getMimeEncoder(LINE_LENGTH, new byte[] {'\n'}).encodeToString(der);
    return "-----BEGIN " + label + "-----\n" + body + "\n-----END " + label + "-----\n";
  }
}
