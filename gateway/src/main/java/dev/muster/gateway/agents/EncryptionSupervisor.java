package dev.muster.gateway.agents;

import dev.muster.gateway.leader.LeaderTracker;
import dev.muster.model.command.EncryptionReconciler;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.state.commit.CommitQueue;
import io.vertx.core.Vertx;
import java.time.Duration;
import java.time.Instant;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Commits the decisions of {@link EncryptionReconciler} while this gateway leads. */
record EncryptionSupervisor(
    Vertx vertx, ClusterView view, CommitQueue commits, LeaderTracker leader) {
  private static final Logger LOG = LoggerFactory.getLogger(EncryptionSupervisor.class);
  private static final Duration INTERVAL = Duration.ofSeconds(1);

  /** Runs until the calling verticle is undeployed. */
  void schedule() {
    vertx.setTimer(INTERVAL.toMillis(), fired -> reconcile());
  }

  private void reconcile() {
    var trial = new Proposal(view, Instant.now());
    if (leader.leads()) EncryptionReconciler.decide(trial);
    if (trial.isEmpty()) {
      schedule();
      return;
    }
    commits
        .submitInternal(EncryptionReconciler::decide)
        .onFailure(cause -> LOG.warn("Cannot record the nodes' encryption: {}", cause.getMessage()))
        .onComplete(done -> schedule());
  }
}
