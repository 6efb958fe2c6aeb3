package dev.muster.gateway;

import dev.muster.model.view.ClusterView;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.WorkerExecutor;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * Runs dry runs on a copy of the view, one at a time, on a thread of their own. They run the
 * scheduler, which on the gateway's event loop would delay the agents' heartbeats.
 */
final class DryRunExecutor {
  private final ClusterView view;
  private final WorkerExecutor worker;

  DryRunExecutor(Vertx vertx, ClusterView view) {
    this.view = view;
    this.worker = vertx.createSharedWorkerExecutor("muster-dry-run", 1);
  }

  <T> Future<T> run(Function<ClusterView, T> dryRun) {
    Supplier<ClusterView> snapshot = view.snapshot();
    return worker.executeBlocking(() -> dryRun.apply(snapshot.get()), /* ordered= */ false);
  }
}
