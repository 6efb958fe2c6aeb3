package dev.muster.model.command;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.ByteString;
import dev.muster.store.v1.ContentRecord;
import dev.muster.trust.AesGcm;
import dev.muster.trust.CertificateAuthority;
import dev.muster.trust.Keyring;
import dev.muster.trust.Sha256Digests;
import java.security.GeneralSecurityException;
import java.security.PrivateKey;
import java.util.HexFormat;
import java.util.Optional;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Encrypts secrets, configs and logins for the ledger, with keys derived from the certificate
 * authority's private key. During a rotation it seals with the serving authority's, and opens with
 * either's.
 */
public final class SecretCipher {
  private static final Logger LOG = LoggerFactory.getLogger(SecretCipher.class);
  private static final int NAME_BYTES = 16;
  private static final int KEY_ID_BYTES = 8;

  private final Supplier<Keyring> keyring;

  /** Follows a keyring that a rotation may replace. */
  public SecretCipher(Supplier<Keyring> keyring) {
    this.keyring = keyring;
  }

  /**
   * Names a content by a keyed hash: equal contents get equal names, but without the key a name
   * does not help to guess a short secret.
   */
  String name(String file, ByteString content) {
    byte[] hash =
        Sha256Digests.hmac(
            derive(sealingRoot(), "muster: name contents"),
            ByteString.copyFromUtf8(file + "\0").concat(content).toByteArray());
    return file + "/" + HexFormat.of().formatHex(hash, 0, NAME_BYTES);
  }

  public ContentRecord encrypt(String name, ByteString content) {
    PrivateKey root = sealingRoot();
    return ContentRecord.newBuilder()
        .setName(name)
        .setSealed(cipher(root).seal(name, content))
        .setKeyId(keyId(root))
        .build();
  }

  /** Decrypts a content. Empty if it was encrypted with another key, or is damaged. */
  public Optional<ByteString> decrypt(ContentRecord content) {
    String error = "";
    for (CertificateAuthority authority : keyring.get().authorities()) {
      PrivateKey root = authority.credentials().key();
      try {
        return Optional.of(cipher(root).open(content.getName(), content.getSealed()));
      } catch (GeneralSecurityException e) {
        error = e.toString();
      }
    }
    LOG.error("Cannot decrypt {}: {}", content.getName(), error);
    return Optional.empty();
  }

  /** Names the key that {@link #encrypt} uses now. */
  public String keyId() {
    return keyId(sealingRoot());
  }

  private PrivateKey sealingRoot() {
    return keyring.get().serving().credentials().key();
  }

  private static String keyId(PrivateKey root) {
    return HexFormat.of().formatHex(derive(root, "muster: name the sealing key"), 0, KEY_ID_BYTES);
  }

  private static AesGcm cipher(PrivateKey root) {
    return new AesGcm(derive(root, "muster: seal contents"));
  }

  private static byte[] derive(PrivateKey root, String purpose) {
    return Sha256Digests.hmac(root.getEncoded(), purpose.getBytes(UTF_8));
  }
}
