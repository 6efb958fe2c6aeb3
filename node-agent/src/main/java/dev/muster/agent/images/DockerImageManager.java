package dev.muster.agent.images;

import dev.muster.agent.docker.BlockingCallExecutor;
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
 * The {@link ImageManager} for a Docker engine. Tasks that need the same image share one pull,
 * which lasts until the image is present or no task needs it.
 */
final class DockerImageManager implements ImageManager {
  private final Context context;
  private final PullTimeouts timeouts;
  private final Consumer<String> onChange;
  private final BlockingCallExecutor executor;
  private final LocalImageFinder local;
  private final PullAttemptRunner attempts;
  private final DigestResolver resolver;
  private final RollbackImageTagger rollbackTagger;
  private final ImageGarbageCollector garbageCollector;
  private final Map<String, Subscription> subscriptions = new HashMap<>();

  /** The pulls whose image is not present yet. */
  private final Map<ImageRequest, SharedPull> unfinished = new HashMap<>();

  private record Subscription(TaskImage image, SharedPull shared) {}

  DockerImageManager(
      Context context,
      DockerConnection engine,
      PulledImageList pulled,
      PullTimeouts timeouts,
      MeterRegistry metrics,
      Consumer<String> onChange) {
    this.context = context;
    this.timeouts = timeouts;
    this.onChange = onChange;
    executor = new BlockingCallExecutor(context, engine);
    local = new LocalImageFinder(executor, pulled, timeouts.engineRequest());
    attempts = new PullAttemptRunner(context.owner(), executor, timeouts, metrics);
    var imageStore = new EngineImageStore(context, executor, engine.isLocal());
    var hub =
        new DockerHubDigestCheck(
            context.owner(), imageStore, DockerHubDigestCheck.HUB, timeouts.engineRequest());
    resolver = new DigestResolver(executor, local, hub, timeouts.engineRequest());
    rollbackTagger = new RollbackImageTagger(imageStore);
    garbageCollector =
        new ImageGarbageCollector(
            context, imageStore, pulled, rollbackTagger, timeouts.diskCheckInterval(), metrics);
  }

  @Override
  public void require(String taskId, TaskImage image) {
    Subscription before = subscriptions.get(taskId);
    if (before != null && before.image().equals(image)) return;
    ImageRequest request = ImageRequest.of(image.name(), image.pin());
    if (before == null || !before.shared().satisfies(request)) {
      release(taskId);
      subscribe(taskId, image);
      return;
    }
    SharedPull shared = before.shared();
    subscriptions.put(taskId, new Subscription(image, shared));
    boolean credentialChanged = !image.credential().equals(before.image().credential());
    if (shared.isPresent() || (!credentialChanged && image.revision() <= before.image().revision()))
      return;
    if (credentialChanged) {
      // A rate limit applies to an account, so it may not hold for another credential, or for none.
      String registry = image.credential().getRegistry();
      if (registry.isEmpty()) registry = before.image().credential().getRegistry();
      attempts.limiter(registry).resetBreaker();
    }
    shared.pull.begin(image.credential());
  }

  @Override
  public void release(String taskId) {
    Subscription subscription = subscriptions.remove(taskId);
    if (subscription == null) return;
    SharedPull shared = subscription.shared();
    shared.tasks.remove(taskId);
    if (shared.tasks.isEmpty() && unfinished.remove(shared.request, shared)) shared.pull.end();
  }

  @Override
  public ImageState state(String taskId) {
    Subscription subscription = subscriptions.get(taskId);
    if (subscription == null) throw new IllegalStateException("task " + taskId + " wants no image");
    return subscription.shared().pull.state();
  }

  @Override
  public void onImageGone(String taskId) {
    Subscription subscription = subscriptions.get(taskId);
    if (subscription == null || !subscription.shared().isPresent()) return;
    release(taskId);
    subscribe(taskId, subscription.image());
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
                attempts.limiter(ImageName.parse(request.getImage()).registry()).resetBreaker();
            });
  }

  @Override
  public void retainImages(Assignments assignments) {
    RequiredImages required = RequiredImages.of(assignments);
    rollbackTagger.setKeptImages(assignments.getPosition().getClusterId(), required.forRollback());
    garbageCollector.setRequired(required);
  }

  @Override
  public Future<Boolean> freeDiskSpace() {
    return garbageCollector.freeDiskSpace(1);
  }

  @Override
  public void close() {
    garbageCollector.close();
    List.copyOf(subscriptions.keySet()).forEach(this::release);
    executor.close();
  }

  private void subscribe(String taskId, TaskImage image) {
    SharedPull shared =
        unfinished.computeIfAbsent(ImageRequest.of(image.name(), image.pin()), SharedPull::new);
    shared.tasks.add(taskId);
    subscriptions.put(taskId, new Subscription(image, shared));
    shared.pull.begin(image.credential());
  }

  /** One pull and the tasks that share it. */
  private final class SharedPull {
    private final Set<String> tasks = new LinkedHashSet<>();
    private final ImageRequest request;
    private final ImagePull pull;
    private boolean notifyScheduled;

    SharedPull(ImageRequest request) {
      this.request = request;
      pull =
          new ImagePull(
              request,
              context.owner(),
              local,
              attempts,
              garbageCollector,
              timeouts,
              this::onPullChanged);
    }

    boolean isPresent() {
      return pull.state().phase() == ImageState.Phase.PRESENT;
    }

    boolean satisfies(ImageRequest wanted) {
      return wanted.equals(request)
          || (isPresent() && wanted.isSatisfiedBy(request, pull.state().image()));
    }

    private void onPullChanged() {
      if (isPresent() && unfinished.remove(request, this))
        rollbackTagger.onImagePresent(pull.state().image());
      if (notifyScheduled) return;
      notifyScheduled = true;
      context.runOnContext(
          v -> {
            notifyScheduled = false;
            List.copyOf(tasks).stream().filter(subscriptions::containsKey).forEach(onChange);
          });
    }
  }
}
