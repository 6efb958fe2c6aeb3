package dev.muster.trust;

import java.io.IOException;
import java.math.BigInteger;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.PrivateKey;
import java.security.PublicKey;
import java.security.SecureRandom;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.Date;
import java.util.List;
import java.util.Locale;
import org.bouncycastle.asn1.x500.X500Name;
import org.bouncycastle.asn1.x500.X500NameBuilder;
import org.bouncycastle.asn1.x500.style.BCStyle;
import org.bouncycastle.asn1.x509.BasicConstraints;
import org.bouncycastle.asn1.x509.ExtendedKeyUsage;
import org.bouncycastle.asn1.x509.Extension;
import org.bouncycastle.asn1.x509.GeneralName;
import org.bouncycastle.asn1.x509.GeneralNames;
import org.bouncycastle.asn1.x509.KeyPurposeId;
import org.bouncycastle.asn1.x509.KeyUsage;
import org.bouncycastle.asn1.x509.Time;
import org.bouncycastle.cert.X509v3CertificateBuilder;
import org.bouncycastle.cert.jcajce.JcaX509CertificateConverter;
import org.bouncycastle.cert.jcajce.JcaX509ExtensionUtils;
import org.bouncycastle.cert.jcajce.JcaX509v3CertificateBuilder;
import org.bouncycastle.operator.OperatorCreationException;
import org.bouncycastle.operator.jcajce.JcaContentSignerBuilder;
import org.bouncycastle.util.IPAddress;

/** A cluster's certificate authority. It signs the certificates of managers, nodes and users. */
public final class CertificateAuthority {
  /** The name of the built-in admin, whose credential is stored beside the authority's key. */
  public static final String BUILT_IN_ADMIN = "admin";

  private static final Duration LIFETIME = Duration.ofDays(20 * 365);
  // Hosts' clocks differ, and a new certificate must be valid on all hosts at once.
  private static final Duration BACKDATING = Duration.ofHours(1);
  private static final SecureRandom RANDOM = new SecureRandom();

  private final TlsCredentials own;
  private final X500Name name;
  private final String fingerprint;

  /** Wraps an existing authority's certificate and key. */
  public CertificateAuthority(TlsCredentials own) {
    this.own = own;
    this.fingerprint = Sha256Digests.hexFingerprint(own.certificate());
    this.name = X500Name.getInstance(own.certificate().getSubjectX500Principal().getEncoded());
  }

  /**
   * Every authority of a cluster gets the same name, because TLS clients pick their certificate by
   * the names that a server asks for.
   */
  public static CertificateAuthority create(String cluster) {
    try {
      KeyPair keys = Pem.newKeys();
      X500Name name =
          new X500NameBuilder().addRDN(BCStyle.O, cluster).addRDN(BCStyle.CN, "Muster CA").build();
      X509v3CertificateBuilder builder =
          builder(name, name, keys.getPublic(), LIFETIME)
              .addExtension(Extension.basicConstraints, true, new BasicConstraints(0))
              .addExtension(
                  Extension.keyUsage, true, new KeyUsage(KeyUsage.keyCertSign | KeyUsage.cRLSign));
      X509Certificate certificate = sign(builder, keys.getPrivate());
      return new CertificateAuthority(
          new TlsCredentials(certificate, certificate, keys.getPrivate()));
    } catch (GeneralSecurityException | OperatorCreationException | IOException e) {
      throw new IllegalStateException("cannot make a certificate authority: " + e.getMessage(), e);
    }
  }

  /** When a certificate was signed, to the second and by the signing host's clock. */
  public static Instant issueTime(X509Certificate certificate) {
    return certificate.getNotBefore().toInstant().plus(BACKDATING);
  }

  public TlsCredentials credentials() {
    return own;
  }

  public X509Certificate certificate() {
    return own.certificate();
  }

  /** SHA-256 of the authority's certificate, in hex. */
  public String fingerprint() {
    return fingerprint;
  }

  /** The id of the authority's cluster. */
  public String cluster() {
    return name.getRDNs(BCStyle.O)[0].getFirst().getValue().toString();
  }

  /** A key for one purpose, which reveals nothing about the authority's own. */
  public byte[] deriveKey(byte[] purpose) {
    return Sha256Digests.hmac(own.key().getEncoded(), purpose);
  }

  /**
   * Creates a key and a certificate with the authority's own long lifetime. Use this only for a key
   * that is stored beside the authority's key.
   */
  public TlsCredentials issue(CertificateRole role, String holder, Collection<String> hosts) {
    KeyPair keys = Pem.newKeys();
    return new TlsCredentials(
        own.certificate(),
        signCertificate(role, holder, keys.getPublic(), hosts, LIFETIME),
        keys.getPrivate());
  }

  /**
   * Signs a certificate for the key. Only a manager's certificate is valid for a TLS server.
   *
   * @param hosts the names and addresses under which clients such as curl reach a manager
   */
  public X509Certificate signCertificate(
      CertificateRole role,
      String holder,
      PublicKey key,
      Collection<String> hosts,
      Duration lifetime) {
    try {
      X500Name subject =
          new X500NameBuilder()
              .addRDN(BCStyle.O, name.getRDNs(BCStyle.O)[0].getFirst().getValue())
              .addRDN(BCStyle.OU, role.displayName())
              .addRDN(BCStyle.CN, holder)
              .build();
      KeyPurposeId[] purposes =
          role == CertificateRole.MANAGER
              ? new KeyPurposeId[] {KeyPurposeId.id_kp_clientAuth, KeyPurposeId.id_kp_serverAuth}
              : new KeyPurposeId[] {KeyPurposeId.id_kp_clientAuth};
      var keyId =
          new JcaX509ExtensionUtils()
              .createAuthorityKeyIdentifier(own.certificate().getPublicKey());
      X509v3CertificateBuilder builder =
          builder(name, subject, key, lifetime)
              .addExtension(Extension.basicConstraints, true, new BasicConstraints(false))
              .addExtension(Extension.keyUsage, true, new KeyUsage(KeyUsage.digitalSignature))
              .addExtension(Extension.extendedKeyUsage, false, new ExtendedKeyUsage(purposes))
              .addExtension(Extension.authorityKeyIdentifier, false, keyId);
      if (!hosts.isEmpty()) {
        var names = hosts.stream().map(CertificateAuthority::hostName).toArray(GeneralName[]::new);
        builder.addExtension(Extension.subjectAlternativeName, false, new GeneralNames(names));
      }
      return sign(builder, own.key());
    } catch (GeneralSecurityException | OperatorCreationException | IOException e) {
      throw new IllegalStateException("cannot issue a certificate: " + e.getMessage(), e);
    }
  }

  /** Signs another authority's certificate of a user: for the same key, and until the same time. */
  public X509Certificate signAgain(X509Certificate old) {
    CertificateIdentity holder = CertificateIdentity.of(old).orElseThrow();
    Duration left = Duration.between(Instant.now(), Pem.expiry(old));
    return signCertificate(holder.role(), holder.name(), old.getPublicKey(), List.of(), left);
  }

  private static GeneralName hostName(String host) {
    return new GeneralName(
        IPAddress.isValid(host) ? GeneralName.iPAddress : GeneralName.dNSName, host);
  }

  @SuppressWarnings("JavaUtilDate") // The builder takes nothing else.
  private static X509v3CertificateBuilder builder(
      X500Name issuer, X500Name subject, PublicKey key, Duration lifetime)
      throws GeneralSecurityException, IOException {
    Instant now = Instant.now();
    // Given no locale, Bouncy Castle would search all of them for an English one.
    var start = new Time(Date.from(now.minus(BACKDATING)), Locale.ROOT);
    var end = new Time(Date.from(now.plus(lifetime)), Locale.ROOT);
    var serial = new BigInteger(127, RANDOM);
    var keyId = new JcaX509ExtensionUtils().createSubjectKeyIdentifier(key);
    return new JcaX509v3CertificateBuilder(issuer, serial, start, end, subject, key)
        .addExtension(Extension.subjectKeyIdentifier, false, keyId);
  }

  private static X509Certificate sign(X509v3CertificateBuilder builder, PrivateKey key)
      throws GeneralSecurityException, OperatorCreationException {
    return new JcaX509CertificateConverter()
        .getCertificate(builder.build(new JcaContentSignerBuilder("SHA256withECDSA").build(key)));
  }
}
