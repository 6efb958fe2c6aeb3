package dev.muster.model.alert;

import static dev.muster.api.v1.AlertKind.ALERT_KIND_CRASH_LOOP;
import static dev.muster.api.v1.AlertKind.ALERT_KIND_DISK_FILLING;
import static dev.muster.api.v1.AlertKind.ALERT_KIND_NODE_LOST;
import static dev.muster.api.v1.AlertKind.ALERT_KIND_RUN_FAILED;
import static dev.muster.api.v1.AlertKind.ALERT_KIND_RUN_MISSED;
import static dev.muster.api.v1.Cause.CAUSE_MAINTENANCE;
import static dev.muster.api.v1.Cause.CAUSE_RUN_FAILED;

import dev.muster.api.v1.Alert;
import dev.muster.api.v1.AlertKind;
import dev.muster.api.v1.ServiceProblem;
import dev.muster.model.placement.NodeMaintenance;
import dev.muster.model.run.RunHistory;
import dev.muster.model.run.Runs;
import dev.muster.model.status.CrashLoopStatus;
import dev.muster.model.status.ServiceProblems;
import dev.muster.model.status.ServiceStatus;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.AlertRecord;
import dev.muster.store.v1.FailedDeploy;
import dev.muster.store.v1.NodeStatus;
import dev.muster.store.v1.ScheduleRecord;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Supplier;

/**
 * Finds what needs a person, as a pure function of a view and the time. It judges services only by
 * their {@link ServiceStatus}, and what the view cannot show is neither a problem nor the end of
 * one.
 */
final class AlertConditions {
  /**
   * A problem that may exist. A key without a finding is known to be well.
   *
   * @param alert empty if the view cannot tell, so that an alert neither starts nor ends
   * @param hold how long the problem must last before its alert starts
   * @param occurrence a change of it is a new problem, though the last has not ended
   * @param deploy the stack's deploy that it is about, if any
   */
  record Finding(
      Optional<Supplier<Alert.Builder>> alert,
      Duration hold,
      String occurrence,
      Optional<FailedDeploy> deploy) {
    static final Finding UNKNOWN =
        new Finding(Optional.empty(), Duration.ZERO, "", Optional.empty());

    static Finding of(Duration hold, Supplier<Alert.Builder> alert) {
      return new Finding(Optional.of(alert), hold, "", Optional.empty());
    }
  }

  // Also what an agent gets to find a new leader, which may inherit a node that counts as lost.
  private static final Duration NODE_HOLD = Duration.ofSeconds(30);
  // Time for the agent to remove unused images, and to measure again.
  private static final Duration DISK_HOLD = Duration.ofMinutes(1);
  private static final int DISK_FILLING_PERCENT = 90;
  private static final int DISK_RELIEVED_PERCENT = 85;
  // Several times as long as a crash counts as recent, so that it takes several crashes.
  private static final Duration SLOW_CRASH_HOLD = Duration.ofMinutes(15);
  private static final Duration BLOCKED_RUN_HOLD = Duration.ofMinutes(5);
  // Shorter than an ended alert is kept, since that shows whether the miss has been told.
  private static final Duration RECENT_MISS = Duration.ofMinutes(10);
  // Time for a deploy to fail, and so to tell of its services' crashes itself.
  private static final Duration DEPLOYING_HOLD = Duration.ofMinutes(2);

  private final ClusterView view;
  private final Instant now;
  private final FailedDeploys deploys;
  private final Map<String, Finding> findings = new TreeMap<>();

  private AlertConditions(ClusterView view, Instant now) {
    this.view = view;
    this.now = now;
    deploys = new FailedDeploys(view, now);
  }

  /** By the keys of their alerts' records. */
  static Map<String, Finding> of(ClusterView view, Instant now) {
    var conditions = new AlertConditions(view, now);
    conditions.findings.putAll(conditions.deploys.findings());
    for (NodeView node : view.nodes()) {
      conditions.checkContact(node);
      conditions.checkDisks(node);
    }
    for (ServiceView service : view.liveServices().toList()) {
      conditions.checkCrashes(service);
      conditions.checkRuns(service);
    }
    return conditions.findings;
  }

  static String key(AlertKind kind, String subject) {
    return kind.name().replace("ALERT_KIND_", "").toLowerCase(Locale.ROOT) + "/" + subject;
  }

  /** Every case in which an admin expects a node to be silent belongs here. */
  private boolean isSilenceExpected(NodeView node) {
    if (node.inMaintenance())
      return NodeMaintenance.expectsSilence(view, node) && !NodeMaintenance.isOverdue(node, now);
    // A drained manager still counts towards the quorum.
    return node.drained()
        && !node.record().getManager()
        && view.tasksOn(node.id()).stream().allMatch(TaskView::finished);
  }

  /**
   * Whether the node has an alert for its loss, which outlasts its return, or may soon have one.
   */
  private boolean isMissing(NodeView node) {
    return (node.down() && !isSilenceExpected(node))
        || view.find(RecordKind.ALERT, key(ALERT_KIND_NODE_LOST, node.id()))
            .filter(record -> !record.getAlert().getEnded())
            .isPresent();
  }

  private void checkContact(NodeView node) {
    String key = key(ALERT_KIND_NODE_LOST, node.id());
    boolean lost = node.down() ? node.unreachable() : node.status().hasEngineProblem();
    if (lost && !isSilenceExpected(node))
      findings.put(key, Finding.of(NODE_HOLD, () -> AlertMessages.nodeLost(view, node, now)));
    else if (!node.ready()) findings.put(key, Finding.UNKNOWN);
  }

  private void checkDisks(NodeView node) {
    String key = key(ALERT_KIND_DISK_FILLING, node.id());
    NodeStatus status = node.status();
    int fullest = Math.max(status.getEngineDiskPercent(), status.getHomeDiskPercent());
    if (!node.down() && fullest >= DISK_FILLING_PERCENT)
      findings.put(
          key, Finding.of(DISK_HOLD, () -> AlertMessages.diskFilling(node, DISK_FILLING_PERCENT)));
    // An engine that does not answer cannot say where its data is.
    else if (!node.ready() || !status.hasHomeDiskPercent() || fullest > DISK_RELIEVED_PERCENT)
      findings.put(key, Finding.UNKNOWN);
  }

  private void checkCrashes(ServiceView service) {
    // A failed deploy's alert covers its own tasks, but not those that it has left running.
    boolean covered = deploys.coversService(service);
    CrashLoopStatus crashes =
        ServiceStatus.of(view, service)
            .crashLoopStatus(task -> !covered || !service.upToDate(task), now);
    CrashLoopStatus.Level level = crashes.level();
    if (level == CrashLoopStatus.Level.STABLE && !covered) return;
    String key = key(ALERT_KIND_CRASH_LOOP, service.name());
    if (level == CrashLoopStatus.Level.STABLE || level == CrashLoopStatus.Level.UNKNOWN) {
      findings.put(key, Finding.UNKNOWN);
      return;
    }
    Duration hold = deploys.isDeploying(service) ? DEPLOYING_HOLD : Duration.ZERO;
    findings.put(
        key,
        Finding.of(
            level == CrashLoopStatus.Level.CRASHED_RECENTLY ? SLOW_CRASH_HOLD : hold,
            () -> AlertMessages.crashLoop(view, service, crashes)));
  }

  private void checkRuns(ServiceView service) {
    ScheduleRecord schedule = view.find(RecordKind.SCHEDULE, service.name()).orElse(null);
    if (service.stopped() || schedule == null) return;
    String failed = key(ALERT_KIND_RUN_FAILED, service.name());
    String missed = key(ALERT_KIND_RUN_MISSED, service.name());
    untoldMiss(service, schedule, missed).ifPresent(miss -> findings.put(missed, miss));
    List<TaskView> latest = latestRun(service);
    if (latest.stream().anyMatch(this::awaitsItsNode)) {
      findings.put(failed, Finding.UNKNOWN);
      findings.putIfAbsent(missed, Finding.UNKNOWN);
      return;
    }
    for (ServiceProblem problem : RunHistory.problems(view, service)) {
      if (problem.getProblem().getCause() != CAUSE_RUN_FAILED)
        findings.put(
            missed, Finding.of(Duration.ZERO, () -> AlertMessages.runMissed(service, problem)));
      else if (!problem.getProblem().getMessage().endsWith(Runs.SERVICE_STOPPED))
        findings.put(
            failed, Finding.of(Duration.ZERO, () -> AlertMessages.runFailed(service, problem)));
    }
    // A run that cannot start fails only when the next is due, which may be a month away.
    var problems = new ServiceProblems(view, service);
    latest.stream()
        .filter(task -> task.active() && task.status().getAttempts() == 0)
        .flatMap(task -> problems.blocker(task).stream())
        .findFirst()
        .map(blocker -> ServiceProblems.describe(service.name(), blocker).build())
        .map(
            blocker ->
                Finding.of(
                    blockedRunHold(blocker), () -> AlertMessages.runMissed(service, blocker)))
        .ifPresent(
            blocked ->
                findings.putIfAbsent(
                    missed, findings.containsKey(failed) ? Finding.UNKNOWN : blocked));
  }

  private static Duration blockedRunHold(ServiceProblem blocker) {
    return blocker.getProblem().getCause() == CAUSE_MAINTENANCE
        ? NodeMaintenance.OVERDUE_AFTER
        : BLOCKED_RUN_HOLD;
  }

  /** A miss is told even if a later run has started since, as one does after an outage. */
  private Optional<Finding> untoldMiss(ServiceView service, ScheduleRecord schedule, String key) {
    Instant recorded = ProtoTimes.instant(schedule.getLastMissTime());
    boolean told =
        view.find(RecordKind.ALERT, key)
            .map(AlertRecord::getAlert)
            .filter(
                alert ->
                    !alert.getEnded() || !ProtoTimes.instant(alert.getEndTime()).isBefore(recorded))
            .isPresent();
    if (told || now.isAfter(recorded.plus(RECENT_MISS))) return Optional.empty();
    return RunHistory.latestMiss(schedule)
        .map(miss -> Finding.of(Duration.ZERO, () -> AlertMessages.runMissed(service, miss)));
  }

  private List<TaskView> latestRun(ServiceView service) {
    List<TaskView> runs =
        view.runsOf(service.name()).stream().filter(task -> !task.isOneOff()).toList();
    long latest = runs.stream().mapToLong(TaskView::runNumber).max().orElse(0);
    return runs.stream().filter(task -> task.runNumber() == latest).toList();
  }

  /** Whether the run's node has not reported, or has an alert of its own that names the service. */
  private boolean awaitsItsNode(TaskView run) {
    return !run.record().hasOutcome()
        && view.hasNode(
            run.nodeId(), node -> isMissing(node) || (!node.down() && node.report() == null));
  }
}
