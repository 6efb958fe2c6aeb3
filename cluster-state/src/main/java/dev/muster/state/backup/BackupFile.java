package dev.muster.state.backup;

import com.google.common.primitives.Bytes;
import dev.muster.model.ApiException;
import dev.muster.store.v1.Backup;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.security.GeneralSecurityException;
import java.security.SecureRandom;
import java.text.Normalizer;
import java.util.Arrays;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;
import javax.crypto.Cipher;
import javax.crypto.SecretKeyFactory;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.PBEKeySpec;
import javax.crypto.spec.SecretKeySpec;

/**
 * Encrypts and decrypts a backup file. The header holds the magic bytes, the format number,
 * PBKDF2's rounds, a salt and a nonce. The gzipped message follows under AES-GCM, which also
 * authenticates the header. Deriving the key is slow, so keep these calls off the event loop.
 */
public final class BackupFile {
  private static final int MIN_PASSPHRASE_LENGTH = 8;

  private static final byte[] MAGIC = "MUSTERBK".getBytes(StandardCharsets.US_ASCII);
  private static final int FORMAT = 2;
  private static final int ROUNDS = 210_000;
  // A corrupt round count must not keep a restore busy for hours.
  private static final int MAX_ROUNDS = 20_000_000;
  private static final int SALT_BYTES = 16;
  private static final int NONCE_BYTES = 12;
  private static final int KEY_BITS = 256;
  private static final int TAG_BITS = 128;
  private static final int ROUNDS_OFFSET = MAGIC.length + Integer.BYTES;
  private static final int SALT_OFFSET = ROUNDS_OFFSET + Integer.BYTES;
  private static final int HEADER_BYTES = SALT_OFFSET + SALT_BYTES + NONCE_BYTES;

  /**
   * The file is not a backup that can be opened. The message is worded to follow the file's name.
   */
  public static final class UnreadableException extends Exception {
    private static final long serialVersionUID = 1L;

    UnreadableException(String message) {
      super(message);
    }
  }

  private BackupFile() {}

  /** Throws an {@link ApiException} if the passphrase is too short for a new backup. */
  public static void requireUsable(String passphrase) {
    if (passphrase.length() < MIN_PASSPHRASE_LENGTH)
      throw ApiException.invalid(
          "the passphrase needs at least " + MIN_PASSPHRASE_LENGTH + " characters");
  }

  public static byte[] encrypt(Backup backup, String passphrase)
      throws IOException, GeneralSecurityException {
    var random = new byte[SALT_BYTES + NONCE_BYTES];
    new SecureRandom().nextBytes(random);
    byte[] header =
        ByteBuffer.allocate(HEADER_BYTES)
            .put(MAGIC)
            .putInt(FORMAT)
            .putInt(ROUNDS)
            .put(random)
            .array();
    var plain = new ByteArrayOutputStream();
    try (var zipped = new GZIPOutputStream(plain)) {
      backup.writeTo(zipped);
    }
    return Bytes.concat(
        header, cipher(Cipher.ENCRYPT_MODE, header, passphrase).doFinal(plain.toByteArray()));
  }

  public static Backup decrypt(byte[] file, String passphrase) throws UnreadableException {
    if (file.length < ROUNDS_OFFSET
        || !Arrays.equals(file, 0, MAGIC.length, MAGIC, 0, MAGIC.length))
      throw new UnreadableException("is not a backup of Muster's");
    int format = ByteBuffer.wrap(file).getInt(MAGIC.length);
    if (format > FORMAT)
      throw new UnreadableException(
          "has format %d, and this release of Muster reads up to %d: run a newer release"
              .formatted(format, FORMAT));
    if (file.length < HEADER_BYTES + TAG_BITS / Byte.SIZE
        || rounds(file) < 1
        || rounds(file) > MAX_ROUNDS) throw new UnreadableException("is damaged");
    try {
      byte[] plain =
          cipher(Cipher.DECRYPT_MODE, file, passphrase)
              .doFinal(file, HEADER_BYTES, file.length - HEADER_BYTES);
      return Backup.parseFrom(new GZIPInputStream(new ByteArrayInputStream(plain)));
    } catch (GeneralSecurityException | IOException e) {
      throw new UnreadableException(
          "does not open: the passphrase is wrong, or the file is damaged");
    }
  }

  private static Cipher cipher(int mode, byte[] header, String passphrase)
      throws GeneralSecurityException {
    byte[] salt = Arrays.copyOfRange(header, SALT_OFFSET, SALT_OFFSET + SALT_BYTES);
    // Keyboards may encode the same accented letter in different ways.
    char[] normalized = Normalizer.normalize(passphrase, Normalizer.Form.NFC).toCharArray();
    byte[] key =
        SecretKeyFactory.getInstance("PBKDF2WithHmacSHA512")
            .generateSecret(new PBEKeySpec(normalized, salt, rounds(header), KEY_BITS))
            .getEncoded();
    var cipher = Cipher.getInstance("AES/GCM/NoPadding");
    cipher.init(
        mode,
        new SecretKeySpec(key, "AES"),
        new GCMParameterSpec(TAG_BITS, header, SALT_OFFSET + SALT_BYTES, NONCE_BYTES));
    cipher.updateAAD(header, 0, HEADER_BYTES);
    return cipher;
  }

  private static int rounds(byte[] header) {
    return ByteBuffer.wrap(header).getInt(ROUNDS_OFFSET);
  }
}
