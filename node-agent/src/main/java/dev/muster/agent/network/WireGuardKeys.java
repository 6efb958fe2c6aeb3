package dev.muster.agent.network;

import static java.nio.charset.StandardCharsets.US_ASCII;

import com.google.protobuf.ByteString;
import dev.muster.rules.DurableFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.time.Instant;
import java.util.Base64;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A node's private WireGuard keys, which wg makes and which never leave the agent's folder. An old
 * key gets a successor, and is dropped when the leader tells all nodes to use that one. Blocks.
 */
final class WireGuardKeys {
  private static final Duration LIFETIME = Duration.ofDays(30);

  /** Not a record, whose text would show the private key. */
  static final class Key {
    final String privateKey;
    final ByteString publicKey;

    private Key(String privateKey) throws IOException {
      this.privateKey = privateKey;
      String derived = NetworkToolRunner.pipe(privateKey, "wg pubkey").strip();
      publicKey = ByteString.copyFrom(Base64.getDecoder().decode(derived));
    }
  }

  private final Path currentFile;
  private final Path nextFile;
  private @Nullable Key current;
  private @Nullable Key next;

  WireGuardKeys(Path folder) {
    currentFile = folder.resolve("wireguard.key");
    nextFile = folder.resolve("wireguard.next.key");
  }

  /**
   * Makes or drops keys as needed, and gives the one to use.
   *
   * @param assigned the public key that the peers are told to expect
   */
  Key reconcile(ByteString assigned, Instant now) throws IOException {
    if (current == null || !Files.exists(currentFile)) current = readOrCreate(currentFile);
    boolean due = Files.getLastModifiedTime(currentFile).toInstant().plus(LIFETIME).isBefore(now);
    if (next == null ? due || Files.exists(nextFile) : !Files.exists(nextFile))
      next = readOrCreate(nextFile);
    if (next != null && next.publicKey.equals(assigned)) {
      Files.move(nextFile, currentFile, StandardCopyOption.ATOMIC_MOVE);
      current = next;
      next = null;
    }
    return current;
  }

  /** The public key in use, and its successor if there is one. */
  List<ByteString> publicKeys() {
    return Stream.concat(Stream.ofNullable(current), Stream.ofNullable(next))
        .map(key -> key.publicKey)
        .toList();
  }

  private static Key readOrCreate(Path file) throws IOException {
    String saved = Files.exists(file) ? new String(Files.readAllBytes(file), US_ASCII) : "";
    // A damaged key is of no use to anyone, so it is replaced.
    if (saved.matches("[A-Za-z0-9+/]{43}=\n")) return new Key(saved);
    String made = NetworkToolRunner.run("wg genkey");
    DurableFiles.write(file, made.getBytes(US_ASCII));
    return new Key(made);
  }
}
