package dev.muster.faults;

import com.google.common.util.concurrent.Uninterruptibles;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;

/**
 * Threads that each repeat a step until they are told to stop. The first failure stops them all.
 */
final class RepeatingThreads implements AutoCloseable {
  private final ExecutorService threads = Executors.newCachedThreadPool();
  private final CompletableFuture<Void> over = new CompletableFuture<>();

  void repeat(Duration pause, Runnable step) {
    threads.execute(
        () -> {
          try {
            do {
              step.run();
            } while (pass(pause));
          } catch (RuntimeException | AssertionError failure) {
            over.obtrudeException(failure);
          }
        });
  }

  /** Lets the time pass, unless the run is over. Throws any thread's failure. */
  boolean pass(Duration time) {
    return over.thenApply(stopped -> false)
        .completeOnTimeout(true, time.toMillis(), TimeUnit.MILLISECONDS)
        .join();
  }

  @Override
  public void close() {
    over.complete(null);
    threads.shutdown();
    Uninterruptibles.awaitTerminationUninterruptibly(threads);
    over.join();
  }
}
