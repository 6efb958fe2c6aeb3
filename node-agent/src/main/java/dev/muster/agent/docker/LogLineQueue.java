package dev.muster.agent.docker;

import dev.muster.api.v1.LogLine;
import dev.muster.rules.ProtoTimes;
import io.vertx.core.Context;
import io.vertx.core.Future;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Passes lines from a reader thread to a sink on the event loop. Lines that are read while the sink
 * is busy form the next batch, and a full batch blocks the reader.
 */
final class LogLineQueue {
  private static final int BATCH_BYTES = 32 << 10;

  private final Context context;
  private final Function<List<LogLine>, Future<Void>> sink;
  private List<LogLine> batch = new ArrayList<>();
  private int bytes;
  private boolean sending;
  private @Nullable Throwable failure;

  LogLineQueue(Context context, Function<List<LogLine>, Future<Void>> sink) {
    this.context = context;
    this.sink = sink;
  }

  /** Passes on the reader's lines that are later than this time, even if the stream then breaks. */
  void addAll(LogLineReader lines, Instant after)
      throws IOException, InterruptedException, ExecutionException {
    try {
      for (Optional<LogLine> line = lines.next(); line.isPresent(); line = lines.next()) {
        if (ProtoTimes.instant(line.get().getTime()).isAfter(after)) add(line.get());
      }
    } catch (IOException broken) {
      flush();
      throw broken;
    }
    flush();
  }

  synchronized void add(LogLine line) throws InterruptedException, ExecutionException {
    while (bytes >= BATCH_BYTES && failure == null) wait();
    if (failure != null) throw new ExecutionException(failure);
    batch.add(line);
    bytes += line.getSerializedSize();
    if (sending) return;
    sending = true;
    context.runOnContext(turn -> send());
  }

  /** Waits until the sink has had every line, or has failed. */
  synchronized void flush() throws InterruptedException {
    while (sending && failure == null) wait();
  }

  private void send() {
    List<LogLine> lines = take();
    if (lines.isEmpty()) return;
    sink.apply(lines).onSuccess(sent -> context.runOnContext(turn -> send())).onFailure(this::fail);
  }

  private synchronized List<LogLine> take() {
    List<LogLine> lines = batch;
    batch = new ArrayList<>();
    bytes = 0;
    sending = !lines.isEmpty();
    notifyAll();
    return lines;
  }

  private synchronized void fail(Throwable cause) {
    failure = cause;
    notifyAll();
  }
}
