package dev.muster.console.live;

import static java.util.Comparator.comparing;

import com.google.common.base.Ascii;
import dev.muster.api.v1.LogLine;
import dev.muster.api.v1.StreamLogsRequest;
import dev.muster.console.client.CallException;
import dev.muster.console.client.ClusterClient;
import dev.muster.console.view.DisplayText;
import dev.muster.rules.ProtoTimes;
import io.vertx.core.Vertx;
import io.vertx.core.http.ServerWebSocket;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.time.Duration;
import java.time.Instant;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.concurrent.ExecutorService;

/**
 * Follows logs for one page. The page asks for each batch once it has drawn the last, and a paused
 * page does not ask. Meanwhile only the latest lines are kept, so neither side's memory grows.
 */
public final class LogSocket {
  private static final int MAX_LINES = 1_000;
  private static final int MAX_LINE_LENGTH = 4_000;
  private static final int EARLIER_LINES_PER_TASK = 200;
  private static final Duration BATCH_INTERVAL = Duration.ofMillis(150);

  private final ServerWebSocket socket;
  private final LogQuery query;
  // By time, since tasks are read side by side, and one task's old lines may come last.
  private final Queue<Numbered> waiting =
      new PriorityQueue<>(
          comparing((Numbered one) -> ProtoTimes.instant(one.line().getTime()))
              .thenComparingLong(Numbered::number));
  private long received;
  private long skipped;
  private boolean wanted = true;
  private String end = "";
  private boolean isFinal;

  private record Numbered(long number, LogLine line) {}

  public LogSocket(ServerWebSocket socket, LogQuery query) {
    this.socket = socket;
    this.query = query;
  }

  public void start(ClusterClient client, Vertx vertx, ExecutorService threads) {
    var reading = threads.submit(() -> read(client));
    long timer = vertx.setPeriodic(BATCH_INTERVAL.toMillis(), fired -> sendBatch());
    socket.textMessageHandler(more -> want());
    socket.closeHandler(
        closed -> {
          vertx.cancelTimer(timer);
          reading.cancel(true);
        });
  }

  private void read(ClusterClient client) {
    var request = StreamLogsRequest.newBuilder().setFollow(true);
    // A search covers all that the nodes have kept.
    if (query.after() > 0)
      request.setSince(ProtoTimes.timestamp(Instant.ofEpochMilli(query.after() + 1)));
    else if (query.search().isEmpty()) request.setTail(EARLIER_LINES_PER_TASK);
    try {
      query.read(client, request, this::add);
      finish("The log has ended: " + query.target() + " is gone.", /* forGood= */ true);
    } catch (CallException failure) {
      CallException.Kind kind = failure.kind();
      boolean passing =
          kind == CallException.Kind.UNREACHABLE || kind == CallException.Kind.UNKNOWN;
      finish("No longer following: " + failure.getMessage(), !passing);
    }
  }

  private synchronized void add(LogLine line) {
    String shown = Ascii.truncate(line.getText(), MAX_LINE_LENGTH, "… (the download has the rest)");
    waiting.add(new Numbered(received++, line.toBuilder().setText(shown).build()));
    if (waiting.size() <= MAX_LINES) return;
    waiting.remove();
    skipped++;
  }

  private synchronized void want() {
    wanted = true;
  }

  private synchronized void finish(String why, boolean forGood) {
    isFinal = forGood;
    end = why;
  }

  private synchronized void sendBatch() {
    if (!wanted || (waiting.isEmpty() && end.isEmpty())) return;
    var lines = new JsonArray();
    while (!waiting.isEmpty()) {
      LogLine line = waiting.remove().line();
      lines.add(
          JsonObject.of(
              "time", ProtoTimes.instant(line.getTime()).toEpochMilli(),
              "task", line.getTask(),
              "source", DisplayText.of(line.getSource()),
              "text", line.getText()));
    }
    socket.writeTextMessage(
        JsonObject.of("lines", lines, "skipped", skipped, "end", end, "final", isFinal).encode());
    wanted = false;
    skipped = 0;
    if (!end.isEmpty()) socket.close();
  }
}
