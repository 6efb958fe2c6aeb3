package dev.muster.model.status;

import static dev.muster.api.v1.Cause.CAUSE_HOOK_FAILED;
import static dev.muster.api.v1.Cause.CAUSE_MAINTENANCE;
import static dev.muster.api.v1.Cause.CAUSE_NEWER_THAN_BACKUP;
import static dev.muster.api.v1.Cause.CAUSE_NODE_DOWN;
import static dev.muster.api.v1.Cause.CAUSE_NO_NODE;
import static dev.muster.api.v1.Cause.CAUSE_ROLLOUT_FAILED;
import static dev.muster.api.v1.Cause.CAUSE_UNSPECIFIED;
import static dev.muster.api.v1.DesiredState.DESIRED_STATE_PREPARE;
import static dev.muster.api.v1.Remedy.REMEDY_DEPLOY;
import static dev.muster.api.v1.RolloutState.ROLLOUT_STATE_PAUSED;
import static java.util.Comparator.comparing;

import com.google.protobuf.Timestamp;
import dev.muster.api.v1.Cause;
import dev.muster.api.v1.Problem;
import dev.muster.api.v1.ServiceProblem;
import dev.muster.model.placement.Handovers;
import dev.muster.model.placement.NodeFilter;
import dev.muster.model.placement.NodeMaintenance;
import dev.muster.model.placement.ServiceSlots;
import dev.muster.model.run.PreStartRuns;
import dev.muster.model.run.RunHistory;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.model.volume.VolumeMoves;
import dev.muster.rules.ProtoTimes;
import dev.muster.rules.PublishedPorts;
import dev.muster.store.v1.HistoryRecord;
import dev.muster.store.v1.ListenerStatus;
import dev.muster.store.v1.ProblemHistoryEntry;
import dev.muster.store.v1.ProblemReport;
import dev.muster.store.v1.RevisionRecord;
import dev.muster.store.v1.RollbackRecord;
import dev.muster.store.v1.RolloutRecord;
import dev.muster.store.v1.TaskRecord;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/** Collects one service's current and past problems, grouped by cause. */
public final class ServiceProblems {
  public static final Comparator<ServiceProblem> CURRENT_AND_LATEST_FIRST =
      comparing(ServiceProblem::getCurrent)
          .thenComparing(found -> ProtoTimes.instant(found.getProblem().getLastTime()))
          .reversed();

  private final ClusterView view;
  private final ServiceView service;

  public ServiceProblems(ClusterView view, ServiceView service) {
    this.view = view;
    this.service = service;
  }

  /** Adds the summary and the remedy to a problem. */
  public static ServiceProblem.Builder describe(String service, Problem problem) {
    return ServiceProblem.newBuilder()
        .setService(service)
        .setProblem(problem)
        .setSummary(CauseMessages.summary(problem))
        .setAdvice(CauseMessages.advice(problem, service))
        .addAllRemedies(RemedySelector.of(problem));
  }

  /** All problems, the current ones first. */
  List<ServiceProblem> all() {
    List<ProblemHistoryEntry> past =
        view.find(RecordKind.HISTORY, service.name())
            .map(HistoryRecord::getProblemReportsList)
            .orElse(List.of());
    // How a user's own command ended says nothing about the service.
    List<TaskView> tasks =
        view.tasksOf(service.name()).stream()
            .filter(task -> !(task.isOneOff() && task.finished()))
            .toList();
    List<ServiceProblem> problems = new ArrayList<>(taskProblems(tasks, past));
    problems.addAll(listenerProblems());
    problems.addAll(FirewalledPortMessages.of(view, service));
    problems.addAll(VolumeMoves.problems(view, service));
    problems.addAll(EncryptionMessages.of(view, service));
    problems.addAll(RunHistory.problems(view, service));
    globalPlacementProblem().ifPresent(problems::add);
    rolloutProblem().ifPresent(problems::add);
    restoreProblem().ifPresent(problems::add);
    problems.sort(CURRENT_AND_LATEST_FIRST);
    return problems;
  }

  List<ServiceProblem> of(TaskView task) {
    return taskProblems(List.of(task), List.of());
  }

  /** The problem that blocks the task now. */
  public Optional<Problem> blocker(TaskView task) {
    return blockingReport(task).map(ProblemReport::getProblem);
  }

  private String startingReason(TaskView task) {
    return Handovers.awaitsHostPorts(service) && task.record().getHostPortsCount() > 0
        ? "starting its container, once Swarm has freed its host ports"
        : "starting its container";
  }

  /** What blocks the task, or else the step that it is at. */
  public String reason(TaskView task) {
    Optional<Problem> blocker = blocker(task);
    if (blocker.isPresent()) return CauseMessages.describe(blocker.get());
    if (!task.record().getReason().isEmpty()) return task.record().getReason();
    if (!task.status().getRunningHook().isEmpty())
      return "running " + task.status().getRunningHook();
    return switch (task.state()) {
      case TASK_STATE_ASSIGNED -> "waiting for its node to report";
      case TASK_STATE_PULLING -> "pulling its image";
      case TASK_STATE_PREPARED ->
          task.desired() == DESIRED_STATE_PREPARE
              ? "waiting for its turn in the rollout"
              : "about to start";
      case TASK_STATE_STARTING ->
          task.status().hasDue() ? "waiting for its health check" : startingReason(task);
      case TASK_STATE_WAITING ->
          task.status().getContainerId().isEmpty()
              ? "about to start again"
              : "removing its last container";
      case TASK_STATE_STOPPING -> "stopping its container";
      case TASK_STATE_COMPLETED -> "exited with code 0";
      case TASK_STATE_PENDING -> "waiting for the scheduler";
      case TASK_STATE_RUNNING,
          TASK_STATE_STOPPED,
          TASK_STATE_FAILED,
          TASK_STATE_LOST,
          TASK_STATE_UNSPECIFIED,
          UNRECOGNIZED ->
          "";
    };
  }

  /** Why nodes cannot listen on the service's published ports. */
  List<ServiceProblem> listenerProblems() {
    List<ProblemHistoryEntry> entries = new ArrayList<>();
    for (NodeView node : view.nodes()) {
      for (ListenerStatus listener : node.status().getListenersList()) {
        if (node.down() || !listener.hasProblem() || !listener.getService().equals(service.name()))
          continue;
        ProblemReport.Builder report =
            ProblemReport.newBuilder()
                .setProblem(listener.getProblem())
                .setSeries(node.id() + PublishedPorts.address(listener.getPort()));
        entries.add(
            ProblemHistoryEntry.newBuilder()
                .setProblemReport(report)
                .setRevision(listener.getRevision())
                .addNodes(node.name())
                .build());
      }
    }
    return ProblemAggregator.byCause(entries).stream()
        .map(sum -> describe(sum, sum.getProblemReport().getProblem()).setCurrent(true).build())
        .toList();
  }

  /** Why a global service has no task at all. */
  public Optional<ServiceProblem> globalPlacementProblem() {
    if (service.removed() || service.stopped() || !service.global()) return Optional.empty();
    ServiceSlots slots = ServiceSlots.withReplicas(view, service, 0);
    if (!slots.wanted().isEmpty()) return Optional.empty();
    List<String> reasons = slots.rejectionReasons();
    return revisionProblem(
        reasons.contains(NodeMaintenance.REJECTION) ? CAUSE_MAINTENANCE : CAUSE_NO_NODE,
        NodeFilter.summarizeReasons(reasons));
  }

  private List<ServiceProblem> taskProblems(List<TaskView> tasks, List<ProblemHistoryEntry> past) {
    List<ProblemHistoryEntry> entries = new ArrayList<>(past);
    List<ProblemHistoryEntry> blockers = new ArrayList<>();
    for (TaskView task : tasks) {
      entries.addAll(ProblemAggregator.of(view, service, task));
      blockingReport(task)
          .ifPresent(
              report -> blockers.add(ProblemAggregator.describe(view, service, task, report)));
    }
    entries.addAll(blockers);
    return ProblemAggregator.byCause(entries).stream()
        .map(sum -> withRetryStatus(sum, blockers))
        .toList();
  }

  /** Adds the next attempt's time and the given-up flag, which only tasks blocked now can tell. */
  private ServiceProblem withRetryStatus(
      ProblemHistoryEntry sum, List<ProblemHistoryEntry> blockers) {
    Problem.Builder problem =
        sum.getProblemReport().getProblem().toBuilder().clearNextAttemptTime();
    List<Problem> live =
        blockers.stream()
            .filter(blocker -> blocker.getTemplate() == sum.getTemplate())
            .map(blocker -> blocker.getProblemReport().getProblem())
            .filter(blocker -> blocker.getCause() == problem.getCause())
            .toList();
    problem.setGivenUp(!live.isEmpty() && live.stream().allMatch(Problem::getGivenUp));
    live.stream()
        .filter(Problem::hasNextAttemptTime)
        .map(Problem::getNextAttemptTime)
        .min(comparing(ProtoTimes::instant))
        .ifPresent(problem::setNextAttemptTime);
    return describe(sum, problem.build()).setCurrent(!live.isEmpty()).build();
  }

  private Optional<ProblemReport> blockingReport(TaskView task) {
    if (task.finished()) return task.wanted() && !task.isRun() ? task.blocker() : Optional.empty();
    TaskRecord record = task.record();
    Optional<ProblemReport> schedulerBlock =
        record.getHeldBy() == CAUSE_UNSPECIFIED
            ? Optional.empty()
            : report(
                task.id(),
                singleOccurrence(record.getHeldBy(), record.getReason(), record.getDesiredTime()));
    if (record.getHeldBy() == CAUSE_HOOK_FAILED) {
      Optional<ProblemReport> failedStep =
          view.task(record.getAwaitedTask()).flatMap(PreStartRuns::failure);
      if (failedStep.isPresent()) return failedStep;
    }
    if (!task.placed()) return schedulerBlock;
    Optional<NodeView> node = view.node(task.nodeId());
    if (node.isPresent() && node.get().down()) {
      String message = node.get().name() + ": " + node.get().notReadyReason();
      if (node.get().away())
        message += "; its tasks keep their traffic for now, and are replaced if it stays silent";
      return report(
          task.nodeId(),
          singleOccurrence(CAUSE_NODE_DOWN, message, node.get().record().getDownTime()));
    }
    if (node.isPresent() && node.get().status().hasEngineProblem())
      return report(task.nodeId(), node.get().status().getEngineProblem());
    if (task.record().hasStuck()) return report(task.id(), task.record().getStuck());
    return task.wanted() ? task.blocker().or(() -> schedulerBlock) : Optional.empty();
  }

  private Optional<ServiceProblem> restoreProblem() {
    if (service.removed() || !service.current().getRecovered()) return Optional.empty();
    return revisionProblem(
        CAUSE_NEWER_THAN_BACKUP,
        "it was deployed, changed or scaled after the backup that the cluster was restored from");
  }

  /** A current problem of the revision as a whole, rather than of its tasks. */
  private Optional<ServiceProblem> revisionProblem(Cause cause, String message) {
    var problem = describe(cause, message, service.current().getCreateTime());
    return Optional.of(problem.setCurrent(true).setRevision(service.revision()).build());
  }

  private Optional<ServiceProblem> rolloutProblem() {
    RolloutRecord rollout = service.rollout(view).orElse(RolloutRecord.getDefaultInstance());
    if (rollout.getState() == ROLLOUT_STATE_PAUSED) {
      var paused = describe(CAUSE_ROLLOUT_FAILED, rollout.getFailure(), rollout.getStartTime());
      paused.setSummary("rollout paused").setCurrent(true).setRevision(rollout.getRevision());
      return Optional.of(paused.build());
    }
    RevisionRecord current = service.current();
    RollbackRecord rollback = current.getRollback();
    if (rollback.getFailure().isEmpty()) return Optional.empty();
    var rolledBack = describe(CAUSE_ROLLOUT_FAILED, rollback.getFailure(), current.getCreateTime());
    rolledBack.setSummary("rolled back").setAdvice("Deploy a corrected file.");
    rolledBack.clearRemedies().addRemedies(REMEDY_DEPLOY);
    return Optional.of(rolledBack.setRevision(rollback.getFromRevision()).build());
  }

  private ServiceProblem.Builder describe(ProblemHistoryEntry sum, Problem problem) {
    return describe(service.name(), problem)
        .setRevision(sum.getRevision())
        .setImage(sum.getImage())
        .addAllNodes(sum.getNodesList());
  }

  private ServiceProblem.Builder describe(Cause cause, String message, Timestamp time) {
    return describe(service.name(), singleOccurrence(cause, message, time));
  }

  private static Optional<ProblemReport> report(String series, Problem problem) {
    return Optional.of(ProblemReport.newBuilder().setProblem(problem).setSeries(series).build());
  }

  public static Problem singleOccurrence(Cause cause, String message, Timestamp time) {
    return Problem.newBuilder()
        .setCause(cause)
        .setMessage(message)
        .setCount(1)
        .setFirstTime(time)
        .setLastTime(time)
        .build();
  }
}
