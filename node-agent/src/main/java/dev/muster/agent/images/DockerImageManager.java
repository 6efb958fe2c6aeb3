package dev.muster.agent.images;

import dev.muster.agent.docker.DockerConnection;
import dev.muster.protocol.v1.Assignments;
import dev.muster.protocol.v1.ResolveReply;
import dev.muster.protocol.v1.ResolveRequest;
import dev.muster.rules.ImageName;
import io.micrometer.core.instrument.MeterRegistry;
import io.vertx.core.Context;
import io.vertx.core.Future;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;

/**
 * The {@link ImageManager} for a Docker engine. Tasks that need the same image share one pull, which lasts until the image is present or no task needs it.
 */
final class DockerImageManager implements ImageManager {
  private final Context context;
  private final PullTimeouts times;
  private final Consumer<String> onChange;
  private final ImageApiClient calls;
  private final LocalImageFinder local;
  private final PullAttemptRunner downloads;
  private final DigestResolver resolver;
  private final RollbackImageTagger kept;
  private final ImageGarbageCollector cleanup;
  private final Map<String, Wish> wishes = new HashMap<>();

  /** The pulls whose image is not present yet. */
  private final Map<ImageRequest, Share> unfinished = new HashMap<>();

  private record Wish(TaskImage image, Share share) {}

  DockerImageManager(
      Context context,
      DockerConnection engine,
      PulledImageList pulled,
      PullTimeouts times,
      MeterRegistry metrics,
      Consumer<String> onChange) {
    this.context = context;
    this.times = times;
    this.onChange = onChange;
    calls = new ImageApiClient(context, engine);
    local = new LocalImageFinder(calls, pulled, times.answer());
    downloads = new PullAttemptRunner(context.owner(), calls, times, metrics);
    var shelf = new EngineImageStore(context, calls, engine.host());
    var hub =
        new DockerHubDigestCheck(context.owner(), shelf, DockerHubDigestCheck.HUB, times.answer());
    resolver = new DigestResolver(calls, local, hub, times.answer());
    kept = new RollbackImageTagger(shelf);
    cleanup = new ImageGarbageCollector(context, shelf, pulled, kept, times.disk(), metrics);
  }

  @Override
  public void want(String taskId, TaskImage image) {
    Wish before = wishes.get(taskId);
    if (before != null && before.image().equals(image)) return;
    ImageRequest sought = ImageRequest.of(image.name(), image.pin());
    if (before == null || !before.share().serves(sought)) {
      forget(taskId);
      join(taskId, image);
      return;
    }
    Share share = before.share();
    wishes.put(taskId, new Wish(image, share));
    boolean renewed = !image.credential().equals(before.image().credential());
    if (share.present() || (!renewed && image.revision() <= before.image().revision())) return;
    // A rate limit applies to an account, so it may not hold for the new credential.
    if (renewed) downloads.gate(image.credential().getRegistry()).reopen();
    share.pull.begin(image.credential());
  }

  @Override
  public void forget(String taskId) {
    Wish wish = wishes.remove(taskId);
    if (wish == null) return;
    Share share = wish.share();
    share.tasks.remove(taskId);
    if (share.tasks.isEmpty() && unfinished.remove(share.sought, share)) share.pull.end();
  }

  @Override
  public ImageState state(String taskId) {
    Wish wish = wishes.get(taskId);
    if (wish == null) throw new IllegalStateException("task " + taskId + " wants no image");
    return wish.share().pull.state();
  }

  @Override
  public void vanished(String taskId) {
    Wish wish = wishes.get(taskId);
    if (wish == null || !wish.share().present()) return;
    forget(taskId);
    join(taskId, wish.image());
  }

  @Override
  public Future<ResolveReply> resolve(ResolveRequest request) {
    if (request.getImage().isEmpty()) return resolver.tryLogin(request);
    return resolver
        .resolve(request)
        .andThen(
            reply -> {
              // The registry has answered, so close its circuit breaker before the deploy's pulls.
              if (reply.succeeded() && reply.result().hasResolved())
                downloads.gate(ImageName.parse(request.getImage()).registry()).reopen();
            });
  }

  @Override
  public void spare(Assignments assignments) {
    RequiredImages needs = RequiredImages.of(assignments);
    kept.follow(assignments.getPosition().getClusterId(), needs.kept());
    cleanup.follow(needs);
  }

  @Override
  public Future<Boolean> makeRoom() {
    return cleanup.makeRoom(1);
  }

  @Override
  public void close() {
    cleanup.close();
    List.copyOf(wishes.keySet()).forEach(this::forget);
    calls.close();
  }

  private void join(String taskId, TaskImage image) {
    Share share =
        unfinished.computeIfAbsent(ImageRequest.of(image.name(), image.pin()), Share::new);
    share.tasks.add(taskId);
    wishes.put(taskId, new Wish(image, share));
    share.pull.begin(image.credential());
  }

  /**
   * One pull and the tasks that share it.
   */
  private final class Share {
    private final Set<String> tasks = new LinkedHashSet<>();
    private final ImageRequest sought;
    private final ImagePull pull;
    private boolean telling;

    Share(ImageRequest sought) {
      this.sought = sought;
      pull =
          new ImagePull(sought, context.owner(), local, downloads, cleanup, times, this::changed);
    }

    boolean present() {
      return pull.state().phase() == ImageState.Phase.PRESENT;
    }

    boolean serves(ImageRequest wanted) {
      return wanted.equals(sought) || (present() && wanted.metBy(sought, pull.state().image()));
    }

    private void changed() {
      if (present() && unfinished.remove(sought, this)) kept.arrived(pull.state().image());
      if (telling) return;
      telling = true;
      context.runOnContext(
          v -> {
            telling = false;
            List.copyOf(tasks).stream().filter(wishes::containsKey).forEach(onChange);
          });
    }
  }
}
