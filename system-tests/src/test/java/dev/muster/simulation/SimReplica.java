package dev.muster.simulation;

import dev.muster.model.view.ClusterView;
import dev.muster.store.v1.Batch;
import dev.muster.store.v1.BatchOutcome;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.BiConsumer;

/**
 * One process's view of the state, and its commits. Its records and its reports can lag
 * independently.
 */
final class SimReplica {
  private static final long COMMIT_PATIENCE = 10_000;
  private static final long RETRY = 2_000;

  /** What became of a commit, as far as its maker knows. */
  enum Fate {
    APPLIED,
    CONFLICT,
    UNKNOWN
  }

  final ClusterView view = new ClusterView();
  final Outage recordsStall = new Outage();
  final Outage reportsStall = new Outage();
  private final Simulation sim;
  private final SimManager manager;
  private final SimProcess life;
  private final boolean readsCopy;
  private final Runnable watcher;
  private final Runnable readRecords;
  private final Runnable readReports;
  private final List<Commit> commits = new ArrayList<>();
  private int reportsRead;

  SimReplica(
      Simulation sim, SimManager manager, SimProcess life, boolean readsCopy, Runnable watcher) {
    this.sim = sim;
    this.manager = manager;
    this.life = life;
    this.readsCopy = readsCopy;
    this.watcher = watcher;
    reportsRead = sim.copy.intactFrom();
    readRecords = life.merging(sim.dice::delay, this::readRecords);
    readReports = life.merging(sim.dice::delay, this::readReports);
    recordsChanged();
    reportsChanged();
  }

  void recordsChanged() {
    readRecords.run();
  }

  void reportsChanged() {
    if (readsCopy) readReports.run();
  }

  /** Sends the batch until it is answered and the view shows as much, or the time is up. */
  void commit(BatchAuthor author, Batch batch, BiConsumer<Fate, Long> then) {
    var commit =
        new Commit(author, batch.toBuilder().setRequestId(sim.quorum.newRequestId()).build(), then);
    commits.add(commit);
    life.after(COMMIT_PATIENCE, () -> commit.end(Fate.UNKNOWN, 0));
    commit.send();
  }

  private void readRecords() {
    if (recordsStall.on() || manager.cut.on()) return;
    List<Batch> log = sim.quorum.log;
    while (view.index() < log.size())
      view.apply(view.index() + 1, log.get((int) view.index()).getWritesList());
    watcher.run();
    List.copyOf(commits).forEach(Commit::endIfShown);
  }

  private void readReports() {
    if (reportsStall.on() || manager.cut.on()) return;
    while (reportsRead < sim.copy.feed.size()) sim.copy.feed.get(reportsRead++).accept(view);
    watcher.run();
  }

  private final class Commit {
    private final BatchAuthor author;
    private final Batch batch;
    private final BiConsumer<Fate, Long> then;
    private Optional<BatchOutcome> answer = Optional.empty();

    Commit(BatchAuthor author, Batch batch, BiConsumer<Fate, Long> then) {
      this.author = author;
      this.batch = batch;
      this.then = then;
    }

    void send() {
      if (answer.isPresent() || !commits.contains(this)) return;
      sim.quorum.send(
          manager, author, batch, outcome -> life.after(sim.dice.delay(), () -> answered(outcome)));
      life.after(RETRY, this::send);
    }

    void endIfShown() {
      answer
          .filter(outcome -> view.index() >= outcome.getIndex())
          .ifPresent(
              outcome ->
                  end(outcome.hasConflict() ? Fate.CONFLICT : Fate.APPLIED, outcome.getIndex()));
    }

    void end(Fate fate, long index) {
      if (!commits.remove(this)) return;
      if (fate == Fate.UNKNOWN) sim.trace.note(author.name(), "gives up on a commit");
      then.accept(fate, index);
    }

    private void answered(BatchOutcome outcome) {
      answer = Optional.of(outcome);
      endIfShown();
    }
  }
}
