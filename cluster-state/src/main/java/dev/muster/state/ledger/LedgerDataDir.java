package dev.muster.state.ledger;

import static java.util.stream.Collectors.joining;
import static org.apache.ratis.server.storage.RaftStorageDirectory.CURRENT_DIR_NAME;
import static org.apache.ratis.server.storage.RaftStorageDirectory.STATE_MACHINE_DIR_NAME;

import dev.muster.rules.DurableFiles;
import dev.muster.trust.CertificateIdentity;
import java.io.IOException;
import java.io.StringReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Optional;
import java.util.Properties;
import java.util.UUID;
import java.util.stream.Stream;
import org.apache.ratis.proto.RaftProtos.LogEntryProto;
import org.apache.ratis.protocol.RaftGroupId;

/**
 * The folder that holds a ledger member's log and snapshots. A properties file in it names the
 * cluster and the format, so that a wrong folder is rejected before Ratis writes to it.
 *
 * @param member this member's id in the Raft group, which stays when its certificate changes
 * @param initialPeers the group's members at the time when this member joined
 */
record LedgerDataDir(
    Path path,
    String cluster,
    long generation,
    String member,
    Stage stage,
    List<RaftVoter> initialPeers) {
  /** How far the member's initialization has come. */
  enum Stage {
    /** The member is creating a new group. */
    FOUNDING,
    /** The member is waiting for a leader to send it the state. */
    JOINING,
    /** The ledger has held the cluster's record, so from now on an empty ledger means damage. */
    FOUNDED
  }

  /** The format version of log entries and snapshots. */
  static final int FORMAT = 1;

  private static final String METADATA_FILE = "ledger.properties";

  private static final String PEER_KEY_PREFIX = "elder.";

  static LedgerDataDir open(Path path, CertificateIdentity manager) throws IOException {
    Files.createDirectories(path);
    LedgerDataDir folder =
        hasMetadata(path)
            ? read(path)
            : new LedgerDataDir(
                path, manager.cluster(), 1, manager.name(), Stage.FOUNDING, List.of());
    if (!folder.cluster.equals(manager.cluster())) {
      throw new LedgerException(
          "%s holds the ledger of cluster %s, but this manager's certificate is for cluster %s"
              .formatted(path, folder.cluster, manager.cluster()));
    }
    folder.checkGroups();
    // The log holds registry passwords.
    Files.setPosixFilePermissions(path, PosixFilePermissions.fromString("rwx------"));
    return folder;
  }

  static boolean hasMetadata(Path path) {
    return Files.exists(path.resolve(METADATA_FILE));
  }

  static LedgerDataDir read(Path path) throws IOException {
    Path file = path.resolve(METADATA_FILE);
    var label = new Properties();
    label.load(new StringReader(new String(Files.readAllBytes(file), StandardCharsets.UTF_8)));
    String format = label.getProperty("format", "");
    if (!format.matches("\\d{1,9}")) throw damaged(file, "it names no format");
    requireKnownFormat(file, Integer.parseInt(format));
    String cluster = label.getProperty("cluster");
    String member = label.getProperty("member");
    if (cluster == null || member == null) throw damaged(file, "it names no cluster or no member");
    try {
      return new LedgerDataDir(
          path,
          cluster,
          Long.parseLong(label.getProperty("generation", "1")),
          member,
          Stage.valueOf(label.getProperty("stage", Stage.FOUNDED.name())),
          label.stringPropertyNames().stream()
              .filter(key -> key.startsWith(PEER_KEY_PREFIX))
              .map(
                  key ->
                      RaftVoter.at(key.substring(PEER_KEY_PREFIX.length()), label.getProperty(key)))
              .toList());
    } catch (IllegalArgumentException e) {
      throw damaged(file, "its generation, its stage or an address is unreadable");
    }
  }

  boolean isFounded() {
    return stage == Stage.FOUNDED;
  }

  boolean isFounding() {
    return stage == Stage.FOUNDING;
  }

  /** Each generation is a separate Raft group, so a leader from before a restore is ignored. */
  RaftGroupId group() {
    String name = generation == 1 ? cluster : cluster + "/" + generation;
    return RaftGroupId.valueOf(UUID.nameUUIDFromBytes(name.getBytes(StandardCharsets.UTF_8)));
  }

  /** The file that holds a restored ledger's initial state. */
  Path seed() {
    return path.resolve("seed");
  }

  /** A marker file that exists while no log entry follows the snapshot yet. */
  Path snapshotOnlyMarker() {
    return path.resolve("snapshot-only");
  }

  Path log() {
    return groupFolder().resolve(CURRENT_DIR_NAME);
  }

  Path snapshots() {
    return groupFolder().resolve(STATE_MACHINE_DIR_NAME);
  }

  /**
   * Whether this member was the only voter when it last ran. This reads a private file of Ratis's,
   * since the answer is needed to configure Ratis, which tells it only once it is open.
   * RaftLogRecoveryTest pins the file.
   */
  boolean wasSoleVoter() throws IOException {
    Path voters = log().resolve("raft-meta.conf");
    if (!Files.exists(voters)) return isFounding();
    return LogEntryProto.parseFrom(Files.readAllBytes(voters))
            .getConfigurationEntry()
            .getPeersCount()
        == 1;
  }

  LedgerDataDir markFounded() throws IOException {
    var isFounded =
        new LedgerDataDir(path, cluster, generation, member, Stage.FOUNDED, initialPeers);
    isFounded.label();
    Files.deleteIfExists(seed());
    return isFounded;
  }

  void label() throws IOException {
    String label =
        "format=%d\ncluster=%s\ngeneration=%d\nmember=%s\nstage=%s\n"
                .formatted(FORMAT, cluster, generation, member, stage)
            + initialPeers.stream()
                .map(peer -> PEER_KEY_PREFIX + peer.member() + "=" + peer.address() + "\n")
                .collect(joining());
    DurableFiles.write(path.resolve(METADATA_FILE), label.getBytes(StandardCharsets.UTF_8));
  }

  static void requireKnownFormat(Path file, int format) {
    if (format > FORMAT) {
      throw new LedgerException(
          "%s has format %d, and this release of Muster reads up to %d: run a newer release"
              .formatted(file, format, FORMAT));
    }
  }

  static LedgerException damaged(Path location, String reason) {
    return new LedgerException("the ledger is damaged at " + location + ": " + reason);
  }

  private Path groupFolder() {
    return path.resolve(group().getUuid().toString());
  }

  /**
   * Ratis would silently recreate a missing group folder, and would open any other group's folder.
   */
  private void checkGroups() throws IOException {
    Path own = groupFolder();
    if (isFounded() && !Files.isDirectory(own)) throw damaged(own, "the folder is missing");
    try (Stream<Path> children = Files.list(path)) {
      Optional<Path> other =
          children
              .filter(
                  child -> !child.equals(own) && Files.isDirectory(child.resolve(CURRENT_DIR_NAME)))
              .findAny();
      if (other.isPresent())
        throw new LedgerException(other.get() + " holds the ledger of another cluster");
    }
  }
}
