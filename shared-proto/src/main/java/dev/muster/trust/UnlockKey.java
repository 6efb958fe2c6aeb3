package dev.muster.trust;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.HexFormat;

/** The key that encrypts a home's private keys. It lies in a file outside the home. */
public final class UnlockKey {
  // The file is used as a key, with no slow derivation, so it must be too long to guess.
  private static final int MIN_BYTES = 32;
  private static final int MAX_BYTES = 4096;

  private final Path file;
  private final byte[] secret;

  /** The key is missing, unfit or wrong. The message is meant for the operator. */
  public static final class UnusableException extends IOException {
    private static final long serialVersionUID = 1L;

    UnusableException(String message) {
      super(message);
    }
  }

  private UnlockKey(Path file, byte[] secret) {
    this.file = file;
    this.secret = secret;
  }

  /** Line breaks at the end of the file do not count, since tools add and drop them. */
  public static UnlockKey read(Path file) throws UnusableException {
    String failure = "the unlock key " + file;
    byte[] bytes;
    try {
      if (Files.exists(file) && !Files.isRegularFile(file))
        throw new IOException("it is not a regular file");
      try (InputStream in = Files.newInputStream(file)) {
        bytes = in.readNBytes(MAX_BYTES + 1);
      }
    } catch (NoSuchFileException e) {
      throw new UnusableException(failure + " is missing");
    } catch (AccessDeniedException e) {
      throw new UnusableException("this user may not read " + failure);
    } catch (IOException e) {
      throw new UnusableException(failure + " cannot be read: " + e.getMessage());
    }
    byte[] secret =
        new String(bytes, ISO_8859_1).replaceFirst("[\r\n]+\\z", "").getBytes(ISO_8859_1);
    if (secret.length < MIN_BYTES || bytes.length > MAX_BYTES)
      throw new UnusableException(
          "%s must hold %d to %d random bytes, as from `openssl rand -hex 32`"
              .formatted(failure, MIN_BYTES, MAX_BYTES));
    return new UnlockKey(file.toAbsolutePath(), secret);
  }

  public Path file() {
    return file;
  }

  /** Tells this key from any other, and reveals nothing about it. */
  String id() {
    return HexFormat.of().formatHex(derive("muster: name the unlock key"));
  }

  AesGcm cipher() {
    return new AesGcm(derive("muster: lock keys"));
  }

  private byte[] derive(String purpose) {
    return Sha256Digests.hmac(secret, purpose.getBytes(UTF_8));
  }
}
