package dev.muster.agent.images;

import static io.vertx.core.Future.succeededFuture;

import dev.muster.agent.images.EngineImageStore.ListedImage;
import dev.muster.api.v1.PinnedImage;
import io.vertx.core.Future;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Tags each image that a kept revision needs, and removes the tag when none needs it. Without a
 * tag, {@code docker image prune} removes an image that was pulled by digest, or whose name a
 * rebuild has taken. The tags are the only state, so a restart loses nothing.
 */
final class RollbackImageTagger {
  private static final Logger LOG = LoggerFactory.getLogger(RollbackImageTagger.class);

  /**
   * No registry can have this host. The name sorts first because {@code docker image prune --all}
   * strips an image in use of all names but the last, which should be the user's.
   */
  private static final String PREFIX = "0-muster.invalid/kept-";

  private final EngineImageStore imageStore;
  private String repository = PREFIX;

  /** The ids of the images that have the tag, as of the latest pass. */
  private final Set<String> tagged = new HashSet<>();

  /** The digests and ids to keep. Null until the first assignments arrive. */
  private @Nullable Set<String> kept;

  private Future<Void> pass = succeededFuture();
  private @Nullable Future<Void> nextPass;
  private boolean failed;

  RollbackImageTagger(EngineImageStore imageStore) {
    this.imageStore = imageStore;
  }

  void setKeptImages(String clusterId, Set<String> next) {
    repository = PREFIX + clusterId;
    if (next.equals(kept)) return;
    kept = next;
    reconcile();
  }

  /** Called when a task's image becomes present, since the image may need a tag. */
  void onImagePresent(PinnedImage image) {
    if (kept == null || tagged.contains(image.getImageId())) return;
    if (kept.contains(image.getImageId()) || kept.contains(image.getDigest())) reconcile();
  }

  void retryIfFailed() {
    if (failed) reconcile();
  }

  /** Brings the tags in line with the kept images. Never fails: an error is retried later. */
  Future<Void> reconcile() {
    if (nextPass != null) return nextPass;
    if (pass.isComplete()) return startPass();
    nextPass = pass.compose(done -> startPass());
    return nextPass;
  }

  private Future<Void> startPass() {
    nextPass = null;
    if (kept == null) return succeededFuture();
    pass =
        imageStore
            .listImages()
            .compose(this::adjustAll)
            .transform(
                outcome -> {
                  if (outcome.failed() && !failed)
                    LOG.warn("Cannot tag the images to keep: {}", outcome.cause().getMessage());
                  failed = outcome.failed();
                  return succeededFuture();
                });
    return pass;
  }

  /** Adjusts the images in turn, and goes on after a failure. */
  private Future<Void> adjustAll(List<ListedImage> images) {
    tagged.clear();
    Future<Void> all = succeededFuture();
    for (ListedImage image : images) {
      if (!isKept(image) && image.names().stream().noneMatch(this::isOwn)) continue;
      if (isKept(image) && image.names().contains(tagOf(image))) {
        tagged.add(image.id());
        continue;
      }
      Future<Void> earlier = all;
      all = earlier.transform(done -> adjust(image)).compose(done -> earlier);
    }
    return all;
  }

  private Future<Void> adjust(ListedImage image) {
    String tag = tagOf(image);
    if (isKept(image))
      return imageStore.tag(image.id(), tag).onSuccess(done -> tagged.add(image.id()));
    if (!image.names().contains(tag))
      // An interrupted untagging leaves an empty image that has another image's tag.
      return image.names().stream()
          .filter(name -> name.startsWith(repository + ":"))
          .findFirst()
          .map(imageStore::untag)
          .orElseGet(Future::succeededFuture);
    return image.names().stream().allMatch(this::isOwn)
        ? imageStore.untagLast(tag)
        : imageStore.untag(tag);
  }

  private boolean isKept(ListedImage image) {
    return kept != null
        && (kept.contains(image.id())
            || image.names().stream().map(PulledImage::digest).anyMatch(kept::contains));
  }

  /** Whether the name is this cluster's tag, or the digest that containerd lists beside it. */
  private boolean isOwn(String name) {
    return name.startsWith(repository + ":") || name.startsWith(repository + "@");
  }

  private String tagOf(ListedImage image) {
    return repository + ":" + image.id().substring(image.id().indexOf(':') + 1);
  }
}
