package dev.muster.agent.images;

import static java.time.Duration.ofMillis;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;

import dev.muster.agent.docker.EngineConnection;
import dev.muster.api.v1.PinnedImage;
import dev.muster.api.v1.Problem;
import dev.muster.api.v1.RegistryCredential;
import dev.muster.registry.DockerCredentialHelper;
import dev.muster.store.v1.ProblemReport;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import io.vertx.core.Context;
import io.vertx.core.Vertx;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.io.TempDir;

/**
 * Base class for tests of the real image manager against a scripted engine, with short timeouts.
 */
abstract class ImagesFixture {
  static final String WEB = "r.test/web:1";
  static final String DIGEST = "sha256:" + "d".repeat(64);
  static final String WEB_BY_DIGEST = "r.test/web@" + DIGEST;
  static final PinnedImage NO_PIN = PinnedImage.getDefaultInstance();
  static final PullLogins ANONYMOUS = PullLogins.NONE;
  static final RegistryCredential LOGIN =
      RegistryCredential.newBuilder()
          .setRegistry("r.test")
          .setUsername("ci")
          .setPassword("s3cret")
          .build();
  static final PullLogins LOGGED_IN = new PullLogins("", List.of(LOGIN));
  static final Duration NEVER = Duration.ofHours(1);

  final Vertx vertx = Vertx.vertx();
  final ScriptedEngine engine = new ScriptedEngine(vertx);
  final MeterRegistry metrics = new SimpleMeterRegistry();
  @TempDir Path folder;
  final Map<String, DockerCredentialHelper> helpers = new HashMap<>();
  Duration budget = NEVER;
  Duration stall = NEVER;
  Duration retry = ofMillis(10);
  Duration pause = ofMillis(20);
  Duration answer = Duration.ofSeconds(20);

  final Context context = vertx.getOrCreateContext();
  final EngineConnection connection = EngineConnection.to(engine.host());

  /** Filled by the change callback alone, so every test also shows that it is called. */
  private final Map<String, ImagePullState> told = new ConcurrentHashMap<>();

  private ImageManager images;
  private ImageTransfers transfers;

  @AfterEach
  void stop() {
    run(ImageManager::close);
    connection.close();
    vertx.close().await();
  }

  <T> T call(Function<ImageManager, T> action) {
    var result = new CompletableFuture<T>();
    if (images == null) {
      var times =
          new PullTimeouts(
              budget, stall, retry, retry, ofMillis(20), pause, ofMillis(10), answer, NEVER);
      images =
          new DockerImageManager(
              context,
              connection,
              assertDoesNotThrow(() -> PulledImageList.read(folder)),
              transfers(),
              times,
              helpers,
              metrics,
              task -> told.put(task, images.state(task)));
    }
    return result
        .completeAsync(() -> action.apply(images), work -> context.runOnContext(v -> work.run()))
        .join();
  }

  ImageTransfers transfers() {
    if (transfers == null)
      transfers =
          new ImageTransfers(context, assertDoesNotThrow(() -> ShippedImageStore.open(folder)));
    return transfers;
  }

  void run(Consumer<ImageManager> action) {
    call(
        it -> {
          action.accept(it);
          return it;
        });
  }

  void want(String task, String name, PinnedImage pin) {
    run(it -> it.require(task, new TaskImageWithCredential(name, pin, 1, ANONYMOUS)));
  }

  ImagePullState awaitState(String task, Predicate<ImagePullState> condition) {
    return Awaitility.await()
        .pollInterval(ofMillis(5))
        .atMost(Duration.ofSeconds(30))
        .until(() -> told.get(task), state -> state != null && condition.test(state));
  }

  ImagePullState awaitPresent(String task) {
    return awaitState(task, state -> state.phase() == ImagePullState.Phase.PRESENT);
  }

  Problem awaitProblem(String task, Predicate<Problem> condition) {
    return blocking(awaitState(task, state -> blocking(state).filter(condition).isPresent()))
        .orElseThrow();
  }

  static void awaitTrue(Callable<Boolean> condition) {
    Awaitility.await().pollInterval(ofMillis(5)).until(condition);
  }

  private static Optional<Problem> blocking(ImagePullState state) {
    return state.problemReports().stream()
        .map(ProblemReport::getProblem)
        .filter(problem -> problem.getCause() == state.blockedBy())
        .findFirst();
  }
}
