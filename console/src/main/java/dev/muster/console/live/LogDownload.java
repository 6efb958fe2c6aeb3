package dev.muster.console.live;

import static dev.muster.api.v1.LogSource.LOG_SOURCE_NOTICE;

import dev.muster.api.v1.StreamLogsRequest;
import dev.muster.console.client.ClusterClient;
import dev.muster.rules.ProtoTimes;
import io.vertx.core.http.HttpHeaders;
import io.vertx.core.http.HttpServerResponse;
import io.vertx.ext.web.RoutingContext;

/** Streams all of a target's log as text, at the browser's pace. */
public final class LogDownload {
  private static final int CHUNK_LENGTH = 64 << 10;

  private LogDownload() {}

  public static void serve(ClusterClient client, RoutingContext context) {
    HttpServerResponse response = context.response().setChunked(true);
    response.putHeader(HttpHeaders.CONTENT_TYPE, "text/plain; charset=utf-8");
    var chunk = new StringBuilder();
    LogQuery.of(context)
        .read(
            client,
            StreamLogsRequest.newBuilder(),
            line -> {
              chunk.append(ProtoTimes.instant(line.getTime())).append(' ').append(line.getTask());
              chunk.append(line.getSource() == LOG_SOURCE_NOTICE ? " * " : " | ");
              chunk.append(line.getText()).append('\n');
              if (chunk.length() < CHUNK_LENGTH) return;
              response.write(chunk.toString()).toCompletionStage().toCompletableFuture().join();
              chunk.setLength(0);
            });
    response.end(chunk.toString());
  }
}
