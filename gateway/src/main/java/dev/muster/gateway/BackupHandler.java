package dev.muster.gateway;

import static dev.muster.api.v1.EventKind.EVENT_KIND_NODE;

import com.google.protobuf.ByteString;
import dev.muster.api.v1.BackupChunk;
import dev.muster.api.v1.CreateBackupRequest;
import dev.muster.gateway.api.ResponseStream;
import dev.muster.model.change.EventBuilders;
import dev.muster.model.view.Proposal;
import dev.muster.rules.ProtoTimes;
import dev.muster.state.backup.BackupFile;
import dev.muster.state.commit.CommitQueue;
import dev.muster.state.ledger.LedgerMembership;
import dev.muster.store.v1.Backup;
import dev.muster.store.v1.LedgerSnapshot;
import dev.muster.trust.CertificateIdentity;
import dev.muster.trust.Keyring;
import dev.muster.trust.ManagerKeyStore;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.time.Instant;
import java.util.function.Function;

/**
 * Takes an encrypted backup and streams it to the client. A ledger snapshot is consistent at one
 * index, so writes need not pause.
 */
record BackupHandler(
    Vertx vertx, LedgerMembership membership, CommitQueue commits, ManagerKeyStore keys) {
  private static final int CHUNK_BYTES = 256 << 10;

  Future<Void> stream(
      CertificateIdentity caller,
      CreateBackupRequest request,
      ResponseStream<BackupChunk> response) {
    String passphrase = request.getPassphrase();
    return take(passphrase)
        .compose(file -> send(ByteString.copyFrom(file), response))
        .compose(sent -> recordEvent(caller.name()));
  }

  /** The bytes of a backup file. */
  Future<byte[]> take(String passphrase) {
    BackupFile.requireUsable(passphrase);
    return vertx.executeBlocking(() -> BackupFile.encrypt(takeSnapshot(), passphrase), false);
  }

  /** The backup succeeds even if its event cannot be committed, as on a full disk. */
  private Future<Void> recordEvent(String actor) {
    Function<Proposal, Boolean> event =
        proposal -> {
          proposal.record(EventBuilders.of(EVENT_KIND_NODE, "backed-up", "a backup was taken"));
          return true;
        };
    return commits.submit(actor, event).transform(recorded -> Future.succeededFuture());
  }

  private Backup takeSnapshot() {
    Keyring keyring;
    LedgerSnapshot ledger;
    // If a rotation changes the keys meanwhile, they may not open what the snapshot holds.
    do {
      keyring = keys.keyring();
      ledger = membership.snapshot();
    } while (!keyring.equals(keys.keyring()));
    return keyring
        .toBackup()
        .setLedger(ledger.toBuilder().clearOutcomes())
        .setTime(ProtoTimes.timestamp(Instant.now()))
        .build();
  }

  private static Future<Void> send(ByteString rest, ResponseStream<BackupChunk> response) {
    ByteString left = rest;
    while (!left.isEmpty()) {
      int size = Math.min(left.size(), CHUNK_BYTES);
      response.send(
          BackupChunk.newBuilder()
              .setData(left.substring(0, size))
              .setLast(size == left.size())
              .build());
      ByteString next = left.substring(size);
      if (!response.drained().isComplete())
        return response.drained().compose(drained -> send(next, response));
      left = next;
    }
    return Future.succeededFuture();
  }
}
