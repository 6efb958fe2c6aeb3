package dev.muster.simulation;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.muster.model.view.ClusterView;
import dev.muster.state.ledger.OpenLedger;
import dev.muster.store.v1.Batch;
import dev.muster.store.v1.BatchOutcome;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/**
 * The whole ledger as one unit: the real state machine, behind a network that loses, delays and
 * repeats batches and their responses. Consensus is Ratis's job, and is not simulated.
 */
final class SimLedger {
  /** Every applied batch. That at position n has the index n + 1. */
  final List<Batch> log = new ArrayList<>();

  /** The records as they are, with no report. */
  final ClusterView truth = new ClusterView();

  final Outage outage = new Outage();
  final ReleaseInvariants releases;
  private final Simulation sim;
  private final OpenLedger ledger = new OpenLedger();
  private final LedgerInvariants promises;
  private long requests;

  SimLedger(Simulation sim) {
    this.sim = sim;
    promises = new LedgerInvariants(sim, truth);
    releases = new ReleaseInvariants(sim, truth);
  }

  boolean reached() {
    return !outage.on() && sim.election.decides();
  }

  String newRequestId() {
    return Long.toString(++requests);
  }

  /** The answer may never come, or come twice. */
  void send(SimManager from, BatchAuthor author, Batch batch, Consumer<BatchOutcome> answer) {
    if (!from.hasQuorum() || sim.dice.mishap(50)) {
      sim.trace.note(from.name, "loses a batch");
      return;
    }
    boolean late = sim.dice.mishap(100);
    sim.time.after(
        late ? sim.dice.between(5_000, 20_000) : sim.dice.delay(),
        () -> {
          if (!reached()) return;
          BatchOutcome outcome = apply(author, batch);
          if (from.hasQuorum() && !sim.dice.mishap(50)) answer.accept(outcome);
        });
  }

  @CanIgnoreReturnValue
  BatchOutcome apply(BatchAuthor author, Batch batch) {
    // Giving events their ids is dear, and no decision reads them.
    BatchOutcome outcome = ledger.apply(batch.toBuilder().clearEvents().build());
    if (ledger.index() == log.size()) {
      sim.trace.note(author.name(), outcome.hasConflict() ? "meets a conflict" : "repeats a batch");
      return outcome;
    }
    log.add(batch);
    sim.trace.note(author.name(), "commits", log.size());
    batch.getWritesList().forEach(write -> sim.trace.note(author.name(), "writes", write));
    promises.before(author, batch);
    truth.apply(log.size(), batch.getWritesList());
    promises.after(truth.takeChanges());
    releases.after(batch);
    sim.replicas().forEach(SimReplica::recordsChanged);
    return outcome;
  }
}
