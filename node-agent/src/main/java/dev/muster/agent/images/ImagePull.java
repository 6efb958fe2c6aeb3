package dev.muster.agent.images;

import static dev.muster.api.v1.Cause.CAUSE_DISK_FULL;
import static dev.muster.api.v1.Cause.CAUSE_ENGINE_UNAVAILABLE;
import static dev.muster.api.v1.Cause.CAUSE_PULL_FAILED;
import static dev.muster.api.v1.Cause.CAUSE_UNSPECIFIED;
import static io.vertx.core.Future.succeededFuture;

import dev.muster.agent.images.EngineImageStore.ListedImage;
import dev.muster.agent.images.LocalImageFinder.LocalImage;
import dev.muster.api.v1.Cause;
import dev.muster.api.v1.PinnedImage;
import dev.muster.api.v1.Problem;
import dev.muster.api.v1.PullProgress;
import dev.muster.rules.ImageName;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.ProblemReport;
import dev.muster.time.SteadyClock;
import io.vertx.core.AsyncResult;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Gets one image onto the node, retrying with back-off. It also keeps polling the engine's local
 * images, even after giving up, since someone may build or load the image on the node.
 */
final class ImagePull {
  private static final Logger LOG = LoggerFactory.getLogger(ImagePull.class);

  private enum Step {
    /** A download starts if the next local check does not find the image. */
    DUE,
    DOWNLOADING,
    /** The next local check must find the downloaded image. */
    DOWNLOADED,
    BACKING_OFF,
    GIVEN_UP,
    ENDED
  }

  private final ImageRequest request;
  private final LocalImageFinder local;
  private final PullAttemptRunner attempts;
  private final ShippedImageLoader shipped;
  private final ImageGarbageCollector garbageCollector;
  private final PullTimeouts timeouts;
  private final Runnable onChange;
  private final ResettableTimer nextCheck;
  private final ResettableTimer nextAttempt;
  private final Set<String> tasks = new LinkedHashSet<>();
  private final Runnable wake = this::checkLocal;
  private final FailureHistory failures = new FailureHistory();
  private PullLogins logins = PullLogins.NONE;
  private PullBackoff backoff;
  private Step step = Step.DUE;
  private long checkCount;
  private boolean attempted;
  private @Nullable ImageDownload download;
  private @Nullable LocalImage localImage;

  /** The engine's images just before the latest download, if it could list them. */
  private @Nullable List<ListedImage> imagesBeforeDownload;

  private Consumer<PinnedImage> recordAsPulled = image -> {};

  /** Doubles after each full disk, so that making room for a large image takes few downloads. */
  private int imagesToRemove = 1;

  ImagePull(
      ImageRequest request,
      Context context,
      LocalImageFinder local,
      PullAttemptRunner attempts,
      ShippedImageLoader shipped,
      ImageGarbageCollector garbageCollector,
      PullTimeouts timeouts,
      Consumer<ImagePull> onChange) {
    this.request = request;
    this.local = local;
    this.attempts = attempts;
    this.shipped = shipped;
    this.garbageCollector = garbageCollector;
    this.timeouts = timeouts;
    this.onChange = () -> onChange.accept(this);
    nextCheck = new ResettableTimer(context.owner());
    nextAttempt = new ResettableTimer(context.owner());
    backoff = new PullBackoff(timeouts);
  }

  /** The ids of the tasks that share this pull. The manager adds and removes them. */
  Set<String> tasks() {
    return tasks;
  }

  boolean isPresent() {
    return localImage != null;
  }

  boolean satisfies(ImageRequest wanted) {
    return wanted.equals(request)
        || (localImage != null && wanted.isSatisfiedBy(request, localImage.image()));
  }

  ImagePullState state() {
    List<ProblemReport> reports = failures.reports(nextAttempt.due(), step == Step.GIVEN_UP);
    if (localImage != null)
      return ImagePullState.present(localImage.reference(), localImage.image(), reports);
    if (step == Step.BACKING_OFF || step == Step.GIVEN_UP)
      return ImagePullState.waiting(reports, failures.blockedBy());
    return ImagePullState.pulling(
        download == null ? PullProgress.getDefaultInstance() : download.progress(),
        reports,
        failures.blockedBy());
  }

  /** Resets the back-off and the retry budget. An attempt in progress carries on. */
  void begin(PullLogins latest) {
    logins = latest;
    backoff = new PullBackoff(timeouts);
    failures.unblock();
    if (step == Step.BACKING_OFF || step == Step.GIVEN_UP || checkCount == 0) becomeDue();
    onChange.run();
  }

  void end() {
    step = Step.ENDED;
    nextCheck.cancel();
    nextAttempt.cancel();
    if (download != null) download.cancel();
  }

  private void becomeDue() {
    nextAttempt.cancel();
    step = Step.DUE;
    checkLocal();
  }

  private void checkLocal() {
    if (step == Step.ENDED) return;
    nextCheck.cancel();
    long number = ++checkCount;
    imagesBeforeDownload = null;
    // Only the latest check counts: an earlier result may date from before the download ended.
    local
        .find(request)
        .compose(this::listImagesIfDue)
        .onComplete(
            found -> {
              if (number == checkCount && step != Step.ENDED) onLocalChecked(found);
            });
  }

  private Future<Optional<LocalImage>> listImagesIfDue(Optional<LocalImage> found) {
    if (found.isPresent() || step != Step.DUE) return succeededFuture(found);
    return garbageCollector
        .listImages()
        .transform(
            listed -> {
              imagesBeforeDownload = listed.result();
              return succeededFuture(found);
            });
  }

  private void onLocalChecked(AsyncResult<Optional<LocalImage>> found) {
    if (found.succeeded() && found.result().isPresent()) {
      localImage = found.result().get();
      // At any other step, a user may have built or loaded the image.
      if (step == Step.DOWNLOADED) {
        localImage = localImage.fromRegistry();
        recordAsPulled.accept(localImage.image());
      }
      failures.unblock();
      end();
      onChange.run();
      return;
    }
    nextCheck.set(timeouts.localCheckInterval(), wake);
    if (step != Step.DUE && step != Step.DOWNLOADED) return;
    PullException lookupError = found.failed() ? PullException.of(found.cause()) : null;
    if (lookupError != null && lookupError.kind() == CAUSE_ENGINE_UNAVAILABLE) {
      // No registry was asked, so there is no reason to back off further.
      failures.add(lookupError, SteadyClock.now());
      retryAfter(timeouts.localCheckInterval());
    } else if (step == Step.DOWNLOADED) {
      fail(
          lookupError != null
              ? lookupError
              : new PullException(
                  CAUSE_PULL_FAILED,
                  request.text() + " was pulled, but the engine does not have it"));
    } else if (lookupError != null && request.pinned()) {
      fail(lookupError);
    } else {
      attempt();
    }
    onChange.run();
  }

  private void attempt() {
    ImageName name;
    try {
      name = request.name();
    } catch (PullException invalid) {
      fail(invalid);
      return;
    }
    if (request.isShipped()) {
      download(name, () -> shipped.start(request.shipped(), onChange));
      return;
    }
    if (request.localOnly()) {
      fail(PullException.notOnNode());
      return;
    }
    RegistryPullLimiter limiter = attempts.limiter(name.registry());
    try {
      limiter
          .tryAcquire(wake)
          .ifPresent(
              permit ->
                  download(name, () -> attempts.start(name, logins.inOrder(), permit, onChange)));
    } catch (PullException paused) {
      Instant now = SteadyClock.now();
      if (failures.blockedBy() != paused.kind()) failures.add(paused, now);
      retryAfter(
          Duration.between(
              now, ProtoTimes.later(limiter.pausedUntil(), now.plus(timeouts.firstRetry()))));
    }
  }

  private void download(ImageName name, Supplier<ImageDownload> start) {
    PullLogins used = logins;
    List<ListedImage> earlier = imagesBeforeDownload;
    recordAsPulled =
        image -> {
          if (earlier != null) garbageCollector.recordDownload(name, image, earlier);
        };
    if (attempted) attempts.countRetry();
    attempted = true;
    step = Step.DOWNLOADING;
    download = start.get();
    download.result().onComplete(result -> onDownloadEnded(result, used));
  }

  private void onDownloadEnded(AsyncResult<?> result, PullLogins used) {
    download = null;
    if (step == Step.ENDED) return;
    if (result.succeeded()) {
      step = Step.DOWNLOADED;
      checkLocal();
    } else if (!used.equals(logins)) {
      becomeDue();
    } else {
      fail(PullException.of(result.cause()));
      onChange.run();
    }
  }

  private void fail(PullException failure) {
    if (failure.kind() != failures.blockedBy())
      LOG.warn("Cannot pull {}: {}", request.text(), failure.getMessage());
    Instant now = SteadyClock.now();
    failures.add(failure, now);
    backoff.nextDelay(failure, now).ifPresentOrElse(this::retryAfter, () -> step = Step.GIVEN_UP);
    if (failure.kind() == CAUSE_DISK_FULL)
      garbageCollector.freeDiskSpace(imagesToRemove).onSuccess(this::onSpaceFreed);
  }

  private void onSpaceFreed(boolean any) {
    if (!any || step != Step.BACKING_OFF) return;
    imagesToRemove *= 2;
    becomeDue();
    onChange.run();
  }

  private void retryAfter(Duration delay) {
    step = Step.BACKING_OFF;
    nextAttempt.set(delay, this::becomeDue);
  }

  /**
   * The failures of one pull, counted by cause. All tasks that share the pull report them under one
   * series id.
   */
  private static final class FailureHistory {
    private final String series = UUID.randomUUID().toString();
    private final Map<Cause, Problem> problems = new LinkedHashMap<>();
    private Cause blockedBy = CAUSE_UNSPECIFIED;

    void add(PullException failure, Instant now) {
      blockedBy = failure.kind();
      problems.merge(
          blockedBy,
          failure.toProblem(now),
          (earlier, latest) ->
              latest.toBuilder()
                  .setCount(earlier.getCount() + 1)
                  .setFirstTime(earlier.getFirstTime())
                  .build());
    }

    /** Clears the blocking cause. Past failures are still reported. */
    void unblock() {
      blockedBy = CAUSE_UNSPECIFIED;
    }

    Cause blockedBy() {
      return blockedBy;
    }

    /**
     * One report for each cause. The blocking cause's report says whether and when a retry is due.
     */
    List<ProblemReport> reports(@Nullable Instant nextAttempt, boolean givenUp) {
      List<ProblemReport> reports = new ArrayList<>();
      for (Problem problem : problems.values()) {
        Problem.Builder reported = problem.toBuilder();
        if (problem.getCause() == blockedBy) {
          reported.setGivenUp(givenUp);
          if (nextAttempt != null) reported.setNextAttemptTime(ProtoTimes.timestamp(nextAttempt));
        }
        reports.add(ProblemReport.newBuilder().setProblem(reported).setSeries(series).build());
      }
      return List.copyOf(reports);
    }
  }

  /** A one-shot timer with at most one pending action. */
  private static final class ResettableTimer {
    private final Vertx vertx;
    private long timer;
    private @Nullable Instant due;

    ResettableTimer(Vertx vertx) {
      this.vertx = vertx;
    }

    /** Schedules the action in place of any pending one. */
    void set(Duration delay, Runnable action) {
      cancel();
      due = SteadyClock.now().plus(delay);
      timer =
          vertx.setTimer(
              Math.max(1, delay.toMillis()),
              id -> {
                due = null;
                action.run();
              });
    }

    void cancel() {
      if (due != null) vertx.cancelTimer(timer);
      due = null;
    }

    @Nullable Instant due() {
      return due;
    }
  }
}
