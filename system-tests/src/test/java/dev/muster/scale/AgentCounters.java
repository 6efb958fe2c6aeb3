package dev.muster.scale;

import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;

/** Thread-safe counters that the simulated agents update and the measuring thread reads. */
final class AgentCounters {
  private final AtomicLong running = new AtomicLong();
  private final AtomicLong assigned = new AtomicLong();
  private final Map<String, CompletableFuture<Long>> awaited = new ConcurrentHashMap<>();
  private final AtomicLong longestSilence = new AtomicLong();
  private volatile String broken;

  void running(long change) {
    running.addAndGet(change);
  }

  /** Throws if an agent has lost its stream, since no figure would then be true. */
  void requireStreams() {
    if (broken != null) throw new IllegalStateException("the stream of " + broken + " has ended");
  }

  long running() {
    requireStreams();
    return running.get();
  }

  void assigned(String templateId) {
    assigned.incrementAndGet();
    CompletableFuture<Long> first =
        awaited.remove(templateId.substring(0, templateId.lastIndexOf('.')));
    if (first != null) first.complete(System.nanoTime());
  }

  long assigned() {
    return assigned.get();
  }

  /** Gives {@link System#nanoTime} as a task of the service next reaches an agent. */
  CompletableFuture<Long> assignment(String service) {
    return awaited.computeIfAbsent(service, first -> new CompletableFuture<>());
  }

  void silence(long millis) {
    longestSilence.accumulateAndGet(millis, Math::max);
  }

  /** That any agent has had from the manager, to the heartbeat. */
  long longestSilenceMillis() {
    return longestSilence.get();
  }

  void broken(String node) {
    broken = node;
  }
}
