package dev.muster.trust;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.ByteString;
import dev.muster.rules.DurableFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.PrivateKey;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.Optional;

/**
 * A folder of certificates and private keys in PEM: ca.pem with the trusted authorities, and
 * NAME.pem and NAME.key for each credential.
 *
 * <p>In a locked folder every private key is encrypted under an {@link UnlockKey}. The folder
 * remembers where that key lies, so readers and writers need not be told.
 *
 * @param givenKey the unlock key, if it may no longer lie where the folder remembers it
 */
public record KeyFolder(Path path, Optional<UnlockKey> givenKey) {
  private static final String LOCK_FILE = "locked";
  private static final String LOCKED_LABEL = "MUSTER LOCKED KEY";

  private record Lock(String keyId, Path keyFile) {}

  public KeyFolder(Path path) {
    this(path, Optional.empty());
  }

  public TlsCredentials read(String name) throws IOException {
    Path certificateFile = path.resolve(name + ".pem");
    Path keyFile = path.resolve(name + ".key");
    List<X509Certificate> trusted = readTrusted();
    while (true) {
      String certificate = Files.readString(certificateFile, ISO_8859_1);
      String key = readKeyFile(keyFile);
      Optional<String> staged = readStaged(name);
      // Another process has replaced the pair between these reads.
      if (!certificate.equals(Files.readString(certificateFile, ISO_8859_1))) continue;
      return TlsCredentials.of(
          trusted,
          certificates(certificateFile, staged.orElse(certificate)).get(0),
          privateKey(keyFile, staged.orElse(key)));
    }
  }

  /** The certificate alone, which needs no unlock key. */
  public X509Certificate readCertificate(String name) throws IOException {
    Path file = path.resolve(name + ".pem");
    return certificates(file, Files.readString(file, ISO_8859_1)).get(0);
  }

  public List<X509Certificate> readTrusted() throws IOException {
    Path file = path.resolve("ca.pem");
    return certificates(file, Files.readString(file, ISO_8859_1));
  }

  /**
   * Writes NAME.pem and NAME.key. A pair that replaces another is first staged in one file, so that
   * neither a crash nor a reader finds a key beside another key's certificate.
   */
  public void write(String name, TlsCredentials credentials) throws IOException {
    String key = Pem.text(credentials.key());
    String certificate = Pem.text(credentials.certificate());
    Path keyFile = path.resolve(name + ".key");
    if (Files.exists(keyFile)) writeKeyFile(stagingFile(name), key + certificate);
    writeKeyFile(keyFile, key);
    DurableFiles.write(path.resolve(name + ".pem"), certificate.getBytes(ISO_8859_1));
    if (Files.deleteIfExists(stagingFile(name))) DurableFiles.sync(path);
  }

  public void writeTrusted(List<X509Certificate> authorities) throws IOException {
    DurableFiles.write(path.resolve("ca.pem"), Pem.text(authorities).getBytes(ISO_8859_1));
  }

  public void delete(String name) throws IOException {
    Files.deleteIfExists(stagingFile(name));
    Files.deleteIfExists(path.resolve(name + ".key"));
    Files.deleteIfExists(path.resolve(name + ".pem"));
  }

  /** The PEM text of a file with private keys, decrypted if it is locked. */
  public String readKeyFile(Path file) throws IOException {
    String text = Files.readString(file, ISO_8859_1);
    if (!text.contains(LOCKED_LABEL)) return text;
    UnlockKey key =
        unlockKey()
            .orElseThrow(
                () -> new IOException(file + " is locked, but " + lockFile() + " is missing"));
    try {
      var sealed = ByteString.copyFrom(Pem.blocks(LOCKED_LABEL, text).get(0));
      return key.cipher().open(LOCKED_LABEL, sealed).toString(ISO_8859_1);
    } catch (GeneralSecurityException e) {
      throw new IOException(file + " is damaged", e);
    }
  }

  public void writeKeyFile(Path file, String text) throws IOException {
    String stored =
        unlockKey()
            .map(key -> key.cipher().seal(LOCKED_LABEL, ByteString.copyFrom(text, ISO_8859_1)))
            .map(bytes -> Pem.text(LOCKED_LABEL, bytes.toByteArray()))
            .orElse(text);
    DurableFiles.write(file, stored.getBytes(ISO_8859_1));
  }

  public boolean isLocked() {
    return Files.exists(lockFile());
  }

  /** The key that the folder is locked with. Empty if it is not locked. */
  public Optional<UnlockKey> unlockKey() throws IOException {
    Optional<Lock> lock = readLock();
    if (lock.isEmpty()) return Optional.empty();
    UnlockKey key = givenKey.isPresent() ? givenKey.get() : UnlockKey.read(lock.get().keyFile());
    requireFit(key);
    return Optional.of(key);
  }

  /** Throws if the folder is locked with another key. */
  public void requireFit(UnlockKey key) throws IOException {
    if (readLock().filter(lock -> !lock.keyId().equals(key.id())).isPresent())
      throw new UnlockKey.UnusableException(
          key.file() + " is not the unlock key that " + path + " is locked with");
  }

  /** Locks the keys that are written from now on, and remembers where the unlock key lies. */
  public void lockWith(UnlockKey key) throws IOException {
    requireFit(key);
    if (!readLock().equals(Optional.of(new Lock(key.id(), key.file()))))
      DurableFiles.write(lockFile(), (key.id() + "\n" + key.file() + "\n").getBytes(UTF_8));
  }

  /** Encrypts the keys that were written before the folder was locked. */
  public void lockExistingKeys() throws IOException {
    for (Path file : keyFiles()) {
      String text = Files.readString(file, ISO_8859_1);
      if (!text.contains(LOCKED_LABEL)) writeKeyFile(file, text);
    }
  }

  /** Stores every key unencrypted again. It can be repeated after a crash. */
  public void unlock() throws IOException {
    for (Path file : keyFiles()) DurableFiles.write(file, readKeyFile(file).getBytes(ISO_8859_1));
    Files.delete(lockFile());
  }

  private List<Path> keyFiles() throws IOException {
    try (var files = Files.list(path)) {
      return files.filter(file -> file.toString().endsWith(".key")).toList();
    }
  }

  private Optional<Lock> readLock() throws IOException {
    if (!isLocked()) return Optional.empty();
    List<String> lines = Files.readAllLines(lockFile());
    if (lines.size() != 2) throw new IOException(lockFile() + " is damaged");
    return Optional.of(new Lock(lines.get(0), Path.of(lines.get(1))));
  }

  private Optional<String> readStaged(String name) throws IOException {
    try {
      return Optional.of(readKeyFile(stagingFile(name)));
    } catch (NoSuchFileException none) {
      return Optional.empty();
    }
  }

  private Path stagingFile(String name) {
    return path.resolve(name + ".next.key");
  }

  private Path lockFile() {
    return path.resolve(LOCK_FILE);
  }

  private static List<X509Certificate> certificates(Path file, String text) throws IOException {
    try {
      return Pem.certificates(text);
    } catch (GeneralSecurityException e) {
      throw new IOException(file + " is not a certificate: " + e.getMessage(), e);
    }
  }

  private static PrivateKey privateKey(Path file, String text) throws IOException {
    try {
      return Pem.privateKeys(text).get(0);
    } catch (GeneralSecurityException e) {
      throw new IOException(file + " is not a private key", e);
    }
  }
}
