package dev.muster.model.status;

import static dev.muster.api.v1.RolloutState.ROLLOUT_STATE_COMPLETED;
import static dev.muster.api.v1.RolloutState.ROLLOUT_STATE_PAUSED;
import static dev.muster.api.v1.RolloutState.ROLLOUT_STATE_RUNNING;
import static dev.muster.api.v1.TaskState.TASK_STATE_COMPLETED;
import static dev.muster.api.v1.TaskState.TASK_STATE_PULLING;
import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import dev.muster.api.v1.Goal;
import dev.muster.api.v1.Port;
import dev.muster.api.v1.RolloutState;
import dev.muster.model.placement.EvictionReason;
import dev.muster.model.placement.NodeFilter;
import dev.muster.model.placement.ServiceSlots;
import dev.muster.model.query.ApiTaskMapper;
import dev.muster.model.spec.ServiceSpecs;
import dev.muster.model.status.GoalStatus.State;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.rules.ProtoTimes;
import dev.muster.rules.PublishedPorts;
import dev.muster.store.v1.ListenerStatus;
import dev.muster.store.v1.RolloutRecord;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Checks whether a service runs as its record says, and if not, whether it still can. */
final class ConvergenceCheck {
  private final ClusterView view;
  private final ServiceView service;
  private final Instant now;
  private final boolean anyRevision;
  private final CleanupCheck cleanup;
  private final Optional<RolloutRecord> rollout;
  private final ServiceSlots slots;
  private final EvictionReason.Finder evictions;
  private final List<TaskView> tasks;
  private final List<TaskView> replicas;
  private final List<TaskView> leaving;

  /**
   * A goal with revision zero accepts any revision: only the number and placement of tasks matter,
   * and the rollout's state is ignored.
   */
  ConvergenceCheck(ClusterView view, ServiceView service, Goal goal, Instant now) {
    this.view = view;
    this.service = service;
    this.now = now;
    anyRevision = goal.getRevision() == 0;
    cleanup = new CleanupCheck(view, service.name());
    rollout = view.find(RecordKind.ROLLOUT, service.name()).filter(service::matchesRollout);
    slots = ServiceSlots.of(view, service);
    tasks = view.tasksOf(service.name());
    evictions = new EvictionReason.Finder(view, service, time -> !now.isBefore(time));
    Map<Integer, TaskView> bySlot = new TreeMap<>();
    tasks.stream()
        .filter(task -> countsAsReplica(task) && evictions.of(task).isEmpty())
        .forEach(
            task -> bySlot.merge(task.slot(), task, (one, other) -> one.running() ? one : other));
    replicas = List.copyOf(bySlot.values());
    Instant since = ProtoTimes.instant(goal.getSince());
    leaving =
        tasks.stream().filter(task -> task.leaving() && !exemptFromWait(task, since)).toList();
  }

  /** The task that counts as the replica, for each slot that has one. */
  List<TaskView> replicas() {
    return replicas;
  }

  int wantedCount() {
    return slots.wanted().size();
  }

  int servingCount() {
    return (int)
        tasks.stream()
            .filter(task -> countsAsReplica(task) && ApiTaskMapper.serving(view, task))
            .map(TaskView::slot)
            .distinct()
            .count();
  }

  GoalStatus result() {
    boolean rolloutGuarded =
        !anyRevision && rolloutIs(ROLLOUT_STATE_RUNNING) && rollout.orElseThrow().getGuarded();
    var blockedTasks = new BlockedTaskCheck(view, service, rolloutGuarded, now);
    return paused()
        .or(() -> blockedTasks.checkService(anyRevision))
        .or(
            () ->
                replicas.stream()
                    .flatMap(task -> blockedTasks.checkTask(task).stream())
                    .max(comparing(GoalStatus::state))
                    .map(this::delayUntilStopped))
        .or(this::checkPulling)
        .or(() -> cleanup.checkStopping(leaving))
        .or(this::checkStarting)
        .or(this::checkMoving)
        .or(this::checkListeners)
        .or(cleanup::checkPorts)
        .or(cleanup::checkRoutes)
        .or(this::checkMonitorPeriod)
        .or(() -> cleanup.checkUnconfirmed(leaving))
        .orElseGet(this::done);
  }

  /**
   * Succeeds, but mentions tasks that an earlier change or a lost node left behind. This change
   * does not wait for those.
   */
  private GoalStatus done() {
    Stream<String> unseen =
        tasks.stream()
            .filter(task -> task.leaving() && !cleanup.onUnreachableNode(task))
            .map(task -> task.name() + " has not been seen to stop");
    Stream<String> silent = cleanup.checkUnconfirmed(tasks).map(GoalStatus::message).stream();
    return new GoalStatus(State.DONE, Stream.concat(silent, unseen).collect(joining("; ")));
  }

  private boolean exemptFromWait(TaskView task, Instant since) {
    boolean earlier = ProtoTimes.instant(task.record().getOrderTime()).isBefore(since);
    boolean forsaken = task.record().getForsaken();
    if (cleanup.onUnreachableNode(task)) return earlier || forsaken;
    return forsaken
        && (task.record().hasStuck()
            || (earlier && view.node(task.nodeId()).filter(NodeView::ready).isEmpty()));
  }

  private boolean countsAsReplica(TaskView task) {
    return task.wanted()
        && slots.wanted().contains(task.slot())
        && (anyRevision || service.upToDate(task));
  }

  /**
   * Delays an unknown result, which ends the wait, until the other leaving tasks have stopped. The
   * final report is then complete.
   */
  private GoalStatus delayUntilStopped(GoalStatus result) {
    return result.state() == State.UNKNOWN ? cleanup.checkStopping(leaving).orElse(result) : result;
  }

  private Optional<GoalStatus> paused() {
    if (anyRevision || !rolloutIs(ROLLOUT_STATE_PAUSED)) return Optional.empty();
    RolloutRecord paused = rollout.orElseThrow();
    return cleanup
        .checkStopping(leaving.stream().filter(task -> !task.record().hasStuck()).toList())
        .or(
            () ->
                Optional.of(
                    GoalStatus.failed(
                        paused.getFailure()
                            + "; the rollout is paused"
                            + (paused.getNote().isEmpty() ? "" : ": " + paused.getNote()))));
  }

  private Optional<GoalStatus> checkPulling() {
    return replicas.stream()
        .filter(task -> task.state() == TASK_STATE_PULLING)
        .findFirst()
        .map(task -> GoalStatus.working("pulling " + service.spec().getTemplate().getImage()));
  }

  private Optional<GoalStatus> checkStarting() {
    if (replicas.size() < wantedCount() || tasks.stream().anyMatch(slots::isSurplus))
      return Optional.of(GoalStatus.working("waiting for the scheduler"));
    List<TaskView> incomplete =
        replicas.stream().filter(task -> task.state() != TASK_STATE_COMPLETED).toList();
    return incomplete.stream()
        .filter(task -> !ApiTaskMapper.serving(view, task))
        .max(comparing(TaskView::desired))
        .map(task -> GoalStatus.working(ApiTaskMapper.of(view, service, task).getReason()))
        .or(
            () ->
                incomplete.stream()
                    .findFirst()
                    .filter(task -> ServiceSpecs.isJob(service.spec()))
                    .map(task -> GoalStatus.working("running to completion")));
  }

  /** Checks for a wanted task on a node where it cannot stay. */
  private Optional<GoalStatus> checkMoving() {
    var filter = new NodeFilter(service);

    for (TaskView task : tasks) {
      if (!countsAsReplica(task) || task.finished()) continue;
      String node = view.nodeName(task.nodeId());
      if (evictions.of(task).isPresent())
        return Optional.of(GoalStatus.working("moving off " + node));
      if (view.node(task.nodeId())
          .flatMap(found -> filter.rejectionReason(found.record()))
          .isEmpty()) continue;
      boolean stuck = rolloutIs(ROLLOUT_STATE_PAUSED) && !service.upToDate(task);
      return Optional.of(
          stuck
              ? GoalStatus.failed(
                  task.name() + " cannot leave " + node + " while the rollout is paused")
              : GoalStatus.working("moving off " + node));
    }
    return Optional.empty();
  }

  private Optional<GoalStatus> checkListeners() {
    if (!service.published()) return Optional.empty();
    for (NodeView node : view.nodes()) {
      Set<Port> open =
          node.status().getListenersList().stream()
              .filter(
                  listener ->
                      listener.getService().equals(service.name())
                          && listener.getListening()
                          && listener.getRevision() >= service.current().getNumber())
              .map(ListenerStatus::getPort)
              .collect(toSet());
      for (Port port : service.current().getPortsList()) {
        if (node.down()
            || PublishedPorts.hostMode(port)
            || open.contains(PublishedPorts.withoutTarget(port))) continue;
        return Optional.of(
            GoalStatus.working(
                "opening port " + PublishedPorts.address(port) + " on " + node.name()));
      }
    }
    return Optional.empty();
  }

  /** Waits out the monitor period, since a container may die just after it starts. */
  private Optional<GoalStatus> checkMonitorPeriod() {
    Duration monitor = ProtoTimes.duration(service.policy().getMonitor());
    if (replicas.stream()
        .anyMatch(task -> task.running() && now.isBefore(task.since().plus(monitor)))) {
      return Optional.of(
          GoalStatus.working("checking that it stays up for " + ProtoTimes.describe(monitor)));
    }
    return anyRevision || rolloutIs(ROLLOUT_STATE_COMPLETED)
        ? Optional.empty()
        : Optional.of(GoalStatus.working("finishing the rollout"));
  }

  private boolean rolloutIs(RolloutState state) {
    return rollout.filter(found -> found.getState() == state).isPresent();
  }
}
