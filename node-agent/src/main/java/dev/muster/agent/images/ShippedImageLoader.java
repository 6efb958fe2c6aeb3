package dev.muster.agent.images;

import static dev.muster.api.v1.Cause.CAUSE_DISK_FULL;
import static dev.muster.api.v1.Cause.CAUSE_ENGINE_UNAVAILABLE;
import static dev.muster.api.v1.Cause.CAUSE_TRANSFER_FAILED;
import static io.vertx.core.Future.failedFuture;
import static io.vertx.core.Future.succeededFuture;
import static java.net.HttpURLConnection.HTTP_OK;

import com.github.dockerjava.transport.DockerHttpClient.Request.Method;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.muster.agent.docker.BlockingCallExecutor;
import dev.muster.agent.docker.EngineConnection;
import dev.muster.agent.docker.EngineJson;
import dev.muster.agent.engine.EngineException;
import dev.muster.api.v1.PullProgress;
import dev.muster.api.v1.ShippedImage;
import dev.muster.time.SteadyClock;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Loads shipped images into the engine, fetching them from a peer if need be. Removes them from
 * both the engine and the store once no revision has named them for a while.
 */
final class ShippedImageLoader {
  private static final Logger LOG = LoggerFactory.getLogger(ShippedImageLoader.class);

  /**
   * An image arrives before the deploy that names it, and after a restore the cluster takes a while
   * to learn of its newest revisions.
   */
  static final Duration GRACE_PERIOD = Duration.ofHours(1);

  private static final Duration SWEEP_INTERVAL = Duration.ofMinutes(5);
  private static final Duration LOAD_DEADLINE = Duration.ofMinutes(30);

  private final Context context;
  private final ImageTransfers transfers;
  private final ShippedImageStore store;
  private final BlockingCallExecutor executor;
  private final EngineImageStore engine;
  private final long timer;
  private final Map<String, Instant> unneededSince = new HashMap<>();

  /** Null until the first assignments arrive. Until then, any image may be needed. */
  private @Nullable ImagesToKeep required;

  ShippedImageLoader(
      Context context,
      ImageTransfers transfers,
      BlockingCallExecutor executor,
      EngineImageStore engine) {
    this.context = context;
    this.transfers = transfers;
    this.store = transfers.store();
    this.executor = executor;
    this.engine = engine;
    transfers.onReceived(unneededSince::remove);
    timer =
        context
            .owner()
            .setPeriodic(
                SWEEP_INTERVAL.toMillis(),
                id -> context.runOnContext(turn -> sweep(SteadyClock.now())));
  }

  ImageDownload start(String key, Runnable onProgress) {
    return new Load(key, onProgress);
  }

  void setRequired(ImagesToKeep next) {
    required = next;
    unneededSince.keySet().removeIf(next::contains);
  }

  /** The engine's copy goes first, so that a refusal there is tried again at the next sweep. */
  @CanIgnoreReturnValue
  Future<Void> sweep(Instant now) {
    if (required == null) return succeededFuture();
    Instant cutoff = now.minus(GRACE_PERIOD);
    Future<Void> all = succeededFuture();
    for (String key : store.keys()) {
      if (required.contains(key)) continue;
      unneededSince.putIfAbsent(key, now);
      BooleanSupplier expired = () -> unneededSince.getOrDefault(key, now).isBefore(cutoff);
      if (expired.getAsBoolean()) all = all.compose(done -> remove(key, expired));
    }
    return all.compose(done -> transfers.removeUnusedLayers(cutoff))
        .onFailure(cause -> LOG.warn("Cannot remove unused layers: {}", cause.toString()));
  }

  void close() {
    context.owner().cancelTimer(timer);
    required = null;
  }

  private Future<Void> remove(String key, BooleanSupplier stillExpired) {
    return engine
        .untag(ShippedImageArchive.engineName(key).toString())
        .compose(
            gone -> {
              if (!stillExpired.getAsBoolean()) return succeededFuture();
              LOG.info("Removing the image {}, which no revision names", key);
              unneededSince.remove(key);
              return transfers.change(() -> store.remove(key));
            })
        .onFailure(cause -> LOG.warn("Cannot remove the image {}: {}", key, cause.getMessage()))
        .otherwiseEmpty();
  }

  /** A damaged copy is dropped, so that the next attempt fetches it again. */
  private Future<String> load(String key) {
    return transfers
        .call(() -> store.read(key))
        .compose(
            image ->
                executor
                    .call(LOAD_DEADLINE, docker -> send(docker, image))
                    .recover(
                        refusal ->
                            transfers
                                .change(() -> check(image))
                                .compose(sound -> failedFuture(refusal))));
  }

  private void check(ShippedImage image) throws IOException {
    for (String layer : image.getLayersList()) store.checkedLayerFile(image, layer);
  }

  private String send(EngineConnection docker, ShippedImage image) {
    try (InputStream archive = ShippedImageArchive.of(store, image).openStream()) {
      String answer =
          docker.send(
              EngineConnection.request(Method.POST, "/images/load?quiet=1")
                  .putHeader("Content-Type", "application/x-tar")
                  .body(archive));
      answer
          .lines()
          .filter(line -> !line.isBlank())
          .map(JsonObject::new)
          .forEach(ShippedImageLoader::throwIfError);
      return answer;
    } catch (IOException unreadable) {
      throw new PullException(CAUSE_TRANSFER_FAILED, unreadable.toString());
    }
  }

  /** The containerd store reports a failure to unpack as ordinary output. */
  private static void throwIfError(JsonObject line) {
    String output = line.getString("stream", "").strip();
    String error =
        EngineJson.objectAt(line, "errorDetail")
            .getString("message", output.startsWith("Error") ? output : "");
    if (!error.isEmpty()) throw new PullException(CAUSE_TRANSFER_FAILED, error);
  }

  /** No registry is involved, so only a full disk and a silent engine have causes of their own. */
  private static PullException classify(Throwable failure) {
    if (PullException.of(failure).kind() == CAUSE_ENGINE_UNAVAILABLE
        && failure instanceof EngineException) return PullException.of(failure);
    String message = String.valueOf(failure.getMessage());
    boolean full = PullErrorClassifier.classify(HTTP_OK, message) == CAUSE_DISK_FULL;
    return new PullException(full ? CAUSE_DISK_FULL : CAUSE_TRANSFER_FAILED, message);
  }

  private final class Load implements ImageDownload {
    private final Promise<Void> cancelled = Promise.promise();
    private final ImageTransfers.Progress progress;
    private final Future<?> result;

    Load(String key, Runnable onProgress) {
      progress = new ImageTransfers.Progress(onProgress);
      result =
          (store.has(key)
                  ? Future.<Void>succeededFuture()
                  : transfers.fetch(key, cancelled.future(), progress))
              .compose(stored -> load(key))
              .recover(failure -> failedFuture(classify(failure)));
    }

    @Override
    public Future<?> result() {
      return result;
    }

    @Override
    public PullProgress progress() {
      return progress.get();
    }

    @Override
    public void cancel() {
      cancelled.tryComplete();
    }
  }
}
