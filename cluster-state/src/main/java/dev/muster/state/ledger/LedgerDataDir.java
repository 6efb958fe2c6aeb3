package dev.muster.state.ledger;

import static java.util.stream.Collectors.joining;
import static org.apache.ratis.server.storage.RaftStorageDirectory.CURRENT_DIR_NAME;
import static org.apache.ratis.server.storage.RaftStorageDirectory.STATE_MACHINE_DIR_NAME;

import dev.muster.rules.DurableFiles;
import dev.muster.trust.CertificateIdentity;
import java.io.File;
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
  // Ratis preallocates its log, and other programs use the disk too.
  private static final long RESERVE_BYTES = 8 << 20;

  static LedgerDataDir open(Path path, CertificateIdentity manager) throws IOException {
    Files.createDirectories(path);
    LedgerDataDir folder =
        hasMetadata(path)
            ? read(path)
            : new LedgerDataDir(
                path, manager.cluster(), 1, manager.name(), Stage.FOUNDING, List.of());
    if (!folder.cluster.equals(manager.cluster())) {
      throw new LedgerOpenException(
          "%s holds the ledger of cluster %s, but this manager's certificate is for cluster %s"
              .formatted(path, folder.cluster, manager.cluster()));
    }
    folder.checkGroups();
    // The log holds the services' environment values.
    Files.setPosixFilePermissions(path, PosixFilePermissions.fromString("rwx------"));
    return folder;
  }

  static boolean hasMetadata(Path path) {
    return Files.exists(path.resolve(METADATA_FILE));
  }

  static LedgerDataDir read(Path path) throws IOException {
    Path file = path.resolve(METADATA_FILE);
    var metadata = new Properties();
    metadata.load(new StringReader(new String(Files.readAllBytes(file), StandardCharsets.UTF_8)));
    String format = metadata.getProperty("format", "");
    if (!format.matches("\\d{1,9}")) throw damaged(file, "it names no format");
    requireKnownFormat(file, Integer.parseInt(format));
    String cluster = metadata.getProperty("cluster");
    String member = metadata.getProperty("member");
    if (cluster == null || member == null) throw damaged(file, "it names no cluster or no member");
    try {
      return new LedgerDataDir(
          path,
          cluster,
          Long.parseLong(metadata.getProperty("generation", "1")),
          member,
          Stage.valueOf(metadata.getProperty("stage", Stage.FOUNDED.name())),
          peers(metadata));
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
    LogEntryProto entry = LogEntryProto.parseFrom(Files.readAllBytes(voters));
    return entry.getConfigurationEntry().getPeersCount() == 1;
  }

  LedgerDataDir markFounded() throws IOException {
    var founded = new LedgerDataDir(path, cluster, generation, member, Stage.FOUNDED, initialPeers);
    founded.writeMetadata();
    Files.deleteIfExists(seed());
    return founded;
  }

  void writeMetadata() throws IOException {
    String metadata =
        "format=%d\ncluster=%s\ngeneration=%d\nmember=%s\nstage=%s\n"
                .formatted(FORMAT, cluster, generation, member, stage)
            + initialPeers.stream()
                .map(peer -> PEER_KEY_PREFIX + peer.member() + "=" + peer.address() + "\n")
                .collect(joining());
    DurableFiles.write(path.resolve(METADATA_FILE), metadata.getBytes(StandardCharsets.UTF_8));
  }

  static void requireKnownFormat(Path file, int format) {
    if (format > FORMAT) {
      throw new LedgerOpenException(
          "%s has format %d, and this release of Muster reads up to %d: run a newer release"
              .formatted(file, format, FORMAT));
    }
  }

  static LedgerOpenException damaged(Path location, String reason) {
    return new LedgerOpenException("the ledger is damaged at " + location + ": " + reason);
  }

  private static List<RaftVoter> peers(Properties metadata) {
    return metadata.stringPropertyNames().stream()
        .filter(key -> key.startsWith(PEER_KEY_PREFIX))
        .map(
            key -> RaftVoter.at(key.substring(PEER_KEY_PREFIX.length()), metadata.getProperty(key)))
        .toList();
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
        throw new LedgerOpenException(other.get() + " holds the ledger of another cluster");
    }
  }

  /**
   * Why this many more bytes may not be written, or the empty string if they may. Writes stop
   * before the disk is full, when one could fail half-way.
   */
  String diskShortage(long bytes) {
    File directory = path.toFile();
    long free = directory.getUsableSpace();
    if (free >= RESERVE_BYTES + bytes || !directory.exists()) return "";
    return "the disk of %s is full: %d KiB are free, and the ledger needs %d. It carries on by itself once there is room"
        .formatted(path, free >> 10, (RESERVE_BYTES + bytes) >> 10);
  }
}
