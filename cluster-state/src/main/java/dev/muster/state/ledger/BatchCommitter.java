package dev.muster.state.ledger;

import dev.muster.store.v1.Batch;
import dev.muster.store.v1.BatchOutcome;
import java.util.concurrent.CompletableFuture;

/** A way to the ledger's leader. */
public interface BatchCommitter {
  /** Ratis keeps a buffer of this size for its log. */
  int MAX_BATCH_BYTES = 16 << 20;

  /** Makes one attempt, without blocking. After a failure the batch may or may not be applied. */
  CompletableFuture<BatchOutcome> send(Batch batch);
}
