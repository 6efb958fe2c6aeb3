package dev.muster.reaper.plan;

import static dev.muster.api.v1.Cause.CAUSE_STUCK;
import static dev.muster.api.v1.DesiredState.DESIRED_STATE_KILL;
import static dev.muster.api.v1.DesiredState.DESIRED_STATE_STOP;
import static dev.muster.api.v1.EventKind.EVENT_KIND_REAPER;
import static dev.muster.api.v1.TaskState.TASK_STATE_LOST;
import static dev.muster.api.v1.TaskState.TASK_STATE_STOPPED;
import static dev.muster.api.v1.TaskState.TASK_STATE_STOPPING;
import static java.util.Comparator.comparing;

import com.google.protobuf.Timestamp;
import dev.muster.api.v1.DesiredState;
import dev.muster.api.v1.Problem;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.model.change.EventBuilders;
import dev.muster.model.placement.DataClaims;
import dev.muster.model.placement.DrainPeriod;
import dev.muster.model.placement.ServiceSlots;
import dev.muster.model.spec.TaskTemplates;
import dev.muster.model.status.ProblemAggregator;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.reaper.plan.TaskSweepRules.Host;
import dev.muster.reaper.plan.TaskSweepRules.Owner;
import dev.muster.rules.ProtoTimes;
import dev.muster.rules.TaskStates;
import dev.muster.store.v1.HistoryRecord;
import dev.muster.store.v1.NodeStatus;
import dev.muster.store.v1.ProblemHistoryEntry;
import dev.muster.store.v1.RevisionRecord;
import dev.muster.store.v1.TaskRecord;
import dev.muster.store.v1.TaskStatus;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Applies {@link TaskSweepRules} to one service's tasks, trims their history, and deletes a removed service once its tasks are gone.
 */
final class TaskSweep {
  // Limits the size of one batch. The rest follows as soon as the batch is committed.
  private static final int MOST_AT_ONCE = 1_000;

  private final Proposal proposal;
  private final ClusterView view;
  private final String name;
  private final Optional<ServiceView> service;
  private final ReaperConfig patience;
  private final List<TaskView> history = new ArrayList<>();
  private final List<TaskView> collected = new ArrayList<>();
  private int actions;

  TaskSweep(Proposal proposal, String name, ReaperConfig patience) {
    this.proposal = proposal;
    this.view = proposal.view();
    this.name = name;
    this.service = view.service(name);
    this.patience = patience;
  }

  void decide() {
    proposal.relyOn(RecordKind.SERVICE, name);
    Optional<ServiceView> present = service.filter(found -> !found.removed());
    List<TaskView> tasks = view.tasksOf(name);
    for (TaskView task : tasks) {
      if (actions < MOST_AT_ONCE) decide(task, present.isPresent() ? Owner.THERE : Owner.REMOVED);
    }
    if (present.isPresent()) {
      trimHistory(present.get());
      remember(present.get());
    } else if (collected.size() == tasks.size()) {
      collectService();
    }
  }

  private void decide(TaskView task, Owner owner) {
    Runnable action =
        switch (TaskSweepRules.verdict(task.desired(), task.state(), owner, host(task))) {
          case KEEP -> () -> {};
          case STOP ->
              () ->
                  write(
                      ordered(task, DESIRED_STATE_STOP, "its service was removed"),
                      ReaperAction.TASK_STOPPED);
          case DEADLINE -> () -> killIfOverdue(task);
          case SETTLE -> () -> settle(task);
          case WRITE_OFF -> () -> writeOff(task);
          case COLLECT ->
              () ->
                  collect(
                      task, owner == Owner.REMOVED ? "its service was removed" : "it never ran");
        };
    action.run();
  }

  private Host host(TaskView task) {
    if (!task.placed()) return Host.NONE;
    return view.node(task.nodeId())
        .map(node -> node.down() ? Host.DOWN : Host.UP)
        .orElse(Host.REMOVED);
  }

  private void killIfOverdue(TaskView task) {
    Instant ordered = ProtoTimes.instant(task.record().getOrderTime());
    // Fast path: no deadline is earlier than this, and nearly every task is done by then.
    if (!proposal.reached(ordered.plus(patience.stuckAfter()))) return;
    NodeStatus node = view.node(task.nodeId()).orElseThrow().report();
    // Until its agent has reported, a task that looks assigned may be running.
    if (node == null) return;
    Instant from = ProtoTimes.later(ordered, ProtoTimes.instant(node.getConnectTime()));
    if (task.wanted()) from = ProtoTimes.later(from, task.since());
    Instant due =
        ProtoTimes.later(from.plus(timeToStop(task)), ProtoTimes.instant(task.status().getDue()));
    Instant deadline = due.plus(patience.stuckAfter());
    if (!proposal.reached(deadline) || (task.wanted() && !confirmed(task, deadline))) return;

    String state = task.wanted() ? TaskStates.word(task.state()) : "stopping";
    String reason =
        "it was still "
            + state
            + " after "
            + ProtoTimes.describe(
                Duration.ofSeconds(Duration.between(from, proposal.now()).toSeconds()))
            + (node.hasEngineProblem()
                ? "; its engine does not answer: " + node.getEngineProblem().getMessage()
                : "");
    Problem.Builder stuck =
        Problem.newBuilder()
            .setCause(CAUSE_STUCK)
            .setMessage(reason)
            .setCount(1)
            .setFirstTime(now())
            .setLastTime(now());
    // The node is reachable, so successors wait for this task again unless a user says otherwise.
    write(
        ordered(task, DESIRED_STATE_KILL, reason).setStuck(stuck).clearForsaken(),
        ReaperAction.TASK_KILLED);
  }

  /**
   * Whether the agent has reported on the task since the deadline. If not, asks it to, because an old or missing report may hide a task that has long been running.
   */
  private boolean confirmed(TaskView task, Instant deadline) {
    Timestamp asked = task.record().getQueryTime();
    if (!ProtoTimes.instant(asked).isBefore(deadline))
      return task.status().getQueryTime().equals(asked);
    actions++;
    proposal.put(RecordKind.TASK, task.record().toBuilder().setQueryTime(now()).build());
    return false;
  }

  private Duration timeToStop(TaskView task) {
    if (task.wanted() && task.state() != TASK_STATE_STOPPING) return Duration.ZERO;
    ServiceSpec spec =
        service
            .flatMap(found -> found.revisionOf(task.record().getTemplate()))
            .map(RevisionRecord::getSpec)
            .orElse(ServiceSpec.getDefaultInstance());
    return DrainPeriod.of(proposal.view(), task.record())
        .most()
        .plus(TaskTemplates.gracePeriod(spec.getTemplate()));
  }

  private void settle(TaskView task) {
    if (task.record().hasOutcome()) {
      // A completed or failed task that is still wanted keeps its slot, so it is not run again.
      if (!task.wanted()) history.add(task);
      return;
    }
    withdrawIfNeverStarted(task);
    boolean unasked = task.wanted() && task.state() == TASK_STATE_STOPPED;
    TaskRecord.Builder settled =
        unasked
            ? ordered(task, DESIRED_STATE_STOP, "its node stopped it")
            : task.record().toBuilder();
    write(
        settled.setOutcome(task.status()),
        ReaperAction.TASK_SETTLED,
        TaskStates.word(task.state()));
  }

  private void withdrawIfNeverStarted(TaskView task) {
    if (task.state() == TASK_STATE_STOPPED && task.status().getAttempts() == 0)
      DataClaims.withdraw(proposal, task.record());
  }

  private void writeOff(TaskView task) {
    proposal.relyOn(RecordKind.NODE, task.nodeId());
    TaskStatus.Builder lost = task.status().toBuilder().setState(TASK_STATE_LOST).setSince(now());
    write(
        ordered(task, DESIRED_STATE_KILL, "its node was removed").setOutcome(lost),
        ReaperAction.TASK_WRITTEN_OFF);
  }

  private void trimHistory(ServiceView present) {
    long room =
        (long) patience.history() * Math.max(1, ServiceSlots.of(view, present).wanted().size());
    history.sort(comparing(TaskView::since).thenComparing(TaskView::id).reversed());
    for (TaskView task : history) {
      if (actions >= MOST_AT_ONCE) return;
      // The scheduler counts stuck tasks against a rollout, so those stay even if they never ran.
      if (task.status().getAttempts() == 0 && !task.record().hasStuck())
        collect(task, "it never ran");
      else if (room-- <= 0) collect(task, "it is beyond the history limit");
    }
  }

  /**
   * Saves the deleted tasks' attempt counts and problems in the service's history record.
   */
  private void remember(ServiceView present) {
    if (collected.isEmpty()) return;
    HistoryRecord old =
        view.find(RecordKind.HISTORY, name).orElse(HistoryRecord.getDefaultInstance());
    List<ProblemHistoryEntry> troubles = new ArrayList<>(old.getProblemReportsList());
    collected.forEach(task -> troubles.addAll(ProblemAggregator.of(view, present, task)));
    long attempts =
        old.getAttempts() + collected.stream().mapToLong(task -> task.status().getAttempts()).sum();
    proposal.put(
        RecordKind.HISTORY,
        HistoryRecord.newBuilder()
            .setService(name)
            .setAttempts(attempts)
            .addAllProblemReports(ProblemAggregator.bounded(troubles))
            .build());
  }

  private void collectService() {
    Stream.of(RecordKind.SERVICE, RecordKind.ROLLOUT, RecordKind.HISTORY)
        .forEach(kind -> proposal.delete(kind, name));
    DataClaims.forgetUnnamed(proposal, name);
    if (!proposal.isEmpty())
      proposal.record(
          EventBuilders.about(
              view,
              name,
              EVENT_KIND_REAPER,
              ReaperAction.SERVICE_COLLECTED.word(),
              "no task is left"));
  }

  private void collect(TaskView task, String why) {
    actions++;
    collected.add(task);
    withdrawIfNeverStarted(task);
    proposal.delete(RecordKind.TASK, task.id());
    proposal.record(
        EventBuilders.about(
            view, task.record(), EVENT_KIND_REAPER, ReaperAction.TASK_COLLECTED.word(), why));
  }

  private TaskRecord.Builder ordered(TaskView task, DesiredState desired, String reason) {
    return task.record().toBuilder().setDesired(desired).setOrderTime(now()).setReason(reason);
  }

  private void write(TaskRecord.Builder task, ReaperAction action) {
    write(task, action, task.getReason());
  }

  private void write(TaskRecord.Builder task, ReaperAction action, String message) {
    actions++;
    proposal.put(RecordKind.TASK, task.build());
    proposal.record(
        EventBuilders.about(view, task.build(), EVENT_KIND_REAPER, action.word(), message));
  }

  private Timestamp now() {
    return ProtoTimes.timestamp(proposal.now());
  }
}
