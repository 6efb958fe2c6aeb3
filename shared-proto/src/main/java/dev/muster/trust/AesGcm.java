package dev.muster.trust;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.ByteString;
import java.security.GeneralSecurityException;
import java.security.SecureRandom;
import javax.crypto.Cipher;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.SecretKeySpec;

/**
 * AES-GCM under one key. A sealed message is a random nonce followed by the ciphertext, and opens
 * only under the name that it was sealed with.
 */
public final class AesGcm {
  private static final int NONCE_BYTES = 12;
  private static final int TAG_BITS = 128;
  private static final SecureRandom RANDOM = new SecureRandom();

  private final SecretKeySpec key;

  public AesGcm(byte[] key) {
    this.key = new SecretKeySpec(key, "AES");
  }

  public ByteString seal(String name, ByteString message) {
    var nonce = new byte[NONCE_BYTES];
    RANDOM.nextBytes(nonce);
    try {
      byte[] encrypted = cipher(Cipher.ENCRYPT_MODE, name, nonce).doFinal(message.toByteArray());
      return ByteString.copyFrom(nonce).concat(ByteString.copyFrom(encrypted));
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("cannot encrypt " + name, e);
    }
  }

  /** Throws if the message was sealed under another key or name, or is damaged. */
  public ByteString open(String name, ByteString sealed) throws GeneralSecurityException {
    if (sealed.size() < NONCE_BYTES + TAG_BITS / Byte.SIZE)
      throw new GeneralSecurityException("it is too short");
    byte[] nonce = sealed.substring(0, NONCE_BYTES).toByteArray();
    Cipher cipher = cipher(Cipher.DECRYPT_MODE, name, nonce);
    return ByteString.copyFrom(cipher.doFinal(sealed.substring(NONCE_BYTES).toByteArray()));
  }

  private Cipher cipher(int mode, String name, byte[] nonce) throws GeneralSecurityException {
    var cipher = Cipher.getInstance("AES/GCM/NoPadding");
    cipher.init(mode, key, new GCMParameterSpec(TAG_BITS, nonce));
    cipher.updateAAD(name.getBytes(UTF_8));
    return cipher;
  }
}
