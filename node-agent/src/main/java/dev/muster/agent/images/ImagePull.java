package dev.muster.agent.images;

import dev.muster.agent.images.LocalImageFinder.Held;
import dev.muster.agent.images.PullAttemptRunner.Download;
import dev.muster.api.v1.Cause;
import dev.muster.api.v1.PinnedImage;
import dev.muster.api.v1.PullProgress;
import dev.muster.api.v1.RegistryCredential;
import dev.muster.rules.ImageName;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.ProblemReport;
import io.vertx.core.AsyncResult;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Gets one image onto the node, retrying with back-off. It also keeps polling the engine's local images, even after giving up, since someone may build or load the image on the node.
 */
final class ImagePull {
  private static final Logger LOG = LoggerFactory.getLogger(ImagePull.class);

  private enum Step {
    /**
     * A download starts if the next local check does not find the image.
     */
    DUE,
    DOWNLOADING,
    /**
     * The next local check must find the downloaded image.
     */
    DOWNLOADED,
    BACKING_OFF,
    GIVEN_UP,
    ENDED
  }

  private final ImageRequest sought;
  private final LocalImageFinder local;
  private final PullAttemptRunner downloads;
  private final ImageGarbageCollector cleanup;
  private final PullTimeouts times;
  private final Runnable onChange;
  private final ResettableTimer nextLook;
  private final ResettableTimer nextAttempt;
  private final Runnable wake = this::look;
  private final PullFailureHistory log = new PullFailureHistory();
  private RegistryCredential credential = RegistryCredential.getDefaultInstance();
  private PullBackoff backoff;
  private Step step = Step.DUE;
  private long looks;
  private boolean tried;
  private @Nullable Download download;
  private @Nullable Held held;

  /** The engine's images just before the latest download, if it could list them. */
  private @Nullable List<EngineImageStore.Listed> before;

  private Consumer<PinnedImage> claim = image -> {};

  /**
   * Doubles after each full disk, so that making room for a large image takes few downloads.
   */
  private int imagesToRemove = 1;

  ImagePull(
      ImageRequest sought,
      Vertx vertx,
      LocalImageFinder local,
      PullAttemptRunner downloads,
      ImageGarbageCollector cleanup,
      PullTimeouts times,
      Runnable onChange) {
    this.sought = sought;
    this.local = local;
    this.downloads = downloads;
    this.cleanup = cleanup;
    this.times = times;
    this.onChange = onChange;
    nextLook = new ResettableTimer(vertx);
    nextAttempt = new ResettableTimer(vertx);
    backoff = new PullBackoff(times);
  }

  ImageState state() {
    List<ProblemReport> troubles = log.troubles(nextAttempt.due(), step == Step.GIVEN_UP);
    if (held != null) return ImageState.present(held.reference(), held.image(), troubles);
    if (step == Step.BACKING_OFF || step == Step.GIVEN_UP)
      return ImageState.waiting(troubles, log.blockedBy());
    return ImageState.pulling(
        download == null ? PullProgress.getDefaultInstance() : download.progress(),
        troubles,
        log.blockedBy());
  }

  /**
   * Resets the back-off and the retry budget. An attempt in progress carries on.
   */
  void begin(RegistryCredential latest) {
    credential = latest;
    backoff = new PullBackoff(times);
    log.unblock();
    if (step == Step.BACKING_OFF || step == Step.GIVEN_UP || looks == 0) becomeDue();
    onChange.run();
  }

  void end() {
    step = Step.ENDED;
    nextLook.cancel();
    nextAttempt.cancel();
    if (download != null) download.cancel();
  }

  private void becomeDue() {
    nextAttempt.cancel();
    step = Step.DUE;
    look();
  }

  private void look() {
    if (step == Step.ENDED) return;
    nextLook.cancel();
    long number = ++looks;
    before = null;
    // Only the latest check counts: an earlier result may date from before the download ended.
    local
        .find(sought)
        .compose(this::surveyIfDue)
        .onComplete(
            found -> {
              if (number == looks && step != Step.ENDED) looked(found);
            });
  }

  private Future<Optional<Held>> surveyIfDue(Optional<Held> found) {
    if (found.isPresent() || step != Step.DUE) return Future.succeededFuture(found);
    return cleanup
        .survey()
        .transform(
            listed -> {
              before = listed.result();
              return Future.succeededFuture(found);
            });
  }

  private void looked(AsyncResult<Optional<Held>> found) {
    if (found.succeeded() && found.result().isPresent()) {
      held = found.result().get();
      // At any other step, a user may have built or loaded the image.
      if (step == Step.DOWNLOADED) {
        held = held.fromRegistry();
        claim.accept(held.image());
      }
      log.unblock();
      end();
      onChange.run();
      return;
    }
    nextLook.set(times.look(), wake);
    if (step != Step.DUE && step != Step.DOWNLOADED) return;
    PullException obstacle = found.failed() ? PullException.of(found.cause()) : null;
    if (obstacle != null && obstacle.kind() == Cause.CAUSE_ENGINE_UNAVAILABLE) {
      // No registry was asked, so there is no reason to back off further.
      log.add(obstacle, Instant.now());
      waitFor(times.look());
    } else if (step == Step.DOWNLOADED) {
      fail(
          obstacle != null
              ? obstacle
              : new PullException(
                  Cause.CAUSE_PULL_FAILED,
                  sought.text() + " was pulled, but the engine does not have it"));
    } else if (obstacle != null && sought.pinned()) {
      fail(obstacle);
    } else {
      attempt();
    }
    onChange.run();
  }

  private void attempt() {
    ImageName name;
    try {
      name = sought.name();
    } catch (PullException invalid) {
      fail(invalid);
      return;
    }
    RegistryLimiter gate = downloads.gate(name.registry());
    try {
      gate.enter(wake).ifPresent(pass -> download(name, pass));
    } catch (PullException paused) {
      Instant now = Instant.now();
      if (log.blockedBy() != paused.kind()) log.add(paused, now);
      waitFor(
          Duration.between(
              now, ProtoTimes.later(gate.pausedUntil(), now.plus(times.firstRetry()))));
    }
  }

  private void download(ImageName name, RegistryLimiter.Pass pass) {
    RegistryCredential used = credential;
    List<EngineImageStore.Listed> earlier = before;
    claim =
        image -> {
          if (earlier != null) cleanup.downloaded(name, image, earlier);
        };
    if (tried) downloads.retried();
    tried = true;
    step = Step.DOWNLOADING;
    download = downloads.start(name, used, pass, onChange);
    download.result().onComplete(result -> downloaded(result, used));
  }

  private void downloaded(AsyncResult<?> result, RegistryCredential used) {
    download = null;
    if (step == Step.ENDED) return;
    if (result.succeeded()) {
      step = Step.DOWNLOADED;
      look();
    } else if (!used.equals(credential)) {
      becomeDue();
    } else {
      fail(PullException.of(result.cause()));
      onChange.run();
    }
  }

  private void fail(PullException failure) {
    if (failure.kind() != log.blockedBy())
      LOG.warn("Cannot pull {}: {}", sought.text(), failure.getMessage());
    Instant now = Instant.now();
    log.add(failure, now);
    backoff.after(failure, now).ifPresentOrElse(this::waitFor, () -> step = Step.GIVEN_UP);
    if (failure.kind() == Cause.CAUSE_DISK_FULL)
      cleanup.makeRoom(imagesToRemove).onSuccess(this::madeRoom);
  }

  private void madeRoom(boolean any) {
    if (!any || step != Step.BACKING_OFF) return;
    imagesToRemove *= 2;
    becomeDue();
    onChange.run();
  }

  private void waitFor(Duration delay) {
    step = Step.BACKING_OFF;
    nextAttempt.set(delay, this::becomeDue);
  }
}
