package dev.muster.trust;

import static java.util.stream.Collectors.joining;

import com.google.protobuf.ByteString;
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
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Generates keys, and converts keys and certificates to and from DER bytes and PEM files. */
public final class Pem {
  private static final int LINE_LENGTH = 64;

  private Pem() {}

  /** Writes NAME.pem and NAME.key, as {@link TlsCredentials#read} expects them. */
  public static void write(TlsCredentials credentials, Path folder, String name)
      throws IOException {
    new KeyFolder(folder).write(name, credentials);
  }

  public static void write(X509Certificate certificate, Path folder, String name)
      throws IOException {
    DurableFiles.write(
        folder.resolve(name + ".pem"), text(certificate).getBytes(StandardCharsets.US_ASCII));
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

  public static String text(List<X509Certificate> certificates) {
    return certificates.stream().map(Pem::text).collect(joining());
  }

  public static String text(PrivateKey key) {
    return text("PRIVATE KEY", key.getEncoded());
  }

  /** Parses all the certificates in a PEM text. There must be at least one. */
  public static List<X509Certificate> certificates(String text) throws GeneralSecurityException {
    List<X509Certificate> certificates = new ArrayList<>();
    for (byte[] der : blocks("CERTIFICATE", text)) certificates.add(certificate(der));
    return List.copyOf(certificates);
  }

  /** Parses certificates in DER. */
  public static List<X509Certificate> certificates(List<ByteString> encoded)
      throws GeneralSecurityException {
    List<X509Certificate> certificates = new ArrayList<>();
    for (ByteString der : encoded) certificates.add(certificate(der.toByteArray()));
    return List.copyOf(certificates);
  }

  public static ByteString der(X509Certificate certificate) {
    return ByteString.copyFrom(bytes(certificate));
  }

  /** Parses all the private keys in a PEM text. There must be at least one. */
  public static List<PrivateKey> privateKeys(String text) throws GeneralSecurityException {
    List<PrivateKey> keys = new ArrayList<>();
    for (byte[] der : blocks("PRIVATE KEY", text)) keys.add(privateKey(der));
    return List.copyOf(keys);
  }

  /** Checks the signature alone, so the certificate may have expired. */
  public static boolean isSignedBy(X509Certificate certificate, X509Certificate authority) {
    try {
      certificate.verify(authority.getPublicKey());
      return true;
    } catch (GeneralSecurityException other) {
      return false;
    }
  }

  /** The contents of a PEM text's blocks with this label. There must be at least one. */
  public static List<byte[]> blocks(String label, String text) throws GeneralSecurityException {
    Matcher block =
        Pattern.compile("-----BEGIN " + label + "-----([^-]*)-----END " + label + "-----")
            .matcher(text);
    List<byte[]> contents = new ArrayList<>();
    try {
      while (block.find()) contents.add(Base64.getMimeDecoder().decode(block.group(1)));
    } catch (IllegalArgumentException e) {
      throw new GeneralSecurityException("its Base64 is damaged", e);
    }
    if (contents.isEmpty()) throw new GeneralSecurityException("it has no " + label + " in PEM");
    return contents;
  }

  public static String text(String label, byte[] der) {
    String body = Base64.getMimeEncoder(LINE_LENGTH, new byte[] {'\n'}).encodeToString(der);
    return "-----BEGIN " + label + "-----\n" + body + "\n-----END " + label + "-----\n";
  }
}
