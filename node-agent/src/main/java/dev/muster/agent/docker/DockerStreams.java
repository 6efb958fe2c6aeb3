package dev.muster.agent.docker;

import static java.net.HttpURLConnection.HTTP_CONFLICT;
import static java.net.HttpURLConnection.HTTP_NOT_FOUND;

import com.github.dockerjava.api.exception.DockerException;
import com.github.dockerjava.transport.DockerHttpClient.Response;
import dev.muster.agent.engine.ContainerEngine;
import dev.muster.api.v1.LogLine;
import dev.muster.rules.ProtoTimes;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.json.JsonObject;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * Streams the engine's events and logs. Each method blocks until its stream ends, and calls back on
 * the event loop.
 */
record DockerStreams(Context context, DockerHttpRequests requests, OwnershipLabels labels) {
  // "create" is not needed: the runner inspects after each create, and a poll finds a late one.
  private static final List<String> WATCHED_EVENTS =
      List.of("start", "die", "destroy", "health_status");

  void events(Consumer<String> taskChanged) throws IOException {
    var filters =
        JsonObject.of(
            "type",
            List.of("container"),
            "label",
            List.of(labels.filter()),
            "event",
            WATCHED_EVENTS);
    try (Response response =
        requests.open("/events?filters=" + DockerHttpRequests.escape(filters.encode()))) {
      var lines =
          new BufferedReader(new InputStreamReader(response.getBody(), StandardCharsets.UTF_8));
      for (String line = lines.readLine(); line != null; line = lines.readLine()) {
        JsonObject actor = ContainerInspectParser.objectOrEmpty(new JsonObject(line), "Actor");
        String taskId =
            ContainerInspectParser.objectOrEmpty(actor, "Attributes")
                .getString(OwnershipLabels.TASK, "");
        context.runOnContext(turn -> taskChanged.accept(taskId));
      }
    }
  }

  void logs(
      String containerId,
      ContainerEngine.LogQuery query,
      Function<List<LogLine>, Future<Void>> sink)
      throws IOException, InterruptedException, ExecutionException {
    String path =
        "/containers/%s/logs?stdout=1&stderr=1&timestamps=1&follow=%s&since=%s&tail=%s"
            .formatted(
                containerId,
                query.follow(),
                Math.max(0, query.after().getEpochSecond()),
                query.tail().isPresent() ? query.tail().getAsInt() : "all");
    var queue = new LogLineQueue(context, sink);
    try (Response response = requests.open(path)) {
      var frames = new LogFrameReader(TtyLogAdapter.ensureFramed(response.getBody()));
      for (Optional<LogLine> line = frames.next(); line.isPresent(); line = frames.next()) {
        if (ProtoTimes.instant(line.get().getTime()).isAfter(query.after())) queue.add(line.get());
      }
    } catch (DockerException error) {
      boolean removed =
          error.getHttpStatus() == HTTP_NOT_FOUND || error.getHttpStatus() == HTTP_CONFLICT;
      if (!removed) throw error;
    } catch (IOException broken) {
      queue.flush();
      throw broken;
    }
    queue.flush();
  }
}
