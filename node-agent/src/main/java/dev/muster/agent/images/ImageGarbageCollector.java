package dev.muster.agent.images;

import static java.util.stream.Collectors.toSet;

import dev.muster.agent.images.EngineImageStore.Listed;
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

/**
 * Records which images this agent pulled, and removes the unused ones when the disk fills.
 */
final class ImageGarbageCollector {
  private static final Logger LOG = LoggerFactory.getLogger(ImageGarbageCollector.class);
  private static final double TOO_FULL = 0.85;
  private static final double ROOMY = 0.80;

  private final Context context;
  private final EngineImageStore shelf;
  private final PulledImageList pulled;
  private final RollbackImageTagger kept;
  private final Counter removals;
  private final long timer;

  /**
   * Null until the first assignments arrive. Until then, a rollback may need any image.
   */
  private @Nullable RequiredImages needs;

  private Future<Boolean> sweep = Future.succeededFuture(false);

  ImageGarbageCollector(
      Context context,
      EngineImageStore shelf,
      PulledImageList pulled,
      RollbackImageTagger kept,
      Duration look,
      MeterRegistry metrics) {
    this.context = context;
    this.shelf = shelf;
    this.pulled = pulled;
    this.kept = kept;
    removals =
        Counter.builder("muster.images.removed")
            .description("Unused images removed for lack of space")
            .register(metrics);
    timer =
        context.owner().setPeriodic(look.toMillis(), id -> context.runOnContext(turn -> look()));
  }

  void follow(RequiredImages next) {
    Set<String> before = needs == null ? Set.of() : needs.wanted();
    needs = next;
    for (PulledImage image : pulled.all()) {
      if (image.among(before) != image.among(next.wanted()))
        pulled.add(image.id(), image.names(), Instant.now());
    }
    pulled.save(context);
  }

  /**
   * Lists the engine's images, and forgets pulled images that someone else has removed.
   */
  Future<List<Listed>> survey() {
    List<PulledImage> known = pulled.all();
    return shelf
        .images()
        .andThen(
            listed -> {
              if (listed.failed()) return;
              Set<String> ids = listed.result().stream().map(Listed::id).collect(toSet());
              known.stream()
                  .map(PulledImage::id)
                  .filter(id -> !ids.contains(id))
                  .forEach(pulled::drop);
            });
  }

  /**
   * Records a downloaded image as the agent's own, unless the engine had it before the download.
   */
  void downloaded(ImageName name, PinnedImage image, List<Listed> before) {
    String id = image.getImageId();
    if (!pulled.has(id) && before.stream().anyMatch(it -> it.id().equals(id))) return;
    Set<String> names = new HashSet<>(Set.of(name.toString()));
    if (!image.getDigest().isEmpty()) names.add(name.withDigest(image.getDigest()).toString());
    pulled.add(id, names, Instant.now());
    pulled.save(context);
  }

  /**
   * Tries to remove this many images, and more while the disk is full. True if any was removed.
   */
  Future<Boolean> makeRoom(int atLeast) {
    if (!sweep.isComplete())
      return sweep.compose(removed -> removed ? Future.succeededFuture(true) : makeRoom(atLeast));
    sweep = sweep(atLeast);
    return sweep;
  }

  void close() {
    context.owner().cancelTimer(timer);
    needs = null;
  }

  private void look() {
    kept.retryIfFailed();
    pulled.save(context);
    if (!sweep.isComplete() || pulled.all().isEmpty()) return;
    sweep =
        shelf
            .fullness()
            .compose(
                share -> share.orElse(0) > TOO_FULL ? sweep(1) : Future.succeededFuture(false));
  }

  private Future<Boolean> sweep(int atLeast) {
    Set<String> removed = new HashSet<>();
    // An image that is no longer kept can be removed only once its rollback tag is gone.
    return kept.reconcile()
        .compose(done -> removeNext(atLeast, new HashSet<>(), removed))
        .transform(
            outcome -> {
              if (outcome.failed())
                LOG.warn("Cannot remove unused images: {}", outcome.cause().getMessage());
              pulled.save(context);
              return Future.succeededFuture(!removed.isEmpty());
            });
  }

  /**
   * Picks each image from a fresh list, since the required images may change during a removal.
   */
  private Future<Void> removeNext(int atLeast, Set<String> tried, Set<String> removed) {
    return spare()
        .compose(
            spare -> {
              Optional<Listed> next =
                  spare.stream().filter(it -> !tried.contains(it.id())).findFirst();
              if (next.isEmpty()) return Future.succeededFuture();
              tried.add(next.get().id());
              return remove(next.get(), removed)
                  .compose(done -> shelf.fullness())
                  .compose(
                      share ->
                          removed.size() < atLeast || share.orElse(0) > ROOMY
                              ? removeNext(atLeast, tried, removed)
                              : Future.succeededFuture());
            });
  }

  private Future<List<Listed>> spare() {
    if (pulled.all().isEmpty()) return Future.succeededFuture(List.of());
    return shelf
        .inUse()
        .compose(
            inUse ->
                survey()
                    .map(
                        listed ->
                            needs == null
                                ? List.<Listed>of()
                                : needs.spare(pulled.all(), listed, inUse)));
  }

  private Future<Boolean> remove(Listed image, Set<String> removed) {
    return shelf
        .remove(image)
        .andThen(
            gone -> {
              if (gone.failed() || !gone.result()) return;
              LOG.info("Removed the unused image {} {} to make room", image.id(), image.names());
              removed.add(image.id());
              pulled.drop(image.id());
              removals.increment();
            });
  }
}
