package dev.muster.agent.network;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.toSet;

import com.google.protobuf.ByteString;
import dev.muster.agent.network.plan.WireGuardConfig;
import dev.muster.agent.network.plan.WireGuardConfig.Held;
import dev.muster.agent.network.plan.WireGuardLink;
import dev.muster.rules.DurableFiles;
import dev.muster.trust.KeyFolder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * All that a node keeps on its host for encryption: its keys, its device, and the list of the peers
 * that must never get plain text again. Blocks, and only one thread may use it at a time.
 */
public final class WireGuardHost {
  private static final Logger LOG = LoggerFactory.getLogger(WireGuardHost.class);

  /**
   * What the host should hold.
   *
   * @param device empty if the node needs none
   * @param assignedKey the public key that the peers expect of this node
   * @param encrypted the peers that are encrypted whether or not a handshake has been seen
   * @param off whether encryption is turned off, so that all peers may get plain text again
   */
  record Desired(
      Optional<WireGuardConfig> device,
      ByteString assignedKey,
      Set<String> encrypted,
      boolean off) {}

  /**
   * What the host holds.
   *
   * @param obstacle why it cannot encrypt; empty if it can
   * @param switched the ids of the peers that must never get plain text again
   */
  record State(String obstacle, List<ByteString> publicKeys, Set<String> switched) {}

  private final WireGuardDevice device;
  private final WireGuardKeys keys;
  private final Path switchedFile;
  private final String unsupportedReason;
  private final State initial;
  private Set<String> switched;
  private boolean saved = true;
  private boolean usable;
  private boolean mayHaveDevice = true;

  /**
   * Reads the node's state, and makes its first key. The device stays as it is.
   *
   * @param unsupportedReason why the kernel cannot be programmed; empty if it can
   */
  public WireGuardHost(
      WireGuardLink link, Path folder, KeyFolder keyFolder, String unsupportedReason)
      throws IOException {
    this.unsupportedReason = unsupportedReason;
    device = new WireGuardDevice(link);
    keys = new WireGuardKeys(keyFolder);
    switchedFile = folder.resolve("encrypted-peers");
    switched = Files.exists(switchedFile) ? Set.copyOf(Files.readAllLines(switchedFile)) : Set.of();
    String obstacle = obstacle();
    try {
      if (obstacle.isEmpty()) keys.reconcile(ByteString.EMPTY, Instant.now());
    } catch (IOException e) {
      obstacle = "it cannot keep a key: " + e.getMessage();
    }
    initial = new State(obstacle, keys.publicKeys(), switched);
  }

  State initial() {
    return initial;
  }

  /** Any thread may call this. */
  boolean hasDevice() {
    return device.exists();
  }

  State apply(Desired desired) throws IOException {
    Set<String> next = new HashSet<>(desired.off() ? Set.of() : switched);
    next.addAll(desired.encrypted());
    if (desired.device().isEmpty() && mayHaveDevice && unsupportedReason.isEmpty()) device.remove();
    mayHaveDevice = desired.device().isPresent();
    String obstacle = obstacle();
    // Stays false if a step fails, so that the next pass looks for the reason.
    usable = false;
    if (obstacle.isEmpty()) {
      WireGuardKeys.Key key = keys.reconcile(desired.assignedKey(), Instant.now());
      if (desired.device().isPresent()) {
        WireGuardConfig config = desired.device().get();
        next.addAll(shakenHands(config, device.apply(config, key)));
      }
      usable = true;
    }
    if (!saved || !next.equals(switched)) save(next);
    switched = Set.copyOf(next);
    return new State(obstacle, keys.publicKeys(), switched);
  }

  /** A full disk is no reason to stop encrypting. The next pass tries again. */
  private void save(Set<String> peers) {
    try {
      DurableFiles.write(switchedFile, String.join("\n", peers).getBytes(UTF_8));
      saved = true;
    } catch (IOException e) {
      if (saved) LOG.warn("Cannot save which peers are encrypted: {}", e.toString());
      saved = false;
    }
  }

  private String obstacle() {
    if (!unsupportedReason.isEmpty() || usable) return unsupportedReason;
    return device.obstacle();
  }

  private static Set<String> shakenHands(WireGuardConfig config, Held held) {
    return config.peers().stream()
        .filter(
            peer ->
                Stream.ofNullable(held.peers().get(peer.publicKey()))
                    .anyMatch(WireGuardConfig.HeldPeer::hasHadHandshake))
        .map(WireGuardConfig.Peer::nodeId)
        .collect(toSet());
  }
}
