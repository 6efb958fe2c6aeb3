package dev.muster.agent.images;

import com.github.dockerjava.transport.DockerHttpClient.Request;
import com.github.dockerjava.transport.DockerHttpClient.Response;
import dev.muster.agent.images.ImageApiClient.Answer;
import dev.muster.api.v1.Cause;
import dev.muster.api.v1.PullProgress;
import dev.muster.api.v1.RegistryCredential;
import dev.muster.rules.ImageName;
import dev.muster.rules.ProtoTimes;
import dev.muster.rules.TaskStates;
import io.micrometer.core.instrument.MeterRegistry;
import io.vertx.core.AsyncResult;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.json.JsonObject;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;

/**
 * Runs single attempts to pull an image: follows the engine's progress, aborts a stalled attempt and records metrics. Also holds each registry's {@link RegistryLimiter}.
 */
final class PullAttemptRunner {
  private final Vertx vertx;
  private final ImageApiClient calls;
  private final PullTimeouts times;
  private final PullMetrics meters;
  private final Map<String, RegistryLimiter> gates = new HashMap<>();

  /**
   * When any download last advanced or was active. A queued download stalls from this time.
   */
  private long engineBusy = System.nanoTime();

  PullAttemptRunner(Vertx vertx, ImageApiClient calls, PullTimeouts times, MeterRegistry metrics) {
    this.vertx = vertx;
    this.calls = calls;
    this.times = times;
    meters = new PullMetrics(metrics);
  }

  RegistryLimiter gate(String registry) {
    return gates.computeIfAbsent(
        registry,
        host -> {
          var gate = new RegistryLimiter(host, times.pause());
          meters.watch(host, gate.breaker());
          return gate;
        });
  }

  void retried() {
    meters.retried();
  }

  Download start(
      ImageName name,
      RegistryCredential credential,
      RegistryLimiter.Pass pass,
      Runnable onProgress) {
    String version = name.digest().isEmpty() ? name.tag() : name.digest();
    String path =
        "/images/create?fromImage="
            + ImageApiClient.escape(name.path())
            + "&tag="
            + ImageApiClient.escape(version);
    return new Download(
        ImageApiClient.request(Request.Method.POST, path, credential), pass, onProgress);
  }

  private static LayerProgress follow(Response response, LayerProgress layers)
      throws IOException, PullException {
    if (response.getStatusCode() != ImageApiClient.OK) {
      Answer refusal = Answer.read(response);
      throw PullErrorClassifier.failure(refusal.status(), refusal.message());
    }
    var lines =
        new BufferedReader(new InputStreamReader(response.getBody(), StandardCharsets.UTF_8));
    for (String text = lines.readLine(); text != null; text = lines.readLine()) {
      if (text.isBlank()) continue;
      var line = new JsonObject(text);
      String error =
          line.getJsonObject("errorDetail", JsonObject.of())
              .getString("message", line.getString("error"));
      if (error != null) throw PullErrorClassifier.failure(ImageApiClient.OK, error);
      JsonObject detail =
          Objects.requireNonNullElseGet(line.getJsonObject("progressDetail"), JsonObject::new);
      layers.note(
          line.getString("id", ""),
          line.getString("status", ""),
          detail.getLong("current", 0L),
          detail.getLong("total", 0L));
    }
    return layers;
  }

  /** One attempt. */
  final class Download {
    private final LayerProgress layers = new LayerProgress();
    private final RegistryLimiter.Pass pass;
    private final Runnable onProgress;
    private final ImageApiClient.Call<LayerProgress> call;
    private final Future<?> result;
    private final long watch;
    private final long began = System.nanoTime();
    private long advances;
    private long advanced = System.nanoTime();
    private boolean cancelled;

    private Download(Request request, RegistryLimiter.Pass pass, Runnable onProgress) {
      this.pass = pass;
      this.onProgress = onProgress;
      call = calls.start(request, response -> follow(response, layers));
      watch = vertx.setPeriodic(times.progress().toMillis(), id -> check());
      result = call.result().andThen(this::ended);
    }

    /** Fails with a {@link PullException}. */
    Future<?> result() {
      return result;
    }

    PullProgress progress() {
      return layers.progress();
    }

    void cancel() {
      cancelled = true;
      call.abort(new PullException(Cause.CAUSE_PULL_FAILED, "the pull was cancelled"));
    }

    private void check() {
      long now = System.nanoTime();
      long seen = layers.advances();
      if (seen != advances || layers.active()) engineBusy = now;
      if (seen != advances) {
        advances = seen;
        advanced = now;
        pass.answered();
        onProgress.run();
      } else if (now - (layers.queued() ? engineBusy : advanced) >= times.stall().toNanos()) {
        PullProgress reached = progress();
        String at =
            reached.getTotalBytes() == 0
                ? ""
                : ", at " + reached.getDoneBytes() + " of " + reached.getTotalBytes() + " bytes";
        call.abort(
            new PullException(
                Cause.CAUSE_PULL_STALLED,
                "no progress for " + ProtoTimes.describe(times.stall()) + at));
      }
    }

    private void ended(AsyncResult<LayerProgress> end) {
      vertx.cancelTimer(watch);
      String outcome = PullMetrics.PULLED;
      if (end.succeeded()) {
        pass.answered();
      } else {
        PullException failure = PullException.of(end.cause());
        pass.failed(failure);
        outcome = cancelled ? PullMetrics.CANCELLED : TaskStates.word(failure.kind());
      }
      pass.leave();
      meters.ended(outcome, Duration.ofNanos(System.nanoTime() - began));
    }
  }
}
