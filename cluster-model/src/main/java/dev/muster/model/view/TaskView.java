package dev.muster.model.view;

import static dev.muster.api.v1.DesiredState.DESIRED_STATE_PREPARE;
import static dev.muster.api.v1.DesiredState.DESIRED_STATE_RUN;
import static dev.muster.api.v1.RunTrigger.RUN_TRIGGER_COMMAND;
import static dev.muster.api.v1.RunTrigger.RUN_TRIGGER_PRE_START;
import static dev.muster.api.v1.TaskState.TASK_STATE_ASSIGNED;
import static dev.muster.api.v1.TaskState.TASK_STATE_LOST;
import static dev.muster.api.v1.TaskState.TASK_STATE_PENDING;
import static dev.muster.api.v1.TaskState.TASK_STATE_RUNNING;
import static dev.muster.api.v1.TaskState.TASK_STATE_STOPPED;
import static dev.muster.api.v1.TaskState.TASK_STATE_STOPPING;
import static java.util.Comparator.comparing;

import com.google.protobuf.Timestamp;
import dev.muster.api.v1.DesiredState;
import dev.muster.api.v1.TaskState;
import dev.muster.rules.ObjectNames;
import dev.muster.rules.ProtoTimes;
import dev.muster.rules.TaskStates;
import dev.muster.store.v1.PreStartStep;
import dev.muster.store.v1.ProblemReport;
import dev.muster.store.v1.TaskRecord;
import dev.muster.store.v1.TaskStatus;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A task's record, with its node's latest report if there is one. */
public record TaskView(TaskRecord record, @Nullable TaskStatus report) {
  public static final Comparator<TaskView> OLDEST_FIRST =
      comparing(TaskView::createTime).thenComparing(TaskView::id);

  /** Whether a report replaces the known one: it must be later, and a final state never changes. */
  public static boolean supersedes(TaskStatus report, TaskStatus known) {
    return report.getSequence() > known.getSequence() && !TaskStates.isFinal(known.getState());
  }

  public String id() {
    return record.getId();
  }

  public String name() {
    return ObjectNames.task(record.getService(), record.getSlot(), id());
  }

  public String service() {
    return record.getService();
  }

  public long template() {
    return record.getTemplate();
  }

  public int slot() {
    return record.getSlot();
  }

  public String nodeId() {
    return record.getNodeId();
  }

  public DesiredState desired() {
    return record.getDesired();
  }

  public Instant createTime() {
    return ProtoTimes.instant(record.getCreateTime());
  }

  /**
   * The recorded outcome, else the latest report, else a placeholder. Without a report, the
   * container may well be running.
   */
  public TaskStatus status() {
    if (record.hasOutcome()) return record.getOutcome();
    if (report != null) return report;
    return TaskStatus.newBuilder()
        .setTaskId(id())
        .setState(state())
        .setSince(record.getDesiredTime())
        .build();
  }

  public TaskState state() {
    if (record.hasOutcome() || report != null) return status().getState();
    return placed() ? TASK_STATE_ASSIGNED : TASK_STATE_PENDING;
  }

  public Instant since() {
    return ProtoTimes.instant(status().getSince());
  }

  /** Whether the task runs to its end once, beside the service's replicas, and fills no slot. */
  public boolean isRun() {
    return record.hasRun();
  }

  /** Whether the task is a run of a client's own command. */
  public boolean isOneOff() {
    return record.getRun().getTrigger() == RUN_TRIGGER_COMMAND;
  }

  /** Whether the task is a run of a step of its service's pre_start. */
  public boolean isPreStart() {
    return record.getRun().getTrigger() == RUN_TRIGGER_PRE_START;
  }

  /** Counts the runs of a schedule from 1. Zero for any other task. */
  public long runNumber() {
    return record.getRun().getNumber();
  }

  public PreStartStep preStartStep() {
    return record.getRun().getPreStart();
  }

  /** Whether the task has neither ended nor been told to stop. */
  public boolean active() {
    return wanted() && !finished();
  }

  public boolean isActiveOneOff() {
    return isOneOff() && active();
  }

  public boolean placed() {
    return !nodeId().isEmpty();
  }

  /** Whether the task has not been told to stop. */
  public boolean wanted() {
    return desired() == DESIRED_STATE_PREPARE || desired() == DESIRED_STATE_RUN;
  }

  /** Whether the task has no container and never will: it has ended, or was stopped unplaced. */
  public boolean finished() {
    return record.hasOutcome() || TaskStates.isFinal(state()) || (!wanted() && !placed());
  }

  /** Whether the task has been told to stop, but its container may still exist. */
  public boolean leaving() {
    return !wanted() && !finished();
  }

  /** Whether the task has a node, and has or may yet get a container there. */
  public boolean occupiesNode() {
    return placed() && !finished();
  }

  public boolean running() {
    return state() == TASK_STATE_RUNNING;
  }

  /** Whether the task is wanted and running, on a node that is ready. */
  public boolean serving(ClusterView view) {
    return wanted() && running() && view.hasNode(nodeId(), NodeView::ready);
  }

  /**
   * The state that users see. Until a task is known to have finished, it is lost if its node is
   * down, and otherwise stopping if it was told to stop.
   */
  public TaskState shownState(ClusterView view) {
    if (finished()) return placed() ? state() : TASK_STATE_STOPPED;
    if (view.hasNode(nodeId(), NodeView::down)) return TASK_STATE_LOST;
    return wanted() ? state() : TASK_STATE_STOPPING;
  }

  /**
   * Like {@link #shownState}, but a task that is told to stop, or whose node is only away, keeps
   * the state that was last reported. Its container may still be taking traffic.
   */
  public TaskState containerState(ClusterView view) {
    if (wanted() && view.hasNode(nodeId(), NodeView::away)) return state();
    TaskState shown = shownState(view);
    return shown == TASK_STATE_STOPPING ? state() : shown;
  }

  /** The problem that blocks the task, according to its agent. */
  public Optional<ProblemReport> blocker() {
    TaskStatus status = status();
    return status.getProblemReportsList().stream()
        .filter(each -> each.getProblem().getCause() == status.getBlockedBy())
        .findFirst();
  }

  /** Whether it got its desired state before a change, whose time no jump of the clock moves. */
  public boolean wasOrderedBefore(Instant changeTime) {
    return ProtoTimes.instant(record.getDesiredTime())
        .minus(ProtoTimes.duration(record.getDesiredTimeShift()))
        .isBefore(changeTime);
  }

  /** The task's record with a new desired state, and the reason for it. */
  public TaskRecord.Builder withDesired(DesiredState desired, String reason, Timestamp time) {
    return record.toBuilder()
        .setDesired(desired)
        .setReason(reason)
        .setDesiredTime(time)
        .clearDesiredTimeShift();
  }

  /** What its container printed last, before it failed or was stopped. */
  public List<String> lastOutput() {
    return blocker()
        .map(own -> own.getProblem().getLastLogsList())
        .filter(lines -> !lines.isEmpty())
        .orElse(status().getLastLogsList());
  }
}
