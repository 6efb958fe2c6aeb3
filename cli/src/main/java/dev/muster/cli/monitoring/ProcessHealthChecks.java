package dev.muster.cli.monitoring;

import io.vertx.core.Context;
import io.vertx.core.Future;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;

/**
 * A process's liveness and readiness checks. It is alive while its event loops respond, so that a
 * restart would not help, and ready while it can do its work.
 */
public final class ProcessHealthChecks {
  private record ServiceLoop(String service, Context context) {}

  private final Map<String, BooleanSupplier> conditions = new ConcurrentSkipListMap<>();
  private final List<ServiceLoop> loops = new CopyOnWriteArrayList<>();
  private final Duration timeout;

  /** A service counts as hung if its event loop does not respond within the timeout. */
  public ProcessHealthChecks(Duration timeout) {
    this.timeout = timeout;
  }

  /** Adds a readiness condition. Any thread may evaluate it, so it must not block. */
  public void readyWhen(String name, BooleanSupplier condition) {
    conditions.put(name, condition);
  }

  public void addLivenessCheck(String service, Context context) {
    loops.add(new ServiceLoop(service, context));
  }

  public void removeLivenessCheck(String service, Context context) {
    loops.remove(new ServiceLoop(service, context));
  }

  /** Returns the names of the readiness conditions that are false. */
  public List<String> unmetConditions() {
    return conditions.entrySet().stream()
        .filter(condition -> !condition.getValue().getAsBoolean())
        .map(Map.Entry::getKey)
        .toList();
  }

  /** Returns the names of the services whose event loop does not respond. */
  Future<List<String>> findHungServices() {
    List<Future<String>> answers = loops.stream().map(this::probe).toList();
    return Future.all(answers)
        .map(all -> answers.stream().map(Future::result).filter(name -> !name.isEmpty()).toList());
  }

  private Future<String> probe(ServiceLoop loop) {
    var answer = new CompletableFuture<String>();
    loop.context().runOnContext(ignored -> answer.complete(""));
    return Future.fromCompletionStage(
        answer.completeOnTimeout(loop.service(), timeout.toMillis(), TimeUnit.MILLISECONDS));
  }
}
