package dev.muster.state.ledger;

import static java.util.Comparator.comparing;
import static org.apache.ratis.statemachine.impl.SimpleStateMachineStorage.SNAPSHOT_REGEX;

import dev.muster.rules.ObjectNames;
import dev.muster.state.ledger.LedgerDataDir.Stage;
import dev.muster.store.v1.Batch;
import dev.muster.store.v1.LedgerSnapshot;
import dev.muster.trust.CertificateIdentity;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.security.SecureRandom;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.ratis.proto.RaftProtos.LogEntryProto;
import org.apache.ratis.statemachine.impl.SimpleStateMachineStorage;

/** Prepares and reads a ledger's folder while no member has it open, for joins and restores. */
public final class OfflineLedgerEditor {
  private OfflineLedgerEditor() {}

  /** Whether the folder has been set up for a ledger member. */
  public static boolean exists(Path folder) {
    return LedgerDataDir.hasMetadata(folder);
  }

  /** Creates the folder of a joining member, which gets its state from the leader. */
  public static void prepareJoin(
      Path folder, CertificateIdentity manager, long generation, List<RaftVoter> initialPeers)
      throws IOException {
    newFolder(folder, manager, generation, Stage.JOINING, initialPeers).writeMetadata();
  }

  /**
   * Creates the folder of a cluster's only member, which starts from this state with the batch
   * applied.
   */
  public static void prepareRestore(
      Path folder, CertificateIdentity manager, LedgerSnapshot state, Batch change)
      throws IOException {
    var ledger = new LedgerState();
    ledger.restore(state);
    ledger.apply(state.getIndex() + 1, change);
    long generation = ledger.cluster().getGeneration();
    LedgerDataDir dataDir = newFolder(folder, manager, generation, Stage.FOUNDING, List.of());
    SnapshotFile.write(dataDir.seed(), ledger.snapshot());
    dataDir.writeMetadata();
  }

  /**
   * Reads everything that the member has stored. That includes entries that the member did not know
   * to be committed, since the leader may have confirmed them.
   *
   * @throws LedgerOpenException if the folder is damaged
   */
  public static LedgerSnapshot read(Path path) throws IOException {
    LedgerDataDir folder = LedgerDataDir.read(path);
    if (!folder.isFounded()) throw new LedgerOpenException(path + " has never held a whole ledger");
    var ledger = new LedgerState();
    Optional<Path> latest = latestSnapshot(folder);
    long from = latest.map(OfflineLedgerEditor::index).orElse(-1L);
    if (latest.isPresent()) ledger.restore(SnapshotFile.read(latest.get()));
    for (LogEntryProto entry : RaftLogRecovery.entries(folder, from)) {
      if (entry.getIndex() <= from || !entry.hasStateMachineLogEntry()) continue;
      Batch batch = LedgerStateMachine.parse(entry.getStateMachineLogEntry().getLogData());
      ledger.apply(entry.getIndex(), batch);
    }
    return ledger.snapshot();
  }

  private static Optional<Path> latestSnapshot(LedgerDataDir folder) throws IOException {
    try (Stream<Path> files = Files.list(folder.snapshots())) {
      return files
          .filter(file -> SNAPSHOT_REGEX.matcher(file.getFileName().toString()).matches())
          .max(comparing(OfflineLedgerEditor::index));
    }
  }

  private static long index(Path snapshot) {
    return SimpleStateMachineStorage.getTermIndexFromSnapshotFile(snapshot.toFile()).getIndex();
  }

  /** Picks a new member id: in Raft, a member that has lost its votes must not reuse its old id. */
  private static LedgerDataDir newFolder(
      Path path,
      CertificateIdentity manager,
      long generation,
      Stage stage,
      List<RaftVoter> initialPeers)
      throws IOException {
    Files.createDirectory(
        path, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
    String member = ObjectNames.newId(new SecureRandom());
    return new LedgerDataDir(path, manager.cluster(), generation, member, stage, initialPeers);
  }
}
