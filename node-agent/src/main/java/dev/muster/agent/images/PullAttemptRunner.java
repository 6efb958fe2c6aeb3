package dev.muster.agent.images;

import com.github.dockerjava.transport.DockerHttpClient.Request;
import com.github.dockerjava.transport.DockerHttpClient.Response;
import dev.muster.agent.images.ImageApiClient.BufferedResponse;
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
 * Runs single attempts to pull an image: follows the engine's progress, aborts a stalled attempt
 * and records metrics. Also holds each registry's {@link RegistryLimiter}.
 */
final class PullAttemptRunner {
  private final Vertx vertx;
  private final ImageApiClient api;
  private final PullTimeouts timeouts;
  private final PullMetrics pullMetrics;
  private final Map<String, RegistryLimiter> limiters = new HashMap<>();

  /** When any download last advanced or was active. A queued download stalls from this time. */
  private long lastEngineActivityNanos = System.nanoTime();

  PullAttemptRunner(Vertx vertx, ImageApiClient api, PullTimeouts timeouts, MeterRegistry metrics) {
    this.vertx = vertx;
    this.api = api;
    this.timeouts = timeouts;
    pullMetrics = new PullMetrics(metrics);
  }

  RegistryLimiter limiter(String registry) {
    return limiters.computeIfAbsent(
        registry,
        host -> {
          var limiter = new RegistryLimiter(host, timeouts.registryPause());
          pullMetrics.registerBreaker(host, limiter.breaker());
          return limiter;
        });
  }

  void countRetry() {
    pullMetrics.countRetry();
  }

  Download start(
      ImageName name,
      RegistryCredential credential,
      RegistryLimiter.Permit permit,
      Runnable onProgress) {
    String version = name.digest().isEmpty() ? name.tag() : name.digest();
    String path =
        "/images/create?fromImage="
            + ImageApiClient.escape(name.path())
            + "&tag="
            + ImageApiClient.escape(version);
    return new Download(
        ImageApiClient.request(Request.Method.POST, path, credential), permit, onProgress);
  }

  private static LayerProgress readProgress(Response response, LayerProgress layers)
      throws IOException, PullException {
    if (response.getStatusCode() != ImageApiClient.OK) {
      BufferedResponse errorResponse = BufferedResponse.read(response);
      throw PullErrorClassifier.toException(errorResponse.status(), errorResponse.message());
    }
    var lines =
        new BufferedReader(new InputStreamReader(response.getBody(), StandardCharsets.UTF_8));
    for (String text = lines.readLine(); text != null; text = lines.readLine()) {
      if (text.isBlank()) continue;
      var line = new JsonObject(text);
      String error =
          line.getJsonObject("errorDetail", JsonObject.of())
              .getString("message", line.getString("error"));
      if (error != null) throw PullErrorClassifier.toException(ImageApiClient.OK, error);
      JsonObject detail =
          Objects.requireNonNullElseGet(line.getJsonObject("progressDetail"), JsonObject::new);
      layers.recordLine(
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
    private final RegistryLimiter.Permit permit;
    private final Runnable onProgress;
    private final ImageApiClient.Call<LayerProgress> call;
    private final Future<?> result;
    private final long progressTimer;
    private final long startNanos = System.nanoTime();
    private long advances;
    private long lastAdvanceNanos = System.nanoTime();
    private boolean cancelled;

    private Download(Request request, RegistryLimiter.Permit permit, Runnable onProgress) {
      this.permit = permit;
      this.onProgress = onProgress;
      call = api.start(request, response -> readProgress(response, layers));
      progressTimer =
          vertx.setPeriodic(timeouts.progressInterval().toMillis(), id -> checkProgress());
      result = call.result().andThen(this::onEnded);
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

    private void checkProgress() {
      long now = System.nanoTime();
      long seen = layers.advances();
      if (seen != advances || layers.active()) lastEngineActivityNanos = now;
      if (seen != advances) {
        advances = seen;
        lastAdvanceNanos = now;
        permit.recordSuccess();
        onProgress.run();
      } else if (now - (layers.queued() ? lastEngineActivityNanos : lastAdvanceNanos)
          >= timeouts.stall().toNanos()) {
        PullProgress reached = progress();
        String at =
            reached.getTotalBytes() == 0
                ? ""
                : ", at " + reached.getDoneBytes() + " of " + reached.getTotalBytes() + " bytes";
        call.abort(
            new PullException(
                Cause.CAUSE_PULL_STALLED,
                "no progress for " + ProtoTimes.describe(timeouts.stall()) + at));
      }
    }

    private void onEnded(AsyncResult<LayerProgress> end) {
      vertx.cancelTimer(progressTimer);
      String outcome = PullMetrics.PULLED;
      if (end.succeeded()) {
        permit.recordSuccess();
      } else {
        PullException failure = PullException.of(end.cause());
        permit.recordFailure(failure);
        outcome = cancelled ? PullMetrics.CANCELLED : TaskStates.displayName(failure.kind());
      }
      permit.release();
      pullMetrics.recordAttempt(outcome, Duration.ofNanos(System.nanoTime() - startNanos));
    }
  }
}
