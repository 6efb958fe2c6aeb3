package dev.muster.state.ledger;

import static java.util.Comparator.comparing;

import dev.muster.rules.ResourceNames;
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

/** Work on the folder of a ledger that no member has open. */
public final class OfflineLedger {
  private OfflineLedger() {}

  /** Whether the folder has been given a member. */
  public static boolean exists(Path folder) {
    return LedgerDataDir.labelled(folder);
  }

  /** Makes the folder of a member that a leader is to fill. */
  public static void prepareJoin(
      Path folder, CertificateIdentity manager, long generation, List<RaftVoter> elders)
      throws IOException {
    newFolder(folder, manager, generation, LedgerDataDir.Stage.JOINING, elders).label();
  }

  /** Makes the folder of a lone member that begins with this state, changed by the batch. */
  public static void prepareRestore(
      Path folder, CertificateIdentity manager, LedgerSnapshot state, Batch change)
      throws IOException {
    var ledger = new LedgerState();
    ledger.restore(state);
    ledger.apply(state.getIndex() + 1, change);
    LedgerDataDir made =
        newFolder(
            folder,
            manager,
            ledger.cluster().getGeneration(),
            LedgerDataDir.Stage.FOUNDING,
            List.of());
    SnapshotFile.write(made.seed(), ledger.snapshot());
    made.label();
  }

  /**
   * All that the member has stored. That includes changes which it never learnt the fate of, since
   * the leader may have confirmed them.
   *
   * @throws LedgerException if the folder is damaged
   */
  public static LedgerSnapshot read(Path path) throws IOException {
    LedgerDataDir folder = LedgerDataDir.read(path);
    if (!folder.founded()) throw new LedgerException(path + " has never held a whole ledger");
    var ledger = new LedgerState();
    Optional<Path> latest = latestSnapshot(folder);
    long from = latest.map(OfflineLedger::index).orElse(-1L);
    if (latest.isPresent()) ledger.restore(SnapshotFile.read(latest.get()));
    for (LogEntryProto entry : RaftLogRecovery.entries(folder, from)) {
      if (entry.getIndex() > from && entry.hasStateMachineLogEntry())
        ledger.apply(
            entry.getIndex(),
            LedgerStateMachine.parse(entry.getStateMachineLogEntry().getLogData()));
    }
    return ledger.snapshot();
  }

  private static Optional<Path> latestSnapshot(LedgerDataDir folder) throws IOException {
    try (Stream<Path> files = Files.list(folder.snapshots())) {
      return files
          .filter(
              file ->
                  SimpleStateMachineStorage.SNAPSHOT_REGEX
                      .matcher(file.getFileName().toString())
                      .matches())
          .max(comparing(OfflineLedger::index));
    }
  }

  private static long index(Path snapshot) {
    return SimpleStateMachineStorage.getTermIndexFromSnapshotFile(snapshot.toFile()).getIndex();
  }

  /** A member that has forgotten its votes must never come back under its old id. */
  private static LedgerDataDir newFolder(
      Path path,
      CertificateIdentity manager,
      long generation,
      LedgerDataDir.Stage stage,
      List<RaftVoter> elders)
      throws IOException {
    Files.createDirectory(
        path, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
    return new LedgerDataDir(
        path,
        manager.cluster(),
        generation,
        ResourceNames.newId(new SecureRandom()),
        stage,
        elders);
  }
}
