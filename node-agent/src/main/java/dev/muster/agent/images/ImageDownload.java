package dev.muster.agent.images;

import dev.muster.api.v1.PullProgress;
import io.vertx.core.Future;

/** One attempt to get an image into the engine, from a registry or from a peer. */
interface ImageDownload {
  Future<?> result();

  PullProgress progress();

  void cancel();
}
