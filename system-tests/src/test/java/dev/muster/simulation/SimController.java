package dev.muster.simulation;

import static dev.muster.simulation.InvariantViolation.Promise.THE_CLUSTER_CONVERGES;

import dev.muster.model.view.Proposal;
import dev.muster.model.view.ProposalBatcher;
import dev.muster.model.view.Reconciler;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ViewChanges;
import dev.muster.store.v1.Batch;
import dev.muster.store.v1.Condition;
import dev.muster.store.v1.Key;
import dev.muster.store.v1.LeaseRecord;
import dev.muster.store.v1.Write;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Runs the real scheduler or reaper, with a model of the production reconcile loop and lease. */
final class SimController<S> {
  private static final long BEAT = 1_000;
  private static final long PRESENCE = 3_000;
  private static final int MOST_COMMITS_IN_A_ROW = 200;

  final SimProcess life;
  final SimReplica replica;
  final String name;
  private final Simulation sim;
  private final SimManager manager;
  private final String role;
  private final Key lease;
  private final Reconciler<S> reconciler;
  private final BatchAuthor author;
  private final Runnable work;
  private final Set<S> queue = new LinkedHashSet<>();
  private final Map<S, Instant> alarms = new HashMap<>();
  private long epoch;
  private boolean committing;
  private int commitsInARow;

  SimController(Simulation sim, SimManager manager, String role, Reconciler<S> reconciler) {
    this.sim = sim;
    this.manager = manager;
    this.role = role;
    this.reconciler = reconciler;
    name = role + "-" + sim.dice.between(100_000, 999_999);
    lease = RecordKind.LEASE.key(role);
    author = new BatchAuthor(name, false);
    life = new SimProcess(sim.time);
    replica = new SimReplica(sim, manager, life, true, this::changed);
    work = life.merging(sim.dice::delay, this::work);
    life.every(BEAT, this::beat);
  }

  /** Whether it believes that it holds the lease. */
  boolean acts() {
    return epoch != 0 && replica.view.version(lease) == epoch;
  }

  void sweep() {
    if (acts()) wake(reconciler.subjects(replica.view));
  }

  void loseWakeUps() {
    queue.clear();
  }

  private void changed() {
    ViewChanges touched = replica.view.takeChanges();
    if (acts() && !touched.isEmpty()) wake(reconciler.affectedSubjects(replica.view, touched));
  }

  private void wake(Collection<S> subjects) {
    queue.addAll(subjects);
    work.run();
  }

  private void work() {
    if (committing || !acts()) return;
    var round = new ProposalBatcher(replica.view);
    List<S> authors = new ArrayList<>();
    List<S> decided = new ArrayList<>();
    long mostAuthors = sim.dice.between(1, 4);
    while (!queue.isEmpty() && authors.size() < mostAuthors) {
      S subject = queue.iterator().next();
      queue.remove(subject);
      Proposal proposal = round.propose(sim.time.now());
      reconciler.decide(subject, proposal);
      sim.trace.note(name, "decides", subject);
      if (proposal.isEmpty()) {
        rest(subject, proposal.wakeTime());
      } else {
        round.add(proposal.toBatch());
        authors.add(subject);
      }
      if (!authors.isEmpty()) decided.add(subject);
    }
    Batch batch = round.end();
    if (!authors.isEmpty()) commit(batch, authors, decided);
  }

  private void rest(S subject, Optional<Instant> wakeTime) {
    commitsInARow = 0;
    Instant time = wakeTime.orElse(Instant.MAX);
    if (time.equals(alarms.put(subject, time)) || wakeTime.isEmpty()) return;
    life.after(
        sim.time.until(time),
        () -> {
          if (alarms.remove(subject, time)) wake(List.of(subject));
        });
  }

  private void commit(Batch batch, List<S> authors, List<S> decided) {
    THE_CLUSTER_CONVERGES.require(
        ++commitsInARow < MOST_COMMITS_IN_A_ROW, "%s never rests from %s", name, authors);
    if (sim.quorum.truth.version(lease) != epoch) sim.trace.note(name, "acts under an old lease");
    committing = true;
    replica.commit(
        author,
        batch.toBuilder().addConditions(0, condition(epoch)).build(),
        (fate, index) -> {
          committing = false;
          if (fate == SimReplica.Fate.UNKNOWN) epoch = 0;
          wake(fate == SimReplica.Fate.APPLIED ? authors : decided);
        });
  }

  private void beat() {
    if (manager.cut.on()) return;
    sim.signsOfLife.put(name, sim.time.millis());
    if (committing || acts() || replica.view.index() == 0) return;
    String holder =
        replica.view.find(RecordKind.LEASE, role).map(LeaseRecord::getHolder).orElse(name);
    if (holder.equals(name) || sim.time.millis() - sim.signsOfLife.get(holder) > PRESENCE) claim();
  }

  private void claim() {
    var record = LeaseRecord.newBuilder().setRole(role).setHolder(name).build();
    committing = true;
    replica.commit(
        author,
        Batch.newBuilder()
            .addConditions(condition(replica.view.version(lease)))
            .addWrites(Write.newBuilder().setKey(lease).setEntry(RecordKind.LEASE.wrap(record)))
            .build(),
        (fate, index) -> {
          committing = false;
          if (fate != SimReplica.Fate.APPLIED) return;
          epoch = index;
          sweep();
        });
  }

  private Condition condition(long version) {
    return Condition.newBuilder().setKey(lease).setVersion(version).build();
  }
}
