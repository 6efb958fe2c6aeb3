package dev.muster.model.command;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.ByteString;
import dev.muster.store.v1.ContentRecord;
import dev.muster.trust.Sha256Digests;
import java.security.GeneralSecurityException;
import java.security.PrivateKey;
import java.security.SecureRandom;
import java.util.HexFormat;
import java.util.Optional;
import javax.crypto.Cipher;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.SecretKeySpec;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Encrypts secrets and configs for the ledger, with keys derived from the certificate authority's
 * private key.
 */
public final class SecretCipher {
  private static final Logger LOG = LoggerFactory.getLogger(SecretCipher.class);
  private static final int NONCE_BYTES = 12;
  private static final int TAG_BITS = 128;
  private static final int NAME_BYTES = 16;

  private final SecureRandom random = new SecureRandom();
  private final SecretKeySpec cipherKey;
  private final byte[] namingKey;

  public SecretCipher(PrivateKey authorityKey) {
    byte[] root = authorityKey.getEncoded();
    cipherKey =
        new SecretKeySpec(Sha256Digests.hmac(root, "muster: seal contents".getBytes(UTF_8)), "AES");
    namingKey = Sha256Digests.hmac(root, "muster: name contents".getBytes(UTF_8));
  }

  /**
   * Names a content by a keyed hash: equal contents get equal names, but without the key a name
   * does not help to guess a short secret.
   */
  String name(String file, ByteString content) {
    byte[] hash =
        Sha256Digests.hmac(
            namingKey, ByteString.copyFromUtf8(file + "\0").concat(content).toByteArray());
    return file + "/" + HexFormat.of().formatHex(hash, 0, NAME_BYTES);
  }

  ContentRecord encrypt(String name, ByteString content) {
    var nonce = new byte[NONCE_BYTES];
    random.nextBytes(nonce);
    try {
      byte[] encrypted = cipher(Cipher.ENCRYPT_MODE, name, nonce).doFinal(content.toByteArray());
      return ContentRecord.newBuilder()
          .setName(name)
          .setSealed(ByteString.copyFrom(nonce).concat(ByteString.copyFrom(encrypted)))
          .build();
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("cannot encrypt " + name, e);
    }
  }

  /** Decrypts a content. Empty if it was encrypted with another key, or is damaged. */
  public Optional<ByteString> decrypt(ContentRecord content) {
    ByteString encrypted = content.getSealed();
    try {
      if (encrypted.size() < NONCE_BYTES + TAG_BITS / Byte.SIZE)
        throw new GeneralSecurityException("it is too short");
      byte[] nonce = encrypted.substring(0, NONCE_BYTES).toByteArray();
      Cipher cipher = cipher(Cipher.DECRYPT_MODE, content.getName(), nonce);
      return Optional.of(
          ByteString.copyFrom(cipher.doFinal(encrypted.substring(NONCE_BYTES).toByteArray())));
    } catch (GeneralSecurityException e) {
      LOG.error("Cannot decrypt {}: {}", content.getName(), e.toString());
      return Optional.empty();
    }
  }

  private Cipher cipher(int mode, String name, byte[] nonce) throws GeneralSecurityException {
    var cipher = Cipher.getInstance("AES/GCM/NoPadding");
    cipher.init(mode, cipherKey, new GCMParameterSpec(TAG_BITS, nonce));
    cipher.updateAAD(name.getBytes(UTF_8));
    return cipher;
  }
}
