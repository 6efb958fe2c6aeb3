package dev.muster.model.command;

import static dev.muster.api.v1.Availability.AVAILABILITY_ACTIVE;
import static dev.muster.model.change.EventBuilders.nodeEvent;
import static java.util.stream.Collectors.joining;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.EndMaintenanceRequest;
import dev.muster.api.v1.Goal;
import dev.muster.api.v1.Maintenance;
import dev.muster.api.v1.StartMaintenanceRequest;
import dev.muster.api.v1.WaitRequest;
import dev.muster.model.ApiException;
import dev.muster.model.change.DependencyOrder;
import dev.muster.model.placement.NodeMaintenance;
import dev.muster.model.query.QueryTarget;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.ManagerQuorum;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.MaintenanceTask;
import dev.muster.store.v1.NodeFacts;
import dev.muster.store.v1.NodeRecord;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Starts and ends a node's maintenance. The scheduler moves, stops and restarts its tasks. */
public final class MaintenanceChanges {
  private static final Duration DEFAULT_JOB_TIMEOUT = Duration.ofMinutes(5);
  private static final Duration MAX_JOB_TIMEOUT = Duration.ofDays(7);

  private MaintenanceChanges() {}

  public static ChangeResponse start(Proposal proposal, StartMaintenanceRequest request) {
    ClusterView view = proposal.view();
    NodeView node = QueryTarget.node(view, request.getNode());
    List<TaskView> tasks = NodeMaintenance.remainingTasks(view, node);
    Maintenance maintenance = maintenance(proposal, node, request);
    requireSuccessors(view, node, tasks);
    ChangeResponse.Builder response = ChangeResponse.newBuilder();
    quorumWarning(proposal, node, request.getForce()).ifPresent(response::addWarnings);

    NodeRecord.Builder record = node.record().toBuilder().setMaintenance(maintenance);
    if (!node.inMaintenance()) {
      for (TaskView task : tasks) {
        record
            .addMaintenanceTasksBuilder()
            .setId(task.id())
            .setService(task.service())
            .setSlot(task.slot())
            .setRun(task.isRun());
      }
      // As after a drain that could not move a database.
      if (record.getAvailability() != AVAILABILITY_ACTIVE
          && tasks.stream().anyMatch(TaskView::wanted)) {
        response.addWarnings(
            "%s was %s, and will be active afterwards, so that its tasks can come back"
                .formatted(node.name(), node.drained() ? "drained" : "paused"));
        record.setAvailability(AVAILABILITY_ACTIVE);
      }
    }
    if (!node.inMaintenance() || node.record().getMaintenance().getHold() != request.getHold())
      proposal.record(
          nodeEvent(
              node.name(),
              "maintenance",
              request.getHold() ? "until a user ends it" : "until it has rebooted"));
    proposal.put(RecordKind.NODE, record.build());

    Goal goal = Goal.newBuilder().setMaintenanceNode(node.id()).build();
    WaitRequest.Builder wait = response.getWaitBuilder();
    services(record.build()).forEach(name -> wait.addGoals(goal.toBuilder().setService(name)));
    wait.addGoals(goal);
    return response.build();
  }

  /** The wait ends once the tasks that were stopped run again. */
  public static ChangeResponse end(Proposal proposal, EndMaintenanceRequest request) {
    var recorder = new ServiceChangeRecorder(proposal);
    NodeView node = QueryTarget.node(proposal.view(), request.getNode());
    if (node.inMaintenance()) endByHand(proposal, node, recorder);
    else recorder.warn(node.name() + " is not in maintenance");
    return recorder.response();
  }

  static void endByHand(Proposal proposal, NodeView node, ServiceChangeRecorder recorder) {
    if (node.down())
      recorder.warn(node.name() + " is silent, and from now on counts as a lost host");
    for (ServiceView service : end(proposal, node.id(), "a user has ended it"))
      recorder.moved(service, "moving", List.of("comes back to " + node.name()));
    if (node.lost() && NodeMaintenance.expectsSilence(proposal.view(), node))
      proposal.record(nodeEvent(node.name(), "lost", node.notReadyReason()));
  }

  /** Ends the maintenance if the facts show another boot than the node's record does. */
  static void endIfRebooted(Proposal proposal, NodeRecord node, NodeFacts facts) {
    String before = node.getFacts().getBootId();
    boolean rebooted =
        !before.isEmpty() && !facts.getBootId().isEmpty() && !before.equals(facts.getBootId());
    if (!node.hasMaintenance() || !rebooted) return;
    if (node.getMaintenance().getHold())
      proposal.record(nodeEvent(node.getName(), "rebooted", "its maintenance is held"));
    else end(proposal, node.getId(), "it has rebooted");
  }

  /** Ends the node's maintenance, and returns the services that have tasks to start there. */
  @CanIgnoreReturnValue
  public static List<ServiceView> end(Proposal proposal, String nodeId, String reason) {
    ClusterView view = proposal.view();
    NodeRecord node = proposal.get(RecordKind.NODE, nodeId);
    proposal.put(
        RecordKind.NODE,
        node.toBuilder()
            .clearMaintenance()
            .clearMaintenanceTasks()
            .setMaintenanceEndTime(proposal.timestamp())
            .build());
    proposal.record(
        nodeEvent(
            node.getName(),
            "maintenance-ended",
            NodeAdminChanges.availability(node) + ", " + reason));
    List<ServiceView> returning =
        services(node).stream()
            .flatMap(name -> view.liveService(name).stream())
            .filter(
                service -> !service.stopped() && (service.global() || hasUnplaced(view, service)))
            .toList();
    returning.forEach(service -> startAfterDependencies(proposal, service, returning));
    return returning;
  }

  /** An interrupted rollout starts no task before its dependencies are up, as after a stop. */
  private static void startAfterDependencies(
      Proposal proposal, ServiceView service, List<ServiceView> returning) {
    Set<String> needed = DependencyOrder.withDependencies(proposal.view(), service, any -> true);
    if (returning.stream().filter(other -> needed.contains(other.name())).count() > 1)
      proposal
          .find(RecordKind.ROLLOUT, service.name())
          .map(rollout -> rollout.toBuilder().setInterrupted(true).build())
          .ifPresent(rollout -> proposal.put(RecordKind.ROLLOUT, rollout));
  }

  private static boolean hasUnplaced(ClusterView view, ServiceView service) {
    return view.replicasOf(service.name()).stream()
        .anyMatch(task -> task.wanted() && !task.placed());
  }

  private static List<String> services(NodeRecord node) {
    return node.getMaintenanceTasksList().stream()
        .map(MaintenanceTask::getService)
        .distinct()
        .sorted()
        .toList();
  }

  private static Maintenance maintenance(
      Proposal proposal, NodeView node, StartMaintenanceRequest request) {
    if (!request.getHold() && node.facts().getBootId().isEmpty())
      throw ApiException.refused(
          "the agent of %s does not report reboots. Upgrade it, or add --hold and end the maintenance by hand"
              .formatted(node.name()));
    Duration jobTimeout =
        request.hasJobTimeout()
            ? ProtoTimes.duration(request.getJobTimeout())
            : DEFAULT_JOB_TIMEOUT;
    if (jobTimeout.isNegative() || jobTimeout.compareTo(MAX_JOB_TIMEOUT) > 0)
      throw ApiException.invalid(
          "the job timeout must be from 0 to " + ProtoTimes.describe(MAX_JOB_TIMEOUT));
    Maintenance.Builder maintenance = node.record().getMaintenance().toBuilder();
    if (!node.inMaintenance())
      maintenance.setStartTime(proposal.timestamp()).setActor(proposal.actor());
    if (!node.inMaintenance() || request.hasJobTimeout())
      maintenance.setJobDeadline(ProtoTimes.timestamp(proposal.now().plus(jobTimeout)));
    return maintenance.setHold(request.getHold()).setForce(request.getForce()).build();
  }

  private static void requireSuccessors(ClusterView view, NodeView node, List<TaskView> tasks) {
    String obstacles =
        tasks.stream()
            .flatMap(
                task ->
                    view
                        .service(task.service())
                        .flatMap(service -> NodeMaintenance.obstacle(view, service, task))
                        .stream())
            .distinct()
            .collect(joining("\n  "));
    if (!obstacles.isEmpty())
      throw ApiException.refused(
          "tasks on " + node.name() + " would not come back as they are, because\n  " + obstacles);
  }

  /** Refuses instead, unless forced, if waiting for another manager would keep the quorum. */
  private static Optional<String> quorumWarning(Proposal proposal, NodeView node, boolean force) {
    ManagerQuorum quorum = ManagerQuorum.without(proposal.view(), node.id()).orElse(null);
    if (quorum == null || quorum.holds()) return Optional.empty();
    String effect =
        "while %s is down, containers on other nodes keep running, but nothing can change or move: %s"
            .formatted(node.name(), quorum.describe());
    if (quorum.needsMissing() && !force)
      throw ApiException.refused(effect + ". Bring those back first, or add --force");
    return Optional.of(effect);
  }
}
