package dev.muster.agent.images;

import dev.muster.agent.docker.DockerConnection;
import dev.muster.protocol.v1.Assignments;
import dev.muster.protocol.v1.ResolveReply;
import dev.muster.protocol.v1.ResolveRequest;
import io.micrometer.core.instrument.MeterRegistry;
import io.vertx.core.Context;
import io.vertx.core.Future;
import java.time.Duration;
import java.util.function.Consumer;

/**
 * The images that this node's tasks need. Tasks that want the same image share one pull.
 *
 * <p>Use it from the event loop that made it. No method blocks, and the change callback never runs
 * inside one of them.
 */
public interface ImageManager {
  /**
   * The real one.
   *
   * @param budget how long an image that is not found, or refused, is tried for
   * @param stallTimeout how long a pull may go without progress
   * @param onChange given a task's id when its {@link #state} may have changed
   */
  static ImageManager create(
      Context context,
      DockerConnection engine,
      PulledImageList pulled,
      Duration budget,
      Duration stallTimeout,
      MeterRegistry metrics,
      Consumer<String> onChange) {
    return new DockerImageManager(
        context, engine, pulled, PullTimeouts.of(budget, stallTimeout), metrics, onChange);
  }

  /**
   * Says what a task needs. Repeating it changes nothing, so it may be called on every pass.
   *
   * <p>A new task, a greater revision or another credential makes a failing pull begin again. A
   * task whose image is present keeps it, unless the name or the pin now means another image.
   */
  void want(String taskId, TaskImage image);

  /** The task needs no image any more. A pull that no task wants is cancelled. May be repeated. */
  void forget(String taskId);

  /**
   * How far the task's image is.
   *
   * @throws IllegalStateException if the task wants none
   */
  ImageState state(String taskId);

  /**
   * The engine no longer has an image that was present. The task's state is no longer present when
   * this returns, and the image is pulled again.
   */
  void vanished(String taskId);

  /**
   * Asks about an image without pulling it, or tries a login. Never fails, and answers within a few
   * seconds.
   */
  Future<ResolveReply> resolve(ResolveRequest request);

  /** Says which images must outlast a prune and a full disk. Before the first call, all must. */
  void spare(Assignments assignments);

  /** Something failed for lack of space. Never fails, and says whether any image was removed. */
  Future<Boolean> makeRoom();

  /** Cancels all pulls. The connection to the engine stays open. */
  void close();
}
