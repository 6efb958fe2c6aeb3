package dev.muster.state;

import io.vertx.core.Context;
import io.vertx.core.Future;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.awaitility.Awaitility;
import org.awaitility.core.ThrowingRunnable;

/** Waits for futures and assertions, with a timeout so long that only a real failure reaches it. */
public final class Waits {
  private static final Duration PATIENCE = Duration.ofSeconds(30);

  private Waits() {}

  public static <T> T result(Future<T> future) {
    return result(future.toCompletionStage());
  }

  public static <T> T result(CompletionStage<T> stage) {
    return stage.toCompletableFuture().orTimeout(PATIENCE.toSeconds(), TimeUnit.SECONDS).join();
  }

  public static <T> T on(Context context, Supplier<T> work) {
    return result(
        CompletableFuture.supplyAsync(work, task -> context.runOnContext(nothing -> task.run())));
  }

  public static void eventually(ThrowingRunnable assertion) {
    Awaitility.await()
        .atMost(PATIENCE)
        .pollInterval(Duration.ofMillis(10))
        .dontCatchUncaughtExceptions()
        .untilAsserted(assertion);
  }
}
