package dev.muster.agent.images;

import dev.muster.api.v1.PullProgress;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;

/** Sums a pull's progress from the engine's status lines for each layer. Thread-safe. */
final class PullProgressTracker {
  private enum Stage {
    ANNOUNCED,
    QUEUED,
    DOWNLOADING,
    DOWNLOADED,
    EXTRACTING,
    DONE
  }

  /** A line has no field for its layer's stage, so only the wording tells. */
  private static final Map<String, Stage> STAGES =
      Map.of(
          "Pulling fs layer", Stage.ANNOUNCED,
          "Waiting", Stage.QUEUED,
          "Downloading", Stage.DOWNLOADING,
          "Verifying Checksum", Stage.DOWNLOADED,
          "Download complete", Stage.DOWNLOADED,
          "Extracting", Stage.EXTRACTING,
          "Pull complete", Stage.DONE,
          "Already exists", Stage.DONE);

  private record Layer(Stage stage, long current, long size) {
    long downloaded() {
      return switch (stage) {
        case ANNOUNCED, QUEUED -> 0;
        case DOWNLOADING -> Math.min(current, size);
        case DOWNLOADED, EXTRACTING, DONE -> size;
      };
    }
  }

  private final Map<String, Layer> layers = new HashMap<>();
  private long advances;

  /** Records a status line. A repeated line, or the engine's retry countdown, is not progress. */
  synchronized void recordLine(String id, String status, long current, long total) {
    Stage stage = STAGES.get(status);
    if (stage == null) return;
    Layer before = layers.get(id);
    var now =
        new Layer(
            stage,
            current,
            before == null || before.size() == 0 ? Math.max(total, 0) : before.size());
    layers.put(id, now);
    if (!now.equals(before)) advances++;
  }

  /** A counter that grows whenever the pull makes progress. */
  synchronized long advances() {
    return advances;
  }

  /** Whether a layer is being downloaded or extracted, however slowly. */
  synchronized boolean active() {
    return any(Stage.DOWNLOADING, Stage.EXTRACTING);
  }

  /**
   * Whether the pull may just be queued in the engine, which handles few layers at a time. The
   * containerd store never says "Waiting": a queued layer stays announced or downloaded.
   */
  synchronized boolean queued() {
    return !active() && any(Stage.ANNOUNCED, Stage.QUEUED, Stage.DOWNLOADED);
  }

  private boolean any(Stage... stages) {
    return layers.values().stream().map(Layer::stage).anyMatch(Set.of(stages)::contains);
  }

  synchronized PullProgress progress() {
    return PullProgress.newBuilder()
        .setDoneBytes(layers.values().stream().mapToLong(Layer::downloaded).sum())
        .setTotalBytes(layers.values().stream().mapToLong(Layer::size).sum())
        .build();
  }
}
