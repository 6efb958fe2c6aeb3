package dev.muster.agent.images;

import static dev.muster.agent.docker.EngineConnection.escape;
import static dev.muster.agent.docker.EngineJson.objectAt;
import static dev.muster.api.v1.Cause.CAUSE_IMAGE_INVALID;
import static dev.muster.api.v1.Cause.CAUSE_PULL_FAILED;
import static dev.muster.api.v1.Cause.CAUSE_PULL_STALLED;
import static io.vertx.core.Future.failedFuture;
import static io.vertx.core.Future.succeededFuture;
import static java.net.HttpURLConnection.HTTP_OK;

import com.github.dockerjava.transport.DockerHttpClient.Request.Method;
import dev.muster.agent.docker.BlockingCallExecutor;
import dev.muster.agent.docker.EngineJson;
import dev.muster.agent.engine.ContainerEngine.EngineStream;
import dev.muster.api.v1.PullProgress;
import dev.muster.api.v1.RegistryCredential;
import dev.muster.rules.HistogramBuckets;
import dev.muster.rules.ImageName;
import dev.muster.rules.ProtoTimes;
import dev.muster.rules.TaskStates;
import io.github.resilience4j.circuitbreaker.CircuitBreaker;
import io.github.resilience4j.circuitbreaker.CircuitBreaker.State;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import io.vertx.core.AsyncResult;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.json.JsonObject;
import java.time.Duration;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Runs single attempts to pull an image: follows the engine's progress, aborts a stalled attempt
 * and records metrics. Also holds each registry's {@link RegistryPullLimiter}.
 */
final class PullAttemptRunner {
  private static final String PULLED = "pulled";
  private static final String CANCELLED = "cancelled";

  private final Vertx vertx;
  private final BlockingCallExecutor executor;
  private final LoginFallback fallback;
  private final PullTimeouts timeouts;
  private final MeterRegistry metrics;
  private final Timer pullTime;
  private final Counter retries;
  private final Map<String, RegistryPullLimiter> limiters = new HashMap<>();

  /** When any download last advanced or was active. A queued download stalls from this time. */
  private long lastEngineActivityNanos = System.nanoTime();

  PullAttemptRunner(
      Vertx vertx,
      BlockingCallExecutor executor,
      LoginFallback fallback,
      PullTimeouts timeouts,
      MeterRegistry metrics) {
    this.vertx = vertx;
    this.executor = executor;
    this.fallback = fallback;
    this.timeouts = timeouts;
    this.metrics = metrics;
    pullTime =
        Timer.builder("muster.pull")
            .description("How long successful pulls took")
            .serviceLevelObjectives(HistogramBuckets.forSlowOperations())
            .register(metrics);
    retries =
        Counter.builder("muster.pull.retries")
            .description("Pulls that followed a failed one for the same image")
            .register(metrics);
    // Start every series at 0, or rate() would miss its first event.
    Stream<String> failures =
        EnumSet.range(CAUSE_IMAGE_INVALID, CAUSE_PULL_FAILED).stream().map(TaskStates::displayName);
    Stream.concat(Stream.of(PULLED, CANCELLED), failures).forEach(this::pulls);
  }

  RegistryPullLimiter limiter(String registry) {
    return limiters.computeIfAbsent(
        registry,
        host -> {
          var limiter = new RegistryPullLimiter(host, timeouts.registryPause());
          registerBreaker(host, limiter.breaker());
          return limiter;
        });
  }

  void countRetry() {
    retries.increment();
  }

  Download start(
      ImageName name,
      List<RegistryCredential> logins,
      RegistryPullLimiter.Permit permit,
      Runnable onProgress) {
    return new Download(name, logins, permit, onProgress);
  }

  private void registerBreaker(String registry, CircuitBreaker breaker) {
    for (State state : List.of(State.CLOSED, State.OPEN, State.HALF_OPEN)) {
      Gauge.builder("muster.registry.breaker.state", () -> breaker.getState() == state ? 1 : 0)
          .description(
              "1 for the state of a registry's circuit breaker; while open, nothing is pulled from it")
          .tags("registry", registry, "state", state.name().toLowerCase(Locale.ROOT))
          .register(metrics);
    }
  }

  private Counter pulls(String outcome) {
    return Counter.builder("muster.pulls")
        .description("Attempts to pull an image")
        .tag("outcome", outcome)
        .register(metrics);
  }

  /** One attempt, which may try several logins. */
  final class Download implements ImageDownload {
    private final PullProgressTracker layers = new PullProgressTracker();
    private final RegistryPullLimiter.Permit permit;
    private final Runnable onProgress;
    private final Future<?> result;
    private final long progressTimer;
    private final long startNanos = System.nanoTime();
    private long advances;
    private long lastAdvanceNanos = System.nanoTime();
    private boolean cancelled;
    private @Nullable EngineStream stream;
    private @Nullable PullException abortReason;

    private Download(
        ImageName name,
        List<RegistryCredential> logins,
        RegistryPullLimiter.Permit permit,
        Runnable onProgress) {
      this.permit = permit;
      this.onProgress = onProgress;
      progressTimer =
          vertx.setPeriodic(timeouts.progressInterval().toMillis(), id -> checkProgress());
      result =
          fallback
              .tryEach(name.registry(), logins, login -> pull(name, login))
              .andThen(this::onEnded);
    }

    private Future<ImageName> pull(ImageName name, RegistryCredential login) {
      if (abortReason != null) return failedFuture(abortReason);
      String version = name.digest().isEmpty() ? name.tag() : name.digest();
      String path = "/images/create?fromImage=" + escape(name.path()) + "&tag=" + escape(version);
      stream =
          executor.stream(
              RegistryAuth.request(Method.POST, path, login),
              body -> EngineJson.lines(body).forEach(this::readLine));
      return stream
          .ended()
          .compose(done -> abortReason == null ? succeededFuture(name) : failedFuture(abortReason));
    }

    @Override
    public Future<?> result() {
      return result;
    }

    @Override
    public PullProgress progress() {
      return layers.progress();
    }

    @Override
    public void cancel() {
      cancelled = true;
      abort(new PullException(CAUSE_PULL_FAILED, "the pull was cancelled"));
    }

    private void abort(PullException reason) {
      abortReason = reason;
      if (stream != null) stream.cancel().run();
    }

    /** Runs off the event loop. An error after the pull has begun comes as a line. */
    private void readLine(JsonObject line) {
      String error = objectAt(line, "errorDetail").getString("message", line.getString("error"));
      if (error != null) throw PullErrorClassifier.toException(HTTP_OK, error);
      JsonObject detail = objectAt(line, "progressDetail");
      layers.recordLine(
          line.getString("id", ""),
          line.getString("status", ""),
          detail.getLong("current", 0L),
          detail.getLong("total", 0L));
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
        String message = "no progress for " + ProtoTimes.describe(timeouts.stall()) + at;
        abort(new PullException(CAUSE_PULL_STALLED, message));
      }
    }

    private void onEnded(AsyncResult<?> end) {
      vertx.cancelTimer(progressTimer);
      String outcome = PULLED;
      if (end.succeeded()) {
        permit.recordSuccess();
      } else {
        PullException failure = PullException.of(end.cause());
        permit.recordFailure(failure);
        outcome = cancelled ? CANCELLED : TaskStates.displayName(failure.kind());
      }
      permit.release();
      pulls(outcome).increment();
      if (end.succeeded()) pullTime.record(Duration.ofNanos(System.nanoTime() - startNanos));
    }
  }
}
