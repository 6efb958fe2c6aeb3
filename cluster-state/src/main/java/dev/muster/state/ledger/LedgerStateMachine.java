package dev.muster.state.ledger;

import com.google.common.base.Throwables;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.google.protobuf.InvalidProtocolBufferException;
import dev.muster.rules.DurableFiles;
import dev.muster.store.v1.Batch;
import dev.muster.store.v1.BatchOutcome;
import dev.muster.store.v1.LedgerSnapshot;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.apache.ratis.proto.RaftProtos.LogEntryProto;
import org.apache.ratis.protocol.Message;
import org.apache.ratis.protocol.RaftClientRequest;
import org.apache.ratis.protocol.RaftGroupId;
import org.apache.ratis.protocol.RaftGroupMemberId;
import org.apache.ratis.protocol.RaftPeerId;
import org.apache.ratis.server.RaftServer;
import org.apache.ratis.server.protocol.TermIndex;
import org.apache.ratis.server.raftlog.RaftLog;
import org.apache.ratis.server.storage.FileInfo;
import org.apache.ratis.server.storage.RaftStorage;
import org.apache.ratis.statemachine.StateMachineStorage;
import org.apache.ratis.statemachine.TransactionContext;
import org.apache.ratis.statemachine.impl.BaseStateMachine;
import org.apache.ratis.statemachine.impl.SimpleStateMachineStorage;
import org.apache.ratis.statemachine.impl.SingleFileSnapshotInfo;
import org.apache.ratis.thirdparty.com.google.protobuf.ByteString;
import org.apache.ratis.util.LifeCycle;
import org.apache.ratis.util.MD5FileUtil;
import org.jspecify.annotations.Nullable;

/**
 * Adapts the {@link LedgerState} to Ratis: applies log entries to it, and saves and loads
 * snapshots.
 */
final class LedgerStateMachine extends BaseStateMachine {
  private final LedgerState ledger;
  private final LedgerDataDir folder;
  private final CompactionPolicy compaction;
  private final Runnable onStatusChange;
  private final Consumer<Duration> commitTimes;
  private final SimpleStateMachineStorage snapshots = new SimpleStateMachineStorage();
  private final CompletableFuture<Void> ready = new CompletableFuture<>();
  private final CompletableFuture<String> halted = new CompletableFuture<>();
  private final UnsealedLoginTracker unsealedLogins = new UnsealedLoginTracker();
  private volatile Runnable requestSnapshot = () -> {};
  private volatile boolean snapshotOnly;
  private long bytesSinceSnapshot;

  /**
   * Creates the state machine for one run of Ratis.
   *
   * @param ledger may be ahead of the snapshot, from an earlier run on the same folder
   * @param onStatusChange called when the member's status may have changed
   */
  LedgerStateMachine(
      LedgerState ledger,
      LedgerDataDir folder,
      CompactionPolicy compaction,
      Runnable onStatusChange,
      Consumer<Duration> commitTimes) {
    this.ledger = ledger;
    this.folder = folder;
    this.compaction = compaction;
    this.onStatusChange = onStatusChange;
    this.commitTimes = commitTimes;
  }

  /** Completes once this member leads and has applied all of its log. */
  CompletableFuture<Void> ready() {
    return ready;
  }

  /** Completes, with the reason, once Ratis has stopped writing to the log. */
  CompletableFuture<String> halted() {
    return halted;
  }

  void setSnapshotRequester(Runnable snapshotRequest) {
    requestSnapshot = snapshotRequest;
  }

  @Override
  public void initialize(RaftServer server, RaftGroupId group, RaftStorage storage)
      throws IOException {
    super.initialize(server, group, storage);
    snapshots.init(storage);
    if (snapshots.getLatestSnapshot() == null && Files.exists(folder.seed())) {
      LedgerSnapshot seed = SnapshotFile.read(folder.seed());
      markSnapshotOnly();
      store(TermIndex.valueOf(0, seed.getIndex()), seed);
    }
    long snapshotIndex = load(snapshots.getLatestSnapshot());
    RaftLogRecovery.recover(folder, snapshotIndex);
    for (LogEntryProto entry : RaftLogRecovery.entries(folder, snapshotIndex)) {
      // Later entries are about to be applied, and are seen then.
      if (entry.getIndex() <= snapshotIndex && entry.hasStateMachineLogEntry())
        unsealedLogins.onFoundInLog(
            entry.getTerm(), parse(entry.getStateMachineLogEntry().getLogData()));
    }
    deleteTempFiles(folder.snapshots());
    snapshotOnly = Files.exists(folder.snapshotOnlyMarker());
    getLifeCycle().startAndTransition(() -> {});
  }

  /** Ratis calls this just before the leader's snapshot replaces this member's whole log. */
  @Override
  public void pause() {
    try {
      markSnapshotOnly();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    if (getLifeCycle().compareAndTransition(LifeCycle.State.RUNNING, LifeCycle.State.PAUSING))
      getLifeCycle().transition(LifeCycle.State.PAUSED);
  }

  @Override
  public void reinitialize() throws IOException {
    load(snapshots.loadLatestSnapshot());
    getLifeCycle().startAndTransition(() -> {});
  }

  /** A Raft read only proves that the member is current. Callers read the state directly. */
  @Override
  public CompletableFuture<Message> query(Message request) {
    return CompletableFuture.completedFuture(Message.EMPTY);
  }

  /** Rejects a request that is not a batch, since in the log it would make every start fail. */
  @Override
  public TransactionContext startTransaction(RaftClientRequest request) throws IOException {
    TransactionContext transaction =
        super.startTransaction(request).setStateMachineContext(System.nanoTime());
    try {
      Batch unused = parse(request.getMessage().getContent());
    } catch (InvalidProtocolBufferException e) {
      transaction.setException(e);
    }
    String shortage = folder.diskShortage(request.getMessage().size());
    if (!shortage.isEmpty()) transaction.setException(new IOException(shortage));
    return transaction;
  }

  @Override
  public CompletableFuture<Message> applyTransaction(TransactionContext transaction) {
    LogEntryProto entry = transaction.getLogEntry();
    ByteString data = entry.getStateMachineLogEntry().getLogData();
    BatchOutcome outcome;
    try {
      boolean replayed = entry.getIndex() <= ledger.index();
      Batch batch = parse(data);
      outcome =
          replayed ? BatchOutcome.getDefaultInstance() : ledger.apply(entry.getIndex(), batch);
      unsealedLogins.onApplied(entry.getTerm(), batch, outcome);
    } catch (InvalidProtocolBufferException e) {
      // Throwing stops the member. A failed future would only skip the entry.
      throw new LedgerOpenException(
          "entry " + entry.getIndex() + " of the ledger is not a batch", e);
    }
    updateLastAppliedTermIndex(entry.getTerm(), entry.getIndex());
    if (snapshotOnly) snapshotOnly = !folder.snapshotOnlyMarker().toFile().delete();
    if (transaction.getStateMachineContext() instanceof Long arrival) {
      commitTimes.accept(Duration.ofNanos(System.nanoTime() - arrival));
    }
    bytesSinceSnapshot += data.size();
    if (bytesSinceSnapshot >= compaction.bytes() || unsealedLogins.isSnapshotDue(entry.getTerm())) {
      bytesSinceSnapshot = 0;
      requestSnapshot.run();
    }
    return CompletableFuture.completedFuture(RatisConfig.message(outcome));
  }

  @Override
  public long takeSnapshot() throws IOException {
    TermIndex last = getLastAppliedTermIndex();
    // While the log is being replayed, the state is ahead of this position.
    if (last.getIndex() < ledger.index()) return RaftLog.INVALID_LOG_INDEX;
    store(last, ledger.snapshot());
    unsealedLogins.onSnapshotTaken(last.getTerm());
    bytesSinceSnapshot = 0;
    return last.getIndex();
  }

  @Override
  public StateMachineStorage getStateMachineStorage() {
    return snapshots;
  }

  @Override
  public void notifyLeaderReady() {
    ready.complete(null);
    onStatusChange.run();
  }

  @Override
  public void notifyLeaderChanged(RaftGroupMemberId member, RaftPeerId leader) {
    onStatusChange.run();
  }

  @Override
  public void notifyLogFailed(Throwable cause, LogEntryProto entry) {
    halted.complete(Throwables.getRootCause(cause).toString());
  }

  /** Ratis handles some failures by closing the state machine, and only logs their cause. */
  @Override
  public void close() throws IOException {
    halted.complete("Ratis has shut down, and has logged why");
    super.close();
  }

  /** Loads the snapshot, and returns the index of its last entry, or -1 if there is no snapshot. */
  @CanIgnoreReturnValue
  private long load(@Nullable SingleFileSnapshotInfo latest) throws IOException {
    if (latest == null) return -1;
    LedgerSnapshot state = SnapshotFile.read(latest.getFile().getPath());
    unsealedLogins.onSnapshotLoaded(state);
    if (state.getIndex() > ledger.index()) ledger.restore(state);
    setLastAppliedTermIndex(latest.getTermIndex());
    return latest.getIndex();
  }

  private void store(TermIndex last, LedgerSnapshot state) throws IOException {
    File file = snapshots.getSnapshotFile(last.getTerm(), last.getIndex());
    SnapshotFile.write(file.toPath(), state);
    // Ratis deletes older snapshots only once the new snapshot has an MD5 file.
    var info = new FileInfo(file.toPath(), MD5FileUtil.computeAndSaveMd5ForFile(file));
    snapshots.updateLatestSnapshot(new SingleFileSnapshotInfo(info, last));
  }

  private void markSnapshotOnly() throws IOException {
    DurableFiles.write(folder.snapshotOnlyMarker(), new byte[0]);
    snapshotOnly = true;
  }

  static Batch parse(ByteString data) throws InvalidProtocolBufferException {
    return Batch.parseFrom(data.asReadOnlyByteBuffer());
  }

  /** Deletes the temporary files that a crash during a snapshot leaves behind. */
  private static void deleteTempFiles(Path folder) throws IOException {
    try (var tempFiles = Files.newDirectoryStream(folder, "*.tmp")) {
      for (Path tempFile : tempFiles) Files.delete(tempFile);
    }
  }
}
