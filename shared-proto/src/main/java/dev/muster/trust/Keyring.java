package dev.muster.trust;

import com.google.protobuf.ByteString;
import dev.muster.store.v1.AuthorityKey;
import dev.muster.store.v1.Backup;
import java.io.IOException;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.PrivateKey;
import java.security.cert.X509Certificate;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * The authorities whose keys a manager holds: one, or two during a rotation. All are trusted. The
 * first is the one that serves: it signs the manager's own certificate, and its key gives the key
 * that seals secrets.
 */
public record Keyring(List<CertificateAuthority> authorities) {
  public static Keyring of(CertificateAuthority... authorities) {
    return new Keyring(List.of(authorities));
  }

  public static Keyring parse(List<AuthorityKey> stored) throws GeneralSecurityException {
    List<CertificateAuthority> authorities = new ArrayList<>();
    for (AuthorityKey one : stored) {
      authorities.add(
          authority(
              Pem.certificate(one.getCertificate().toByteArray()),
              Pem.privateKey(one.getKey().toByteArray())));
    }
    return new Keyring(List.copyOf(authorities));
  }

  /** The keys in a backup of any format. */
  public static Keyring parse(Backup backup) throws GeneralSecurityException {
    List<AuthorityKey> stored = new ArrayList<>(backup.getOtherAuthoritiesList());
    stored.add(
        0,
        AuthorityKey.newBuilder()
            .setCertificate(backup.getAuthorityCertificate())
            .setKey(backup.getAuthorityKey())
            .build());
    return parse(stored);
  }

  /** Reads ca.key, which holds each key with its certificate. In format 1 it holds one bare key. */
  public static Keyring read(KeyFolder folder) throws IOException {
    String text = folder.readKeyFile(file(folder));
    try {
      List<PrivateKey> keys = Pem.privateKeys(text);
      List<X509Certificate> certificates =
          text.contains("CERTIFICATE") ? Pem.certificates(text) : folder.readTrusted();
      if (certificates.size() < keys.size())
        throw new GeneralSecurityException("a certificate is missing");
      List<CertificateAuthority> authorities = new ArrayList<>();
      for (int i = 0; i < keys.size(); i++)
        authorities.add(authority(certificates.get(i), keys.get(i)));
      return new Keyring(List.copyOf(authorities));
    } catch (GeneralSecurityException e) {
      throw new IOException(file(folder) + " is not an authority's key: " + e.getMessage(), e);
    }
  }

  public void write(KeyFolder folder) throws IOException {
    var text = new StringBuilder();
    for (CertificateAuthority authority : authorities)
      text.append(Pem.text(authority.credentials().key()))
          .append(Pem.text(authority.certificate()));
    folder.writeKeyFile(file(folder), text.toString());
  }

  public List<AuthorityKey> toProto() {
    return authorities.stream()
        .map(
            authority ->
                AuthorityKey.newBuilder()
                    .setCertificate(Pem.der(authority.certificate()))
                    .setKey(ByteString.copyFrom(authority.credentials().key().getEncoded()))
                    .build())
        .toList();
  }

  /** A backup that so far holds only these keys. */
  public Backup.Builder toBackup() {
    List<AuthorityKey> stored = toProto();
    return Backup.newBuilder()
        .setAuthorityCertificate(stored.get(0).getCertificate())
        .setAuthorityKey(stored.get(0).getKey())
        .addAllOtherAuthorities(stored.subList(1, stored.size()));
  }

  public CertificateAuthority serving() {
    return authorities.get(0);
  }

  public Optional<CertificateAuthority> find(String fingerprint) {
    return authorities.stream().filter(one -> one.fingerprint().equals(fingerprint)).findAny();
  }

  public Optional<CertificateAuthority> issuerOf(X509Certificate certificate) {
    return authorities.stream()
        .filter(one -> Pem.isSignedBy(certificate, one.certificate()))
        .findAny();
  }

  public List<X509Certificate> certificates() {
    return authorities.stream().map(CertificateAuthority::certificate).toList();
  }

  public List<String> fingerprints() {
    return authorities.stream().map(CertificateAuthority::fingerprint).toList();
  }

  private static CertificateAuthority authority(X509Certificate certificate, PrivateKey key) {
    return new CertificateAuthority(new TlsCredentials(certificate, certificate, key));
  }

  private static Path file(KeyFolder folder) {
    return folder.path().resolve("ca.key");
  }
}
