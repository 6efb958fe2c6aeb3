package dev.muster.agent.tasks;

import dev.muster.protocol.v1.JournalRecord;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Saves the agent's state to the journal. Changes made during a write are batched into the next.
 */
final class JournalWriter {
  private static final Logger LOG = LoggerFactory.getLogger(JournalWriter.class);

  private final Context context;
  private final JournalFile file;
  private final Supplier<JournalRecord> state;
  private final Runnable onSaved;
  private JournalRecord saved;
  private Future<Void> latestWrite = Future.succeededFuture();
  private boolean queued;
  private boolean failing;

  JournalWriter(
      Context context,
      JournalFile file,
      JournalRecord initial,
      Supplier<JournalRecord> state,
      Runnable onSaved) {
    this.context = context;
    this.file = file;
    this.saved = initial;
    this.state = state;
    this.onSaved = onSaved;
  }

  /** The state as of the last write. Only this state may be reported to the gateway. */
  JournalRecord saved() {
    return saved;
  }

  void scheduleWrite() {
    if (queued) return;
    queued = true;
    Promise<Void> written = Promise.promise();
    Future<Void> before = latestWrite;
    latestWrite = written.future();
    before.onComplete(done -> context.runOnContext(turn -> write(written)));
  }

  /**
   * Completes once every change so far is written, or the write has failed. A full disk must not
   * stop the agent from removing containers or from reporting the problem.
   */
  Future<Void> whenWritten() {
    return latestWrite;
  }

  private void write(Promise<Void> written) {
    queued = false;
    JournalRecord record = state.get();
    context
        .executeBlocking(
            () -> {
              file.write(record);
              return record;
            },
            false)
        .onComplete(
            result -> {
              if (result.failed() && !failing)
                LOG.error(
                    "Cannot write the journal, so state is kept in memory: {}",
                    result.cause().toString());
              failing = result.failed();
              saved = record;
              onSaved.run();
              written.complete();
            });
  }
}
