package dev.muster.model.run;

import static dev.muster.api.v1.Cause.CAUSE_RUN_FAILED;
import static dev.muster.api.v1.Cause.CAUSE_RUN_MISSED;
import static dev.muster.api.v1.Cause.CAUSE_RUN_SKIPPED;
import static dev.muster.api.v1.RunState.RUN_STATE_FAILED;
import static dev.muster.api.v1.RunState.RUN_STATE_MISSED;
import static dev.muster.api.v1.RunState.RUN_STATE_REPLACED;
import static dev.muster.api.v1.RunState.RUN_STATE_SKIPPED;
import static dev.muster.api.v1.RunTrigger.RUN_TRIGGER_COMMAND;
import static dev.muster.api.v1.RunTrigger.RUN_TRIGGER_PRE_START;
import static java.util.Comparator.comparing;

import com.google.protobuf.Timestamp;
import dev.muster.api.v1.Cause;
import dev.muster.api.v1.ListRunsResponse;
import dev.muster.api.v1.ListSchedulesResponse;
import dev.muster.api.v1.Problem;
import dev.muster.api.v1.Run;
import dev.muster.api.v1.Schedule;
import dev.muster.api.v1.ServiceProblem;
import dev.muster.model.access.CallerScope;
import dev.muster.model.query.QueryTarget;
import dev.muster.model.status.ServiceProblems;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.rules.ProtoTimes;
import dev.muster.rules.TaskStates;
import dev.muster.store.v1.RunRecord;
import dev.muster.store.v1.ScheduleRecord;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Stream;

/** Answers questions about runs and schedules, for the API, {@code plan} and {@code why}. */
public final class RunHistory {
  private static final int NEXT_TIMES = 3;
  private static final Comparator<Run> OLDEST_FIRST =
      comparing((Run run) -> ProtoTimes.instant(run.getCreateTime())).thenComparing(Run::getNumber);

  private RunHistory() {}

  public static ListRunsResponse list(CallerScope caller, String targetName) {
    QueryTarget target = QueryTarget.of(caller, targetName);
    List<Run> runs =
        target.services().stream()
            .flatMap(service -> runs(caller.view(), service))
            .filter(
                run -> target.task().map(task -> task.name().equals(run.getTask())).orElse(true))
            .sorted(OLDEST_FIRST)
            .toList();
    return ListRunsResponse.newBuilder().addAllRuns(runs).build();
  }

  public static ListSchedulesResponse schedules(
      CallerScope caller, String targetName, Instant now) {
    var response = ListSchedulesResponse.newBuilder();
    for (ServiceView service : QueryTarget.of(caller, targetName).services())
      schedule(caller.view(), service, now).ifPresent(response::addSchedules);
    return response.build();
  }

  public static Optional<Schedule> schedule(ClusterView view, ServiceView service, Instant now) {
    return ServiceSchedule.of(view, service).map(found -> describe(view, service, found, now));
  }

  /** A word for a scheduled service, which has no replicas to tell its state by. */
  public static Optional<String> summary(ClusterView view, ServiceView service) {
    if (ServiceSchedule.of(view, service).isEmpty()) return Optional.empty();
    String word = state(view, service).getPaused() ? "schedule paused" : "scheduled";
    boolean active = view.runsOf(service.name()).stream().anyMatch(TaskView::active);
    return Optional.of(active ? word + ", a run is under way" : word);
  }

  /** A failure is a problem until a later run succeeds, and an omitted time until one starts. */
  public static List<ServiceProblem> problems(ClusterView view, ServiceView service) {
    List<ServiceProblem> problems = new ArrayList<>();
    if (ServiceSchedule.of(view, service).isEmpty()) return problems;
    List<Run> runs = scheduledRuns(view, service);
    long lastEnded =
        runs.stream()
            .filter(run -> run.hasEndTime() && run.getState() != RUN_STATE_REPLACED)
            .mapToLong(Run::getNumber)
            .max()
            .orElse(0);
    runs.stream()
        .filter(run -> run.getNumber() == lastEnded && run.getState() == RUN_STATE_FAILED)
        .findFirst()
        .ifPresent(run -> problems.add(failure(view, run)));
    Run last = runs.isEmpty() ? Run.getDefaultInstance() : runs.get(runs.size() - 1);
    if (last.getState() == RUN_STATE_MISSED || last.getState() == RUN_STATE_SKIPPED)
      problems.add(omission(last));
    return problems;
  }

  /** The last due time that was missed, whether or not a run has started since. */
  public static Optional<ServiceProblem> latestMiss(ScheduleRecord schedule) {
    return schedule.getOmittedList().stream()
        .filter(run -> run.getState() == RUN_STATE_MISSED)
        .reduce((older, newer) -> newer)
        .map(RunHistory::omission);
  }

  private static ServiceProblem omission(Run run) {
    String due = "due at " + ProtoTimes.instant(run.getDueTime());
    Cause cause = run.getState() == RUN_STATE_SKIPPED ? CAUSE_RUN_SKIPPED : CAUSE_RUN_MISSED;
    return problem(cause, due, run, run.getDueTime()).build();
  }

  private static ServiceProblem failure(ClusterView view, Run run) {
    ServiceProblem.Builder failure =
        problem(CAUSE_RUN_FAILED, run.getTask(), run, run.getEndTime());
    for (TaskView task : view.runsOf(run.getService())) {
      if (task.name().equals(run.getTask()))
        failure.getProblemBuilder().addAllLastLogs(task.lastOutput());
    }
    return failure.build();
  }

  static Schedule describe(
      ClusterView view, ServiceView service, ServiceSchedule schedule, Instant now) {
    ScheduleRecord state = state(view, service);
    Schedule.Builder shown =
        Schedule.newBuilder()
            .setService(service.name())
            .setExpression(schedule.cron().expression())
            .setTimeZone(schedule.cron().zone().getId())
            .setOverlap(schedule.overlap().name().toLowerCase(Locale.ROOT))
            .setMissed(schedule.catchUp() ? "run" : "skip")
            .setPaused(state.getPaused());
    schedule.timeout().map(ProtoTimes::proto).ifPresent(shown::setTimeout);
    Instant from = ProtoTimes.later(now, ProtoTimes.instant(state.getHandledTime()));
    Stream.iterate(
            schedule.cron().next(from),
            Optional::isPresent,
            time -> time.flatMap(schedule.cron()::next))
        .limit(ScheduledRuns.isHeld(service) ? 0 : NEXT_TIMES)
        .forEach(time -> shown.addNextTimes(ProtoTimes.timestamp(time.orElseThrow())));
    List<Run> runs = scheduledRuns(view, service);
    if (!runs.isEmpty()) shown.setLastRun(runs.get(runs.size() - 1));
    return shown.build();
  }

  private static ServiceProblem.Builder problem(
      Cause cause, String subject, Run run, Timestamp time) {
    Problem problem =
        ServiceProblems.singleOccurrence(cause, subject + ": " + run.getReason(), time);
    return ServiceProblems.describe(run.getService(), problem).setCurrent(true);
  }

  private static List<Run> scheduledRuns(ClusterView view, ServiceView service) {
    return runs(view, service)
        .filter(
            run ->
                run.getTrigger() != RUN_TRIGGER_COMMAND
                    && run.getTrigger() != RUN_TRIGGER_PRE_START)
        .sorted(OLDEST_FIRST)
        .toList();
  }

  private static Stream<Run> runs(ClusterView view, ServiceView service) {
    return Stream.concat(
        state(view, service).getOmittedList().stream(),
        view.runsOf(service.name()).stream()
            .filter(task -> !task.record().getRun().getSuperseded())
            .map(task -> of(view, service, task)));
  }

  private static ScheduleRecord state(ClusterView view, ServiceView service) {
    return view.find(RecordKind.SCHEDULE, service.name())
        .orElse(ScheduleRecord.getDefaultInstance());
  }

  private static Run of(ClusterView view, ServiceView service, TaskView task) {
    RunRecord record = task.record().getRun();
    Run.Builder run =
        Run.newBuilder()
            .setService(service.name())
            .setTrigger(record.getTrigger())
            .setNumber(record.getNumber())
            .setState(Runs.state(task))
            .setTask(task.name())
            .setNode(view.nodeName(task.nodeId()))
            .setCreateTime(task.record().getCreateTime());
    if (record.hasDueTime()) run.setDueTime(record.getDueTime());
    String step = task.record().getRun().hasPreStart() ? PreStartRuns.stepName(task) : "";
    String reason =
        task.finished() ? Runs.describeEnd(task) : new ServiceProblems(view, service).reason(task);
    run.setReason(step.isEmpty() || reason.isEmpty() ? step + reason : step + ": " + reason);
    if (!task.finished()) return run.build();
    TaskStates.exitCode(task.status()).ifPresent(run::setExitCode);
    return run.setEndTime(task.status().getSince()).build();
  }
}
