package dev.muster.agent.images;

import dev.muster.agent.docker.EngineConnection;
import dev.muster.protocol.v1.Assignments;
import dev.muster.protocol.v1.ResolveReply;
import dev.muster.protocol.v1.ResolveRequest;
import dev.muster.registry.DockerCredentialHelper;
import io.micrometer.core.instrument.MeterRegistry;
import io.vertx.core.Context;
import io.vertx.core.Future;
import java.time.Duration;
import java.util.Map;
import java.util.OptionalDouble;
import java.util.function.Consumer;

/**
 * Provides the images that this node's tasks need. Tasks that need the same image share one pull.
 *
 * <p>Use it from the event loop that made it. No method blocks, and none runs the change callback
 * before it returns.
 */
public interface ImageManager {
  /**
   * Creates the manager for a Docker engine.
   *
   * @param retryBudget how long to keep retrying an image that is not found or is refused
   * @param stallTimeout how long a pull may go without progress
   * @param credentialHelpers by registry
   * @param onChange given a task's id when its {@link #state} may have changed
   */
  static ImageManager create(
      Context context,
      EngineConnection engine,
      PulledImageList pulled,
      ImageTransfers transfers,
      Duration retryBudget,
      Duration stallTimeout,
      Map<String, DockerCredentialHelper> credentialHelpers,
      MeterRegistry metrics,
      Consumer<String> onChange) {
    return new DockerImageManager(
        context,
        engine,
        pulled,
        transfers,
        PullTimeouts.of(retryBudget, stallTimeout),
        credentialHelpers,
        metrics,
        onChange);
  }

  /**
   * Declares the image that a task needs. Idempotent, so it may be called on every pass.
   *
   * <p>A new task, a higher revision or another login restarts a failing pull. A task whose image
   * is present keeps it, unless the name or the pin now means another image.
   */
  void require(String taskId, TaskImageWithCredential image);

  /** The task no longer needs an image. A pull that no task needs is cancelled. Idempotent. */
  void release(String taskId);

  /**
   * The state of the task's image.
   *
   * @throws IllegalStateException if {@link #require} was not called for the task, or it was
   *     released
   */
  ImagePullState state(String taskId);

  /**
   * Reports that the engine no longer has the task's image. The state stops being present before
   * this returns, and the image is pulled again.
   */
  void onImageGone(String taskId);

  /**
   * Resolves an image without pulling it or, if the request names no image, tests a login. Never
   * fails, and answers within a few seconds.
   */
  Future<ResolveReply> resolve(ResolveRequest request);

  /** Sets the images that must survive a prune and a full disk. Until the first call, all must. */
  void retainImages(Assignments assignments);

  /** Removes unused images after a lack of space. Never fails. True if any image was removed. */
  Future<Boolean> freeDiskSpace();

  /** The used fraction of the images' disk. Never fails. Empty if it cannot be measured. */
  Future<OptionalDouble> diskUsage();

  /** Cancels all pulls. The connection to the engine stays open. */
  void close();
}
