package dev.muster.agent.images;

import static io.vertx.core.Future.succeededFuture;
import static java.util.stream.Collectors.toSet;

import dev.muster.agent.images.EngineImageStore.ListedImage;
import dev.muster.api.v1.PinnedImage;
import dev.muster.rules.ImageName;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import io.vertx.core.Context;
import io.vertx.core.Future;
import java.time.Duration;
import java.time.Instant;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Records which images this agent pulled, and removes the unused ones when the disk fills. */
final class ImageGarbageCollector {
  private static final Logger LOG = LoggerFactory.getLogger(ImageGarbageCollector.class);
  private static final double HIGH_THRESHOLD = 0.85;
  private static final double LOW_THRESHOLD = 0.80;

  private final Context context;
  private final EngineImageStore imageStore;
  private final PulledImageList pulled;
  private final RollbackImageTagger rollbackTagger;
  private final Counter removals;
  private final long timer;

  /** Null until the first assignments arrive. Until then, a rollback may need any image. */
  private @Nullable ImagesToKeep required;

  private Future<Boolean> sweep = succeededFuture(false);

  ImageGarbageCollector(
      Context context,
      EngineImageStore imageStore,
      PulledImageList pulled,
      RollbackImageTagger rollbackTagger,
      Duration checkInterval,
      MeterRegistry metrics) {
    this.context = context;
    this.imageStore = imageStore;
    this.pulled = pulled;
    this.rollbackTagger = rollbackTagger;
    removals =
        Counter.builder("muster.images.removed")
            .description("Unused images removed for lack of space")
            .register(metrics);
    timer =
        context
            .owner()
            .setPeriodic(checkInterval.toMillis(), id -> context.runOnContext(turn -> checkDisk()));
  }

  void setRequired(ImagesToKeep next) {
    Set<String> before = required == null ? Set.of() : required.forTasks();
    required = next;
    for (PulledImage image : pulled.all()) {
      if (image.isAmong(before) != image.isAmong(next.forTasks()))
        pulled.add(image.id(), image.names(), Instant.now());
    }
    pulled.save(context);
  }

  /** Lists the engine's images, and forgets pulled images that someone else has removed. */
  Future<List<ListedImage>> listImages() {
    List<PulledImage> known = pulled.all();
    return imageStore
        .listImages()
        .map(
            listed -> {
              Set<String> ids = listed.stream().map(ListedImage::id).collect(toSet());
              for (PulledImage image : known)
                if (!ids.contains(image.id())) pulled.remove(image.id());
              return listed;
            });
  }

  /**
   * Records a downloaded image as the agent's own, unless the engine had it before the download.
   */
  void recordDownload(ImageName name, PinnedImage image, List<ListedImage> before) {
    String id = image.getImageId();
    if (!pulled.has(id) && before.stream().anyMatch(it -> it.id().equals(id))) return;
    Set<String> names = new HashSet<>(Set.of(name.toString()));
    if (!image.getDigest().isEmpty()) names.add(name.withDigest(image.getDigest()).toString());
    pulled.add(id, names, Instant.now());
    pulled.save(context);
  }

  /** Tries to remove this many images, and more while the disk is full. True if any was removed. */
  Future<Boolean> freeDiskSpace(int atLeast) {
    if (!sweep.isComplete())
      return sweep.compose(removed -> removed ? succeededFuture(true) : freeDiskSpace(atLeast));
    sweep = sweep(atLeast);
    return sweep;
  }

  void close() {
    context.owner().cancelTimer(timer);
    required = null;
  }

  private void checkDisk() {
    rollbackTagger.retryIfFailed();
    pulled.save(context);
    if (!sweep.isComplete() || pulled.all().isEmpty()) return;
    Future<Boolean> full = imageStore.diskUsage().map(usage -> usage.orElse(0) > HIGH_THRESHOLD);
    sweep = full.compose(isFull -> isFull ? sweep(1) : succeededFuture(false));
  }

  private Future<Boolean> sweep(int atLeast) {
    Set<String> removed = new HashSet<>();
    // An image that is no longer kept can be removed only once its rollback tag is gone.
    return rollbackTagger
        .reconcile()
        .compose(done -> removeNext(atLeast, new HashSet<>(), removed))
        .transform(
            outcome -> {
              if (outcome.failed())
                LOG.warn("Cannot remove unused images: {}", outcome.cause().getMessage());
              pulled.save(context);
              return succeededFuture(!removed.isEmpty());
            });
  }

  /** Picks each image from a fresh list, since the required images may change during a removal. */
  private Future<Void> removeNext(int atLeast, Set<String> tried, Set<String> removed) {
    return removableImages()
        .compose(
            removable -> {
              Optional<ListedImage> next =
                  removable.stream().filter(it -> !tried.contains(it.id())).findFirst();
              if (next.isEmpty()) return succeededFuture();
              tried.add(next.get().id());
              return remove(next.get(), removed)
                  .compose(done -> imageStore.diskUsage())
                  .compose(
                      usage ->
                          removed.size() < atLeast || usage.orElse(0) > LOW_THRESHOLD
                              ? removeNext(atLeast, tried, removed)
                              : succeededFuture());
            });
  }

  private Future<List<ListedImage>> removableImages() {
    if (pulled.all().isEmpty()) return succeededFuture(List.of());
    return imageStore
        .imagesInUse()
        .compose(inUse -> listImages().map(listed -> removable(listed, inUse)));
  }

  private List<ListedImage> removable(List<ListedImage> listed, Set<String> inUse) {
    return required == null ? List.of() : required.removable(pulled.all(), listed, inUse);
  }

  private Future<Boolean> remove(ListedImage image, Set<String> removed) {
    return imageStore
        .remove(image)
        .andThen(
            gone -> {
              if (gone.failed() || !gone.result()) return;
              LOG.info("Removed the unused image {} {} to make room", image.id(), image.names());
              removed.add(image.id());
              pulled.remove(image.id());
              removals.increment();
            });
  }
}
