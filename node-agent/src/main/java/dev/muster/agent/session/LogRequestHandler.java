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

/**
 * Serves the gateway's log requests, each on a separate gRPC call.
 */
final class LogRequestHandler {
  private final Vertx vertx;
  private final GatewayConnector link;
  private final ContainerEngine engine;
  private final LogArchive archive;
  private final Function<String, Optional<TaskLogSource>> outputs;
  private final Map<String, Promise<Void>> open = new HashMap<>();

  LogRequestHandler(
      Vertx vertx,
      GatewayConnector link,
      ContainerEngine engine,
      LogArchive archive,
      Function<String, Optional<TaskLogSource>> outputs) {
    this.vertx = vertx;
    this.link = link;
    this.engine = engine;
    this.archive = archive;
    this.outputs = outputs;
  }

  void answer(LogsRequest request) {
    Promise<Void> over = Promise.promise();
    if (open.putIfAbsent(request.getId(), over) != null) return;
    Optional<TaskLogSource> output = outputs.apply(request.getTaskId());
    boolean nothingKept =
        output.flatMap(TaskLogSource::startedContainer).isEmpty()
            && archive.of(request.getTaskId()).isEmpty();
    GatewayConnector.Call<LogChunk, SendLogsResponse> call =
        link.call(AgentGatewayGrpcClient.SendLogs);
    call.request()
        .compose(
            out -> {
              out.exceptionHandler(over::tryFail);
              out.write(chunk(request).setNothingKept(nothingKept).build())
                  .compose(begun -> read(output, request, out, over.future()))
                  .compose(read -> out.end())
                  .onFailure(over::tryFail);
              return out.response().compose(response -> response.end());
            })
        .onComplete(answered -> over.tryComplete());
    over.future()
        .onComplete(
            done -> {
              open.remove(request.getId());
              call.hangUp().run();
            });
  }

  void cancel(String requestId) {
    Promise<Void> over = open.get(requestId);
    if (over != null) over.tryComplete();
  }

  void cancelAll() {
    List.copyOf(open.keySet()).forEach(this::cancel);
  }

  private Future<Void> read(
      Optional<TaskLogSource> output,
      LogsRequest request,
      WriteStream<LogChunk> out,
      Future<Void> over) {
    var reader =
        new TaskLogReader(
            vertx, engine, archive, output, request, lines -> send(out, request, lines));
    over.onComplete(done -> reader.cancel());
    return reader.read();
  }

  /**
   * A write completes only when flow control lets it through, which provides back-pressure.
   */
  private static Future<Void> send(
      WriteStream<LogChunk> out, LogsRequest request, List<LogLine> lines) {
    return out.write(chunk(request).addAllLines(lines).build());
  }

  private static LogChunk.Builder chunk(LogsRequest request) {
    return LogChunk.newBuilder().setRequestId(request.getId());
  }
}
