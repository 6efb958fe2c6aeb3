package dev.muster.agent.images;

import dev.muster.agent.docker.BlockingCallExecutor;
import dev.muster.agent.docker.EngineConnection;
import dev.muster.protocol.v1.Assignments;
import dev.muster.protocol.v1.ResolveReply;
import dev.muster.protocol.v1.ResolveRequest;
import dev.muster.registry.DockerCredentialHelper;
import dev.muster.rules.ImageName;
import io.micrometer.core.instrument.MeterRegistry;
import io.vertx.core.Context;
import io.vertx.core.Future;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.OptionalDouble;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;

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
  private final EngineImageStore imageStore;
  private final PullAttemptRunner attempts;
  private final ShippedImageLoader shipped;
  private final DigestResolver resolver;
  private final RollbackImageTagger rollbackTagger;
  private final ImageGarbageCollector garbageCollector;
  private final Map<String, Subscription> subscriptions = new HashMap<>();

  /** The pulls whose image is not present yet. */
  private final Map<PullKey, ImagePull> unfinished = new HashMap<>();

  /** The pulls whose change is yet to be passed to the callback. */
  private final Set<ImagePull> toAnnounce = new HashSet<>();

  private record Subscription(TaskImageWithCredential image, ImagePull pull) {}

  /** Keeps owners' pulls apart, so that one stack's login never pulls for another stack. */
  private record PullKey(ImageRequest request, String loginOwner) {}

  DockerImageManager(
      Context context,
      EngineConnection engine,
      PulledImageList pulled,
      ImageTransfers transfers,
      PullTimeouts timeouts,
      Map<String, DockerCredentialHelper> credentialHelpers,
      MeterRegistry metrics,
      Consumer<String> onChange) {
    this.context = context;
    this.timeouts = timeouts;
    this.onChange = onChange;
    executor = new BlockingCallExecutor(context, engine);
    local = new LocalImageFinder(executor, pulled, timeouts.engineRequest());
    var fallback = new LoginFallback(context, credentialHelpers);
    attempts = new PullAttemptRunner(context.owner(), executor, fallback, timeouts, metrics);
    imageStore = new EngineImageStore(context, executor, engine.isLocal());
    shipped = new ShippedImageLoader(context, transfers, executor, imageStore);
    var manifests =
        new ManifestCheck(
            new RegistryClient(
                context.owner(), imageStore, RegistryClient.HUB, RegistryClient.CERTIFICATES),
            timeouts.engineRequest());
    resolver = new DigestResolver(executor, local, manifests, fallback, timeouts.engineRequest());
    rollbackTagger = new RollbackImageTagger(imageStore);
    garbageCollector =
        new ImageGarbageCollector(
            context, imageStore, pulled, rollbackTagger, timeouts.diskCheckInterval(), metrics);
  }

  @Override
  public void require(String taskId, TaskImageWithCredential image) {
    Subscription before = subscriptions.get(taskId);
    if (before != null && before.image().equals(image)) return;
    ImageRequest request = ImageRequest.of(image.name(), image.pin());
    if (before == null || !before.pull().satisfies(request)) {
      release(taskId);
      subscribe(taskId, image);
      return;
    }
    ImagePull pull = before.pull();
    subscriptions.put(taskId, new Subscription(image, pull));
    PullLogins earlier = before.image().logins();
    boolean loginsChanged = !image.logins().equals(earlier);
    if (pull.isPresent() || (!loginsChanged && image.revision() <= before.image().revision()))
      return;
    // A rate limit applies to an account, so it may not hold for another login, or for none.
    if (loginsChanged)
      Stream.concat(earlier.inOrder().stream(), image.logins().inOrder().stream())
          .forEach(login -> attempts.limiter(login.getRegistry()).resetBreaker());
    if (image.logins().owner().equals(earlier.owner())) {
      pull.begin(image.logins());
    } else {
      release(taskId);
      subscribe(taskId, image);
    }
  }

  @Override
  public void release(String taskId) {
    Subscription subscription = subscriptions.remove(taskId);
    if (subscription == null) return;
    ImagePull pull = subscription.pull();
    pull.tasks().remove(taskId);
    if (pull.tasks().isEmpty() && unfinished.values().remove(pull)) pull.end();
  }

  @Override
  public ImagePullState state(String taskId) {
    Subscription subscription = subscriptions.get(taskId);
    if (subscription == null) throw new IllegalStateException("task " + taskId + " wants no image");
    return subscription.pull().state();
  }

  @Override
  public void onImageGone(String taskId) {
    Subscription subscription = subscriptions.get(taskId);
    if (subscription == null || !subscription.pull().isPresent()) return;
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
    ImagesToKeep required = ImagesToKeep.of(assignments);
    rollbackTagger.setKeptImages(assignments.getPosition().getClusterId(), required.forRollback());
    garbageCollector.setRequired(required);
    shipped.setRequired(required);
  }

  @Override
  public Future<Boolean> freeDiskSpace() {
    return garbageCollector.freeDiskSpace(1);
  }

  @Override
  public Future<OptionalDouble> diskUsage() {
    return imageStore.diskUsage();
  }

  @Override
  public void close() {
    garbageCollector.close();
    shipped.close();
    List.copyOf(subscriptions.keySet()).forEach(this::release);
    executor.close();
  }

  private void subscribe(String taskId, TaskImageWithCredential image) {
    var key = new PullKey(ImageRequest.of(image.name(), image.pin()), image.logins().owner());
    ImagePull pull = unfinished.computeIfAbsent(key, absent -> newPull(key.request()));
    pull.tasks().add(taskId);
    subscriptions.put(taskId, new Subscription(image, pull));
    pull.begin(image.logins());
  }

  private ImagePull newPull(ImageRequest request) {
    return new ImagePull(
        request,
        context,
        local,
        attempts,
        shipped,
        garbageCollector,
        timeouts,
        this::onPullChanged);
  }

  private void onPullChanged(ImagePull pull) {
    if (pull.isPresent() && unfinished.values().remove(pull))
      rollbackTagger.onImagePresent(pull.state().image());
    if (!toAnnounce.add(pull)) return;
    context.runOnContext(
        turn -> {
          toAnnounce.remove(pull);
          List.copyOf(pull.tasks()).stream().filter(subscriptions::containsKey).forEach(onChange);
        });
  }
}
