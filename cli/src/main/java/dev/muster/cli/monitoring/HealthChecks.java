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
 * A process's liveness and readiness checks. It is alive while its event loops respond, so that a restart would not help, and ready while it can do its work.
 */
public final class HealthChecks {
  private record Loop(String service, Context context) {}

  private final Map<String, BooleanSupplier> conditions = new ConcurrentSkipListMap<>();
  private final List<Loop> loops = new CopyOnWriteArrayList<>();
  private final Duration patience;

  /**
   * A service counts as hung if its event loop does not respond within the timeout.
   */
  public HealthChecks(Duration patience) {
    this.patience = patience;
  }

  /**
   * Adds a readiness condition. Any thread may evaluate it, so it must not block.
   */
  public void readyWhen(String name, BooleanSupplier condition) {
    conditions.put(name, condition);
  }

  public void aliveWhile(String service, Context answering) {
    loops.add(new Loop(service, answering));
  }

  /**
   * Returns the names of the readiness conditions that are false.
   */
  public List<String> unmet() {
    return conditions.entrySet().stream()
        .filter(condition -> !condition.getValue().getAsBoolean())
        .map(Map.Entry::getKey)
        .toList();
  }

  /**
   * Returns the names of the services whose event loop does not respond.
   */
  Future<List<String>> hung() {
    List<Future<String>> answers = loops.stream().map(this::ask).toList();
    return Future.all(answers)
        .map(all -> answers.stream().map(Future::result).filter(name -> !name.isEmpty()).toList());
  }

  private Future<String> ask(Loop loop) {
    var answer = new CompletableFuture<String>();
    loop.context().runOnContext(turn -> answer.complete(""));
    return Future.fromCompletionStage(
        answer.completeOnTimeout(loop.service(), patience.toMillis(), TimeUnit.MILLISECONDS));
  }
}
