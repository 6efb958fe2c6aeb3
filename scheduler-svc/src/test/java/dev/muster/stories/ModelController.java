package dev.muster.stories;

import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.Reconciler;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.TaskView;
import dev.muster.store.v1.TaskRecord;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Runs a real scheduler or reaper on a view of its own. It reconciles only the subjects that have
 * been woken.
 */
final class ModelController<S> {
  /** The subject of each decision so far. */
  final List<S> decided = new ArrayList<>();

  private final Reconciler<S> reconciler;
  private final ModelLedger ledger;
  private final Set<S> queue = new LinkedHashSet<>();
  private final Map<S, Instant> alarms = new LinkedHashMap<>();
  private ClusterView view = new ClusterView();

  ModelController(Reconciler<S> reconciler, ModelLedger ledger) {
    this.reconciler = reconciler;
    this.ledger = ledger;
  }

  void readLedger() {
    while (view.index() < ledger.log.size())
      view.apply(view.index() + 1, ledger.log.get((int) view.index()).getWritesList());
    wake();
  }

  void readReports() {
    for (TaskRecord task : view.all(RecordKind.TASK))
      ledger.view.task(task.getId()).map(TaskView::report).ifPresent(view::observe);
    for (NodeView node : view.nodes())
      ledger.view.node(node.id()).map(NodeView::report).ifPresent(view::observe);
    wake();
  }

  /** Decides about one subject. Returns whether there was one. */
  boolean step(Instant now) {
    alarms
        .entrySet()
        .removeIf(
            alarm ->
                !now.isBefore(alarm.getValue())
                    && (queue.add(alarm.getKey()) || queue.contains(alarm.getKey())));
    if (queue.isEmpty()) return false;
    S subject = queue.iterator().next();
    queue.remove(subject);
    decided.add(subject);
    var proposal = new Proposal(view, now);
    reconciler.decide(subject, proposal);
    if (proposal.isEmpty()) {
      proposal.wakeTime().ifPresent(time -> alarms.put(subject, time));
    } else {
      ledger.commit(proposal);
      readLedger();
      queue.add(subject);
    }
    return true;
  }

  /** Its alarms are timers, which a jump of the clock leaves alone. */
  void followClock(Duration jump) {
    view.followClock(view.clockJumps().plus(jump));
    alarms.replaceAll((subject, time) -> time.plus(jump));
  }

  void loseWakeUps() {
    queue.clear();
  }

  void sweep() {
    queue.addAll(reconciler.subjects(view));
  }

  /** Its successor has the ledger's records, and no report until Hazelcast has them again. */
  void crash() {
    view = new ClusterView();
    queue.clear();
    alarms.clear();
    readLedger();
    sweep();
  }

  private void wake() {
    queue.addAll(reconciler.affectedSubjects(view, view.takeChanges()));
  }
}
