package dev.muster.state.ledger;

import dev.muster.store.v1.Batch;
import dev.muster.store.v1.BatchOutcome;
import java.util.concurrent.CompletableFuture;

/** Sends batches to the ledger's leader, in this process or in another. */
public interface LedgerWriter {
  /** The largest batch. Ratis allocates a log buffer of this size. */
  int MAX_BATCH_BYTES = 16 << 20;

  /** Makes one attempt, without blocking. After a failure the batch may or may not be applied. */
  CompletableFuture<BatchOutcome> send(Batch batch);
}
