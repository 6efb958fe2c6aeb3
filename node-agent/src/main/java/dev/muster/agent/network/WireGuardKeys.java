package dev.muster.agent.network;

import com.google.protobuf.ByteString;
import dev.muster.trust.KeyFolder;
import dev.muster.trust.Sha256Digests;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.time.Instant;
import java.util.Base64;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A node's private WireGuard keys, which wg makes and which never leave the node's key folder. A
 * key that is old, or from before the node's present authority, gets a successor. It is dropped
 * when the leader tells all nodes to use that one. Blocks.
 */
final class WireGuardKeys {
  private static final Logger LOG = LoggerFactory.getLogger(WireGuardKeys.class);
  private static final Duration LIFETIME = Duration.ofDays(30);
  // The key, and the fingerprint of its authority. Unlike a time, that needs no two clocks to
  // agree.
  private static final Pattern FILE = Pattern.compile("([A-Za-z0-9+/]{43}=\n)(.*)\n");

  /** Not a record, whose text would show the private key. */
  static final class Key {
    final String privateKey;
    final ByteString publicKey;
    private final String authority;

    private Key(String privateKey, String authority) throws IOException {
      this.privateKey = privateKey;
      this.authority = authority;
      String derived = NetworkToolRunner.pipe(privateKey, "wg pubkey").strip();
      publicKey = ByteString.copyFrom(Base64.getDecoder().decode(derived));
    }
  }

  private final KeyFolder folder;
  private final Path currentFile;
  private final Path nextFile;
  private @Nullable Key current;
  private @Nullable Key next;
  private boolean failing;

  WireGuardKeys(KeyFolder folder) {
    this.folder = folder;
    currentFile = folder.path().resolve("wireguard.key");
    nextFile = folder.path().resolve("wireguard.next.key");
  }

  /**
   * Makes or drops keys as needed, and gives the one to use. Throws only if there is none: a
   * renewal can wait, as for a full disk, but the device's other changes cannot.
   *
   * @param assigned the public key that the peers are told to expect
   */
  Key reconcile(ByteString assigned, Instant now) throws IOException {
    Key held = current == null ? readOrCreate(currentFile) : current;
    current = held;
    try {
      renew(held, assigned, now);
      failing = false;
    } catch (IOException e) {
      if (!failing) LOG.warn("Cannot renew this node's WireGuard key: {}", e.toString());
      failing = true;
    }
    return next != null && next.publicKey.equals(assigned) ? next : current;
  }

  private void renew(Key held, ByteString assigned, Instant now) throws IOException {
    if (!Files.exists(currentFile)) {
      current = readOrCreate(currentFile);
      return;
    }
    if (next == null ? Files.exists(nextFile) || isDue(held, now) : !Files.exists(nextFile))
      next = readOrCreate(nextFile);
    if (next != null && next.publicKey.equals(assigned)) {
      Files.move(nextFile, currentFile, StandardCopyOption.ATOMIC_MOVE);
      current = next;
      next = null;
    }
  }

  private boolean isDue(Key key, Instant now) throws IOException {
    return Files.getLastModifiedTime(currentFile).toInstant().plus(LIFETIME).isBefore(now)
        || !key.authority.equals(authority());
  }

  private String authority() throws IOException {
    return Sha256Digests.hexFingerprint(folder.read("node").authority());
  }

  /** The public key in use, and its successor if there is one. */
  List<ByteString> publicKeys() {
    return Stream.concat(Stream.ofNullable(current), Stream.ofNullable(next))
        .map(key -> key.publicKey)
        .toList();
  }

  private Key readOrCreate(Path file) throws IOException {
    Matcher saved = FILE.matcher(Files.exists(file) ? folder.readKeyFile(file) : "");
    // A damaged key is of no use to anyone, so it is replaced.
    if (saved.matches()) return new Key(saved.group(1), saved.group(2));
    var made = new Key(NetworkToolRunner.run("wg genkey"), authority());
    folder.writeKeyFile(file, made.privateKey + made.authority + "\n");
    return made;
  }
}
