package dev.muster.model.run;

import static dev.muster.api.v1.Cause.CAUSE_ENGINE_UNAVAILABLE;
import static dev.muster.api.v1.Cause.CAUSE_UNSPECIFIED;
import static dev.muster.api.v1.DesiredState.DESIRED_STATE_PREPARE;
import static dev.muster.api.v1.EventKind.EVENT_KIND_RUN;
import static dev.muster.api.v1.RunState.RUN_STATE_MISSED;
import static dev.muster.api.v1.RunState.RUN_STATE_SKIPPED;
import static dev.muster.api.v1.RunTrigger.RUN_TRIGGER_SCHEDULE;
import static dev.muster.api.v1.RunTrigger.RUN_TRIGGER_USER;
import static dev.muster.api.v1.TaskState.TASK_STATE_WAITING;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.google.protobuf.Timestamp;
import dev.muster.api.v1.Cause;
import dev.muster.api.v1.Run;
import dev.muster.api.v1.RunState;
import dev.muster.api.v1.Schedule;
import dev.muster.api.v1.StartRunRequest;
import dev.muster.api.v1.StartRunResponse;
import dev.muster.model.ApiException;
import dev.muster.model.access.CallerScope;
import dev.muster.model.change.EventBuilders;
import dev.muster.model.placement.NodeFilter;
import dev.muster.model.placement.ServiceSlots;
import dev.muster.model.run.ServiceSchedule.Overlap;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.rules.ObjectNames;
import dev.muster.rules.ProtoTimes;
import dev.muster.rules.TaskStates;
import dev.muster.store.v1.RunRecord;
import dev.muster.store.v1.ScheduleRecord;
import dev.muster.store.v1.TaskRecord;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Optional;
import java.util.random.RandomGenerator;

/**
 * Starts one service's runs, at their due times or for a user. It only creates their tasks, which
 * the scheduler then places like any other run.
 */
public final class ScheduledRuns {
  // Covers a change of leader or an upgrade of the managers.
  private static final Duration LATE_START = Duration.ofMinutes(5);
  // A clock that goes back by less is waited for, which covers a mistaken time zone.
  private static final Duration LONGEST_SILENCE = Duration.ofDays(1);
  private static final int MAX_OVERLAPPING = 10;
  private static final int OMISSIONS_KEPT = 10;

  private final Proposal proposal;
  private final ClusterView view;
  private final ServiceView service;
  private final ServiceSchedule schedule;
  private final ScheduleRecord.Builder state;

  private ScheduledRuns(Proposal proposal, ServiceView service, ServiceSchedule schedule) {
    this.proposal = proposal;
    this.view = proposal.view();
    this.service = service;
    this.schedule = schedule;
    state =
        view.find(RecordKind.SCHEDULE, service.name())
            .map(ScheduleRecord::toBuilder)
            .orElseGet(() -> ScheduleRecord.newBuilder().setService(service.name()));
    // A deploy starts no run, whichever past times its new expression matches.
    if (!state.getTimes().equals(schedule.cron().toString())) passOverEarlierTimes();
    state.setTimes(schedule.cron().toString());
  }

  /** Starts the run that is due, if one is, and asks to be called again at the next due time. */
  public static void advance(Proposal proposal, ServiceView service, RandomGenerator random) {
    Optional<ServiceSchedule> schedule = ServiceSchedule.of(proposal.view(), service);
    if (schedule.isPresent()) new ScheduledRuns(proposal, service, schedule.get()).advance(random);
    else if (proposal.view().find(RecordKind.SCHEDULE, service.name()).isPresent())
      proposal.delete(RecordKind.SCHEDULE, service.name());
  }

  private void advance(RandomGenerator random) {
    rewindAfterClockError();
    Optional<Instant> first = schedule.cron().next(ProtoTimes.instant(state.getHandledTime()));
    if (!state.getPaused() && !isHeld(service) && first.filter(proposal::hasReached).isPresent())
      startLatest(first.orElseThrow(), random);
    proposal.put(RecordKind.SCHEDULE, state.build());
  }

  /** Whether no due time counts: the service is stopped, or Swarm may still run it. */
  static boolean isHeld(ServiceView service) {
    return service.stopped() || service.record().hasHandover();
  }

  /** A clock that was far ahead would otherwise silence the schedule until that time comes. */
  private void rewindAfterClockError() {
    Instant handled = ProtoTimes.instant(state.getHandledTime());
    if (!handled.isAfter(proposal.now().plus(LONGEST_SILENCE))) return;
    List<Run> past =
        state.getOmittedList().stream()
            .filter(run -> ProtoTimes.instant(run.getDueTime()).isBefore(proposal.now()))
            .toList();
    state
        .setRewoundFrom(state.getHandledTime())
        .setHandledTime(proposal.timestamp())
        .clearOmitted()
        .addAllOmitted(past);
    recordEvent("rewound", "the clock went back from " + handled + "; going on from now");
  }

  /** After a start or an import: the times that passed meanwhile are not made up for. */
  public static void passOver(Proposal proposal, String service) {
    ScheduleRecord state = proposal.find(RecordKind.SCHEDULE, service).orElse(null);
    if (state == null || ProtoTimes.instant(state.getHandledTime()).isAfter(proposal.now())) return;
    proposal.put(
        RecordKind.SCHEDULE, state.toBuilder().setHandledTime(proposal.timestamp()).build());
  }

  /** After a restore: the times since the backup may have had their runs already. */
  public static void passOverAll(Proposal proposal) {
    for (ScheduleRecord state : proposal.view().all(RecordKind.SCHEDULE))
      proposal.put(
          RecordKind.SCHEDULE, state.toBuilder().setHandledTime(proposal.timestamp()).build());
  }

  public static StartRunResponse startByHand(
      Proposal proposal, CallerScope caller, StartRunRequest request, RandomGenerator random) {
    ScheduledRuns runs = require(proposal, caller, request.getService());
    if (runs.service.stopped()) throw ApiException.refused(runs.service.stoppedMessage());
    Overlap overlap = request.getReplace() ? Overlap.REPLACE : runs.schedule.overlap();
    Optional<String> obstacle =
        runs.overlapObstacle(overlap)
            .map(reason -> reason + "; --replace stops it")
            .or(runs::nodeObstacle);
    if (obstacle.isPresent())
      throw ApiException.refused("cannot start " + request.getService() + ": " + obstacle.get());
    runs.start(RunRecord.newBuilder().setTrigger(RUN_TRIGGER_USER), overlap, random);
    proposal.put(RecordKind.SCHEDULE, runs.state.build());
    return StartRunResponse.newBuilder().setNumber(runs.state.getLastNumber()).build();
  }

  /** A run that is under way goes on. The times that pass during a pause are not made up for. */
  @CanIgnoreReturnValue
  public static Schedule setPaused(
      Proposal proposal, CallerScope caller, String name, boolean paused) {
    ScheduledRuns runs = require(proposal, caller, name);
    if (runs.state.getPaused() != paused) {
      runs.passOverEarlierTimes();
      proposal.put(RecordKind.SCHEDULE, runs.state.setPaused(paused).build());
      runs.recordEvent(paused ? "paused" : "resumed", runs.schedule.cron().toString());
    }
    return RunHistory.describe(proposal.view(), runs.service, runs.schedule, proposal.now())
        .toBuilder()
        .setPaused(paused)
        .build();
  }

  private static ScheduledRuns require(Proposal proposal, CallerScope caller, String name) {
    ServiceView service = Runs.requireRunnable(proposal, caller, name);
    String why =
        ServiceSchedule.hasCronjobLabels(service.spec())
            ? " is left to swarm-cronjob"
            : " has no schedule; `muster run " + name + "` runs it once";
    return ServiceSchedule.of(proposal.view(), service)
        .map(schedule -> new ScheduledRuns(proposal, service, schedule))
        .orElseThrow(() -> ApiException.refused(name + why));
  }

  /** However many due times have passed, only the latest may start a run. */
  private void startLatest(Instant first, RandomGenerator random) {
    Instant due = schedule.cron().latest(first, proposal.now());
    state.setHandledTime(ProtoTimes.timestamp(due));
    // The clock is back where it was before a rewind, so this time has been dealt with.
    Instant rewoundFrom = ProtoTimes.instant(state.getRewoundFrom());
    if (!due.isAfter(rewoundFrom) && !proposal.now().isBefore(rewoundFrom)) return;
    boolean tooLate = !schedule.catchUp() && proposal.now().isAfter(due.plus(LATE_START));
    if (tooLate || due.isAfter(first)) omit(first, RUN_STATE_MISSED, describeMiss(first));
    if (tooLate) return;
    Optional<String> overlap = overlapObstacle(schedule.overlap());
    Optional<String> noNode = nodeObstacle();
    var run =
        RunRecord.newBuilder().setTrigger(RUN_TRIGGER_SCHEDULE).setDueTime(state.getHandledTime());
    if (overlap.isPresent()) omit(due, RUN_STATE_SKIPPED, overlap.get());
    else if (noNode.isPresent()) omit(due, RUN_STATE_MISSED, noNode.get());
    else start(run, schedule.overlap(), random);
  }

  private String describeMiss(Instant first) {
    return "the scheduler did not run from "
        + first
        + " to "
        + proposal.now().truncatedTo(ChronoUnit.SECONDS);
  }

  private Optional<String> overlapObstacle(Overlap overlap) {
    if (overlap == Overlap.SKIP && !ServiceSchedule.inheritedTasks(view, service).isEmpty())
      return Optional.of("the run that swarm-cronjob started is still under way");
    List<TaskView> active = activeTasks();
    if (active.stream().allMatch(ScheduledRuns::isIdle)) return Optional.empty();
    List<Long> numbers = active.stream().map(TaskView::runNumber).distinct().sorted().toList();
    return switch (overlap) {
      case SKIP -> Optional.of("run " + numbers.get(0) + " is still under way");
      case REPLACE -> Optional.empty();
      case ALLOW ->
          Optional.of(numbers.size() + " runs are still under way")
              .filter(reason -> numbers.size() >= MAX_OVERLAPPING);
    };
  }

  private Optional<String> nodeObstacle() {
    ServiceSlots slots = ServiceSlots.withReplicas(view, service, schedule.tasks());
    return slots.wanted().isEmpty()
        ? Optional.of("no node fits: " + NodeFilter.summarizeReasons(slots.rejectionReasons()))
        : Optional.empty();
  }

  private void start(RunRecord.Builder run, Overlap overlap, RandomGenerator random) {
    // Runs may outlive a schedule that was removed and added again.
    long number =
        view.runsOf(service.name()).stream()
                .mapToLong(TaskView::runNumber)
                .reduce(state.getLastNumber(), Math::max)
            + 1;
    state.setLastNumber(number);
    makeWay(number, overlap);
    run.setNumber(number);
    schedule
        .timeout()
        .ifPresent(limit -> run.setDeadline(ProtoTimes.timestamp(proposal.now().plus(limit))));
    for (int slot : ServiceSlots.withReplicas(view, service, schedule.tasks()).wanted()) {
      var task = service.newTask(ObjectNames.newId(random), slot, proposal.timestamp());
      proposal.put(RecordKind.TASK, task.setRun(run).build());
    }
    String due = run.hasDueTime() ? ", due at " + ProtoTimes.instant(run.getDueTime()) : "";
    recordEvent("started", "run " + number + due);
  }

  /** A run that cannot start gives way whatever the policy, or it would hold up all later ones. */
  private void makeWay(long number, Overlap overlap) {
    String replacedBy = "it was replaced by run " + number;
    for (TaskView task : ServiceSchedule.inheritedTasks(view, service))
      Runs.stop(proposal, task, replacedBy);
    List<TaskView> active = activeTasks();
    boolean idle = active.stream().allMatch(ScheduledRuns::isIdle);
    for (TaskView task : active) {
      if (idle) {
        String why = task.record().getReason().isEmpty() ? "" : ": " + task.record().getReason();
        Runs.stop(proposal, task, "it was not running when run " + number + " came" + why);
      } else if (overlap == Overlap.REPLACE) {
        TaskRecord.Builder replaced = task.record().toBuilder();
        replaced.getRunBuilder().setReplaced(true);
        Runs.stop(proposal, new TaskView(replaced.build(), task.report()), replacedBy);
      }
    }
  }

  private void omit(Instant due, RunState how, String reason) {
    if (state.getOmittedCount() >= OMISSIONS_KEPT) state.removeOmitted(0);
    if (how == RUN_STATE_MISSED) state.setLastMissTime(proposal.timestamp());
    Timestamp time = ProtoTimes.timestamp(due);
    state
        .addOmittedBuilder()
        .setService(service.name())
        .setTrigger(RUN_TRIGGER_SCHEDULE)
        .setState(how)
        .setReason(reason)
        .setDueTime(time)
        .setCreateTime(time);
    recordEvent(TaskStates.displayName(how), "due at " + due + ": " + reason);
  }

  private void passOverEarlierTimes() {
    Instant handled = ProtoTimes.instant(state.getHandledTime());
    state.setHandledTime(ProtoTimes.timestamp(ProtoTimes.later(handled, proposal.now())));
  }

  private List<TaskView> activeTasks() {
    return view.runsOf(service.name()).stream()
        .filter(task -> task.active() && !task.isOneOff() && !task.isPreStart())
        .toList();
  }

  /** Whether the task has yet to start, or waits to try a failed pull or attempt again. */
  static boolean isIdle(TaskView task) {
    Cause cause = task.status().getBlockedBy();
    // A container may go on running while its engine does not answer.
    boolean failed = cause != CAUSE_UNSPECIFIED && cause != CAUSE_ENGINE_UNAVAILABLE;
    return task.desired() == DESIRED_STATE_PREPARE
        || (task.state() == TASK_STATE_WAITING && failed);
  }

  private void recordEvent(String action, String message) {
    proposal.record(EventBuilders.about(service, EVENT_KIND_RUN, action, message));
  }
}
