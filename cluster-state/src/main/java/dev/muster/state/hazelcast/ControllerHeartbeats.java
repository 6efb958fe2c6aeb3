package dev.muster.state.hazelcast;

import com.google.common.util.concurrent.ThreadFactoryBuilder;
import java.time.Duration;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * Controllers' heartbeats, as expiring entries in Hazelcast. They only tell a standby when to take
 * over a lease; safety never depends on them. No call blocks.
 */
public final class ControllerHeartbeats implements AutoCloseable {
  private static final int QUEUE_SIZE = 64;
  private static final ThreadFactory THREADS =
      new ThreadFactoryBuilder().setNameFormat("muster-presence").setDaemon(true).build();

  private final Supplier<HazelcastMaps> source;
  private final ExecutorService executor =
      new ThreadPoolExecutor(
          1, 1, 0, TimeUnit.SECONDS, new ArrayBlockingQueue<>(QUEUE_SIZE), THREADS);

  private final String node;

  /** Creates the heartbeat store for controllers that commit through the given manager. */
  public ControllerHeartbeats(Supplier<HazelcastMaps> source, String node) {
    this.node = node;
    this.source = source;
  }

  /** Marks the holder as alive for the lifetime, or as absent if its manager is not the leader. */
  public CompletableFuture<Void> heartbeat(String holder, Duration lifetime) {
    return run(
        maps -> {
          if (maps.isHostedBy(node))
            maps.presence().set(holder, new byte[0], lifetime.toMillis(), TimeUnit.MILLISECONDS);
          else maps.presence().delete(holder);
        });
  }

  public CompletableFuture<Void> withdraw(String holder) {
    return run(maps -> maps.presence().delete(holder));
  }

  public CompletableFuture<Boolean> isPresent(String holder) {
    return call(maps -> maps.presence().containsKey(holder));
  }

  @Override
  public void close() {
    executor.shutdownNow();
  }

  private CompletableFuture<Void> run(Consumer<HazelcastMaps> action) {
    return call(maps -> {
          action.accept(maps);
          return true;
        })
        .thenAccept(done -> {});
  }

  private <T> CompletableFuture<T> call(Function<HazelcastMaps, T> action) {
    try {
      return CompletableFuture.supplyAsync(() -> action.apply(source.get()), executor);
    } catch (RejectedExecutionException e) {
      return CompletableFuture.failedFuture(e);
    }
  }
}
