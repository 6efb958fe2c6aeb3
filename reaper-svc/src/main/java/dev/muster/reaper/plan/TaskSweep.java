package dev.muster.reaper.plan;

import static dev.muster.api.v1.Cause.CAUSE_STUCK;
import static dev.muster.api.v1.DesiredState.DESIRED_STATE_KILL;
import static dev.muster.api.v1.DesiredState.DESIRED_STATE_STOP;
import static dev.muster.api.v1.EventKind.EVENT_KIND_REAPER;
import static dev.muster.api.v1.TaskState.TASK_STATE_LOST;
import static dev.muster.api.v1.TaskState.TASK_STATE_STOPPED;
import static dev.muster.api.v1.TaskState.TASK_STATE_STOPPING;
import static dev.muster.rules.ProtoTimes.instant;
import static java.util.Comparator.comparing;

import com.google.protobuf.Timestamp;
import dev.muster.api.v1.DesiredState;
import dev.muster.api.v1.Problem;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.model.change.EventBuilders;
import dev.muster.model.placement.DataClaims;
import dev.muster.model.placement.DrainPeriod;
import dev.muster.model.placement.ServiceSlots;
import dev.muster.model.run.PreStartRuns;
import dev.muster.model.run.Runs;
import dev.muster.model.spec.TaskTemplates;
import dev.muster.model.status.ProblemAggregator;
import dev.muster.model.status.ServiceProblems;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.reaper.plan.TaskSweepRules.NodeState;
import dev.muster.reaper.plan.TaskSweepRules.ServiceState;
import dev.muster.rules.HookKind;
import dev.muster.rules.ProtoTimes;
import dev.muster.rules.TaskStates;
import dev.muster.store.v1.HistoryRecord;
import dev.muster.store.v1.NodeStatus;
import dev.muster.store.v1.PreStartStep;
import dev.muster.store.v1.ProblemHistoryEntry;
import dev.muster.store.v1.RevisionRecord;
import dev.muster.store.v1.RunRecord;
import dev.muster.store.v1.TaskRecord;
import dev.muster.store.v1.TaskStatus;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Applies {@link TaskSweepRules} to one service's tasks, trims their history, and deletes a removed
 * service once its tasks are gone.
 */
final class TaskSweep {
  // Limits the size of one batch. The rest follows as soon as the batch is committed.
  private static final int MAX_ACTIONS_PER_BATCH = 1_000;
  private static final int RUNS_KEPT = 10;
  private static final String SERVICE_REMOVED = "its service was removed";

  private final Proposal proposal;
  private final ClusterView view;
  private final String name;
  private final Optional<ServiceView> service;
  private final ReaperConfig config;
  private final List<TaskView> history = new ArrayList<>();
  private final List<TaskView> endedRuns = new ArrayList<>();
  private final List<TaskView> collected = new ArrayList<>();
  private int actions;

  TaskSweep(Proposal proposal, String name, ReaperConfig config) {
    this.proposal = proposal;
    this.view = proposal.view();
    this.name = name;
    this.service = view.service(name);
    this.config = config;
  }

  void decide() {
    proposal.relyOn(RecordKind.SERVICE, name);
    Optional<ServiceView> present = service.filter(found -> !found.removed());
    List<TaskView> tasks = view.tasksOf(name);
    for (TaskView task : tasks) {
      if (actions < MAX_ACTIONS_PER_BATCH)
        decide(task, present.isPresent() ? ServiceState.PRESENT : ServiceState.REMOVED);
    }
    if (present.isPresent()) {
      trimHistory(present.get());
      trimRuns();
      saveHistory(present.get());
    } else if (collected.size() == tasks.size()) {
      collectService();
    }
  }

  private void decide(TaskView task, ServiceState owner) {
    switch (TaskSweepRules.decide(task.desired(), task.state(), owner, nodeState(task))) {
      case KEEP -> {}
      case STOP ->
          write(withDesired(task, DESIRED_STATE_STOP, SERVICE_REMOVED), ReaperAction.TASK_STOPPED);
      case DEADLINE -> killIfOverdue(task);
      case SETTLE -> recordOutcome(task);
      case WRITE_OFF -> markLost(task);
      case COLLECT -> {
        if (owner == ServiceState.REMOVED) collect(task, SERVICE_REMOVED);
        else if (task.isRun()) endedRuns.add(task);
        else collect(task, "it never ran");
      }
    }
  }

  private NodeState nodeState(TaskView task) {
    if (!task.placed()) return NodeState.NONE;
    return view.node(task.nodeId())
        .map(node -> node.down() ? NodeState.DOWN : NodeState.UP)
        .orElse(NodeState.REMOVED);
  }

  private void killIfOverdue(TaskView task) {
    Instant ordered = instant(task.record().getDesiredTime());
    // Fast path: no deadline is earlier than this, and nearly every task is done by then.
    if (!proposal.hasReached(ordered.plus(config.stuckAfter()))) return;
    NodeStatus node = view.node(task.nodeId()).orElseThrow().report();
    // Until its agent has reported, a task that looks assigned may be running.
    if (node == null) return;
    Instant from = ProtoTimes.later(ordered, instant(node.getConnectTime()));
    if (task.wanted()) from = ProtoTimes.later(from, task.since());
    Instant due = ProtoTimes.later(from.plus(timeToStop(task)), instant(task.status().getDue()));
    Instant deadline = due.plus(config.stuckAfter());
    if (!proposal.hasReached(deadline) || (task.wanted() && !confirmWithAgent(task, deadline)))
      return;

    String state = task.wanted() ? TaskStates.displayName(task.state()) : "stopping";
    Duration waited = Duration.ofSeconds(Duration.between(from, proposal.now()).toSeconds());
    String reason = "it was still " + state + " after " + ProtoTimes.describe(waited);
    if (node.hasEngineProblem())
      reason += "; its engine does not answer: " + node.getEngineProblem().getMessage();
    Problem stuck = ServiceProblems.singleOccurrence(CAUSE_STUCK, reason, proposal.timestamp());
    // The node is reachable, so successors wait for this task again unless a user says otherwise.
    write(
        withDesired(task, DESIRED_STATE_KILL, reason).setStuck(stuck).clearStoppedUnreachable(),
        ReaperAction.TASK_KILLED);
  }

  /**
   * Whether the agent has reported on the task since the deadline. If not, asks it to, because an
   * old or missing report may hide a task that has long been running.
   */
  private boolean confirmWithAgent(TaskView task, Instant deadline) {
    Timestamp asked = task.record().getQueryTime();
    // A question from the future was asked before the clock went back, and its answer is as old.
    if (!instant(asked).isBefore(deadline) && !instant(asked).isAfter(proposal.now()))
      return task.status().getQueryTime().equals(asked);
    actions++;
    proposal.put(
        RecordKind.TASK, task.record().toBuilder().setQueryTime(proposal.timestamp()).build());
    return false;
  }

  private Duration timeToStop(TaskView task) {
    if (task.wanted() && task.state() != TASK_STATE_STOPPING) return Duration.ZERO;
    ServiceSpec spec =
        service
            .flatMap(found -> found.revisionOf(task.template()))
            .map(RevisionRecord::getSpec)
            .orElse(ServiceSpec.getDefaultInstance());
    return DrainPeriod.of(proposal.view(), task.record())
        .max()
        .plus(TaskTemplates.gracePeriod(spec.getTemplate()))
        .plus(
            HookKind.PRE_STOP
                .timeLimit(spec.getLabelsMap(), spec.getTemplate())
                .multipliedBy(spec.getTemplate().getPreStopCount()));
  }

  private void recordOutcome(TaskView task) {
    if (task.record().hasOutcome()) {
      // A completed or failed task that is still wanted keeps its slot, so it is not run again.
      if (!task.wanted()) (task.isRun() ? endedRuns : history).add(task);
      return;
    }
    withdrawIfNeverStarted(task);
    if (task.isRun()) {
      recordEndOfRun(task);
      return;
    }
    boolean stoppedByNode = task.wanted() && task.state() == TASK_STATE_STOPPED;
    TaskRecord.Builder settled =
        stoppedByNode
            ? withDesired(task, DESIRED_STATE_STOP, "its node stopped it")
            : task.record().toBuilder();
    write(
        settled.setOutcome(task.status()),
        ReaperAction.TASK_SETTLED,
        TaskStates.displayName(task.state()));
  }

  /** A run keeps no slot, so it is history as soon as it has ended. */
  private void recordEndOfRun(TaskView task) {
    String end = Runs.describeEnd(task);
    TaskRecord.Builder settled =
        task.wanted() ? withDesired(task, DESIRED_STATE_STOP, end) : task.record().toBuilder();
    write(
        settled.setReason(end).setOutcome(task.status()),
        ReaperAction.TASK_SETTLED,
        TaskStates.displayName(task.state()));
    if (!task.record().getRun().getSuperseded())
      proposal.record(
          Runs.event(view, task.record(), TaskStates.displayName(Runs.state(task)), end));
  }

  /** Each kind of run is counted apart, so that none pushes another out. */
  private void trimRuns() {
    endedRuns.sort(comparing(TaskView::since).thenComparing(TaskView::id).reversed());
    int commands = 0;
    int steps = 0;
    Set<PreStartStep> awaited = new HashSet<>();
    Set<Long> numbers = new HashSet<>();
    for (TaskView task : endedRuns) {
      if (actions >= MAX_ACTIONS_PER_BATCH) return;
      RunRecord run = task.record().getRun();
      if (run.getSuperseded()) {
        collect(task, "it never ran");
        continue;
      }
      boolean kept;
      if (task.isPreStart()) {
        // A step's latest run is how the scheduler knows how far a waiting replica has come.
        PreStartStep step = run.getPreStart().toBuilder().clearEarlierFailures().build();
        boolean needed = PreStartRuns.isAwaited(view, task) && awaited.add(step);
        kept = steps++ < RUNS_KEPT || needed;
      } else if (task.isOneOff()) {
        kept = commands++ < RUNS_KEPT;
      } else {
        if (numbers.size() < RUNS_KEPT) numbers.add(run.getNumber());
        kept = numbers.contains(run.getNumber());
      }
      if (!kept) collect(task, "it is beyond the history limit");
    }
  }

  private void withdrawIfNeverStarted(TaskView task) {
    if (task.state() == TASK_STATE_STOPPED && task.status().getAttempts() == 0)
      DataClaims.withdraw(proposal, task.record());
  }

  private void markLost(TaskView task) {
    proposal.relyOn(RecordKind.NODE, task.nodeId());
    TaskStatus.Builder lost =
        task.status().toBuilder().setState(TASK_STATE_LOST).setSince(proposal.timestamp());
    write(
        withDesired(task, DESIRED_STATE_KILL, "its node was removed").setOutcome(lost),
        ReaperAction.TASK_WRITTEN_OFF);
  }

  private void trimHistory(ServiceView present) {
    long remaining =
        (long) config.history() * Math.max(1, ServiceSlots.of(view, present).wanted().size());
    history.sort(comparing(TaskView::since).thenComparing(TaskView::id).reversed());
    for (TaskView task : history) {
      if (actions >= MAX_ACTIONS_PER_BATCH) return;
      // The scheduler counts stuck tasks against a rollout, so those stay even if they never ran.
      if (task.status().getAttempts() == 0 && !task.record().hasStuck())
        collect(task, "it never ran");
      else if (remaining-- <= 0) collect(task, "it is beyond the history limit");
    }
  }

  /** Saves the deleted tasks' attempt counts and problems in the service's history record. */
  private void saveHistory(ServiceView present) {
    if (collected.isEmpty()) return;
    HistoryRecord old =
        view.find(RecordKind.HISTORY, name).orElse(HistoryRecord.getDefaultInstance());
    List<ProblemHistoryEntry> entries = new ArrayList<>(old.getProblemReportsList());
    collected.stream()
        .filter(task -> !task.isOneOff())
        .forEach(task -> entries.addAll(ProblemAggregator.of(view, present, task)));
    long attempts =
        old.getAttempts() + collected.stream().mapToLong(task -> task.status().getAttempts()).sum();
    proposal.put(
        RecordKind.HISTORY,
        HistoryRecord.newBuilder()
            .setService(name)
            .setAttempts(attempts)
            .addAllProblemReports(ProblemAggregator.compact(entries))
            .build());
  }

  private void collectService() {
    Stream.of(RecordKind.SERVICE, RecordKind.ROLLOUT, RecordKind.HISTORY, RecordKind.SCHEDULE)
        .forEach(kind -> proposal.delete(kind, name));
    DataClaims.deleteUnnamed(proposal, name);
    String action = ReaperAction.SERVICE_COLLECTED.word();
    if (!proposal.isEmpty())
      proposal.record(
          EventBuilders.about(view, name, EVENT_KIND_REAPER, action, "no task is left"));
  }

  private void collect(TaskView task, String reason) {
    actions++;
    collected.add(task);
    withdrawIfNeverStarted(task);
    proposal.delete(RecordKind.TASK, task.id());
    proposal.record(
        EventBuilders.about(
            view, task.record(), EVENT_KIND_REAPER, ReaperAction.TASK_COLLECTED.word(), reason));
  }

  private TaskRecord.Builder withDesired(TaskView task, DesiredState desired, String reason) {
    return task.withDesired(desired, reason, proposal.timestamp());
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
}
