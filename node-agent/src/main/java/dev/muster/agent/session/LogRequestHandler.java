package dev.muster.agent.session;

import dev.muster.agent.engine.ContainerEngine;
import dev.muster.agent.tasks.LogArchive;
import dev.muster.agent.tasks.TaskLogSource;
import dev.muster.api.v1.LogLine;
import dev.muster.protocol.v1.AgentGatewayGrpcClient;
import dev.muster.protocol.v1.LogChunk;
import dev.muster.protocol.v1.LogsRequest;
import dev.muster.protocol.v1.SendLogsResponse;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import io.vertx.core.streams.WriteStream;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/** Serves the gateway's log requests, each on a separate gRPC call. */
final class LogRequestHandler {
  private final Vertx vertx;
  private final GatewayConnector connector;
  private final ContainerEngine engine;
  private final LogArchive archive;
  private final Function<String, Optional<TaskLogSource>> logSources;
  private final Map<String, Promise<Void>> open = new HashMap<>();

  LogRequestHandler(
      Vertx vertx,
      GatewayConnector connector,
      ContainerEngine engine,
      LogArchive archive,
      Function<String, Optional<TaskLogSource>> logSources) {
    this.vertx = vertx;
    this.connector = connector;
    this.engine = engine;
    this.archive = archive;
    this.logSources = logSources;
  }

  void handle(LogsRequest request) {
    Promise<Void> finished = Promise.promise();
    if (open.putIfAbsent(request.getId(), finished) != null) return;
    Optional<TaskLogSource> source = logSources.apply(request.getTaskId());
    boolean nothingKept =
        source.flatMap(TaskLogSource::startedContainer).isEmpty()
            && archive.entriesOf(request.getTaskId()).isEmpty();
    GatewayConnector.Call<LogChunk, SendLogsResponse> call =
        connector.call(AgentGatewayGrpcClient.SendLogs);
    call.request()
        .compose(
            out -> {
              out.exceptionHandler(finished::tryFail);
              out.write(chunk(request).setNothingKept(nothingKept).build())
                  .compose(begun -> read(source, request, out, finished.future()))
                  .compose(read -> out.end())
                  .onFailure(finished::tryFail);
              return out.response().compose(response -> response.end());
            })
        .onComplete(answered -> finished.tryComplete());
    finished
        .future()
        .onComplete(
            done -> {
              open.remove(request.getId());
              call.hangUp().run();
            });
  }

  void cancel(String requestId) {
    Promise<Void> finished = open.get(requestId);
    if (finished != null) finished.tryComplete();
  }

  void cancelAll() {
    List.copyOf(open.keySet()).forEach(this::cancel);
  }

  private Future<Void> read(
      Optional<TaskLogSource> source,
      LogsRequest request,
      WriteStream<LogChunk> out,
      Future<Void> finished) {
    var reader =
        new TaskLogReader(
            vertx, engine, archive, source, request, lines -> send(out, request, lines));
    finished.onComplete(done -> reader.cancel());
    return reader.read();
  }

  /** A write completes only when flow control lets it through, which provides back-pressure. */
  private static Future<Void> send(
      WriteStream<LogChunk> out, LogsRequest request, List<LogLine> lines) {
    return out.write(chunk(request).addAllLines(lines).build());
  }

  private static LogChunk.Builder chunk(LogsRequest request) {
    return LogChunk.newBuilder().setRequestId(request.getId());
  }
}
