package dev.muster.model.status;

import static dev.muster.api.v1.TaskState.TASK_STATE_COMPLETED;

import dev.muster.api.v1.MaintenanceResult;
import dev.muster.model.placement.NodeMaintenance;
import dev.muster.model.placement.ServiceSlots;
import dev.muster.model.status.ServiceCondition.Reason;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.ManagerList;
import dev.muster.model.view.ManagerQuorum;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.model.volume.VolumesView;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.MaintenanceTask;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.TreeMap;

/** Checks that tasks have left a node in maintenance, and that the node is safe to reboot. */
record MaintenanceCheck(ClusterView view, NodeView node, Instant now) {
  static final ServiceCondition ENDED = Reason.SUPERSEDED.with("the maintenance has ended");

  /** It names no task, since a deployer may wait for it too. */
  ServiceCondition checkNode() {
    Optional<String> transfer = VolumesView.of(view).transferThrough(node);
    if (transfer.isPresent()) return Reason.AWAITING_TRANSFER.with(transfer.get());
    int left = NodeMaintenance.remainingTasks(view, node).size();
    if (left > 0)
      return Reason.AWAITING_OTHER_TASKS.with(
          left + (left == 1 ? " task is" : " tasks are") + " still there");
    ManagerQuorum quorum = ManagerQuorum.without(view, node.id()).orElse(null);
    if (quorum != null && quorum.needsMissing() && !node.record().getMaintenance().getForce())
      return Reason.AWAITING_NODE.with("waiting for other managers: " + quorum.describe());
    boolean leads = ManagerList.of(view).leads(node.id());
    return leads && quorum != null && quorum.holds()
        ? Reason.MOVING.with("handing over the lead")
        : Reason.CONVERGED.with("safe to reboot");
  }

  ServiceCondition checkService(String name) {
    var cleanup = new RemovalCompletionCheck(view, name);
    List<TaskView> left =
        NodeMaintenance.remainingTasks(view, node).stream()
            .filter(task -> task.service().equals(name))
            .toList();
    Optional<ServiceView> service = view.service(name);
    return cleanup
        .checkUnconfirmed(left)
        .or(() -> service.flatMap(found -> checkWanted(found, left)))
        .or(() -> cleanup.checkStopping(left))
        .or(() -> service.flatMap(this::checkSuccessors))
        .orElseGet(() -> Reason.CONVERGED.with(summary(name)));
  }

  /** The service's slots that have left the node. Jobs that finished there are not among them. */
  List<MaintenanceResult> results(String service) {
    Map<Integer, MaintenanceResult> bySlot = new TreeMap<>();
    for (MaintenanceTask task : formerTasks(service)) {
      boolean stays = view.task(task.getId()).filter(it -> it.wanted() || it.leaving()).isPresent();
      if (task.getRun() || stays || successor(task).filter(next -> !isUp(next)).isPresent())
        continue;
      String movedTo = successor(task).map(next -> view.nodeName(next.nodeId())).orElse("");
      bySlot.put(
          task.getSlot(),
          MaintenanceResult.newBuilder().setSlot(task.getSlot()).setMovedTo(movedTo).build());
    }
    return List.copyOf(bySlot.values());
  }

  private Optional<ServiceCondition> checkWanted(ServiceView service, List<TaskView> left) {
    List<TaskView> wanted = left.stream().filter(TaskView::wanted).toList();
    if (wanted.isEmpty()) return Optional.empty();
    for (TaskView task : wanted) {
      Optional<String> obstacle = NodeMaintenance.obstacle(view, service, task);
      if (obstacle.isPresent()) return obstacle.map(Reason.ROLLOUT_PAUSED::with);
      if (NodeMaintenance.mayFinish(service, task, node, this::reached)) {
        Instant deadline = ProtoTimes.instant(node.record().getMaintenance().getJobDeadline());
        return Optional.of(
            Reason.AWAITING_JOB.with(
                "letting %s finish, until %s"
                    .formatted(task.name(), deadline.truncatedTo(ChronoUnit.SECONDS))));
      }
    }
    Optional<ServiceCondition> moving = checkSuccessors(service);
    if (moving.isPresent()) return moving;
    return NodeMaintenance.leavesFirst(view, service, node, this::reached)
        // Another stack's service may be none of a deployer's business.
        .map(
            first ->
                view.hasService(first.service(), other -> other.stack().equals(service.stack()))
                    ? first.service()
                    : "another stack's tasks")
        .map(first -> Reason.AWAITING_OTHER_TASKS.with("waiting for " + first + " to leave"))
        .or(() -> Optional.of(Reason.SCHEDULING.with("waiting for the scheduler")));
  }

  private Optional<ServiceCondition> checkSuccessors(ServiceView service) {
    List<TaskView> awaited = successors(service).stream().filter(task -> !isUp(task)).toList();
    return new ConvergenceCheck(view, service, ServiceSlots.of(view, service), 0, now, now)
        .checkBlocked(awaited)
        .or(() -> moving(service, awaited));
  }

  private Optional<ServiceCondition> moving(ServiceView service, List<TaskView> successors) {
    var problems = new ServiceProblems(view, service);
    return successors.stream()
        .findFirst()
        .map(task -> "moving to " + view.nodeName(task.nodeId()) + ": " + problems.reason(task))
        .map(Reason.MOVING::with);
  }

  private String summary(String name) {
    ServiceView service = view.liveService(name).orElse(null);
    if (service == null) return "it has been removed";
    var problems = new ServiceProblems(view, service);
    var parts = new StringJoiner("; ").setEmptyValue("finished");
    for (MaintenanceResult result : results(name)) {
      String slot = service.global() ? "its task" : "slot " + result.getSlot();
      parts.add(
          result.getMovedTo().isEmpty()
              ? "stopped " + slot
              : "moved " + slot + " to " + result.getMovedTo());
    }

    for (MaintenanceTask task : formerTasks(name)) {
      view.task(task.getId())
          .filter(TaskView::isRun)
          .ifPresent(run -> parts.add(run.name() + " has ended: " + problems.reason(run)));
    }
    return parts.toString();
  }

  private List<MaintenanceTask> formerTasks(String service) {
    return node.record().getMaintenanceTasksList().stream()
        .filter(task -> task.getService().equals(service))
        .toList();
  }

  private List<TaskView> successors(ServiceView service) {
    return formerTasks(service.name()).stream()
        .filter(task -> !task.getRun())
        .flatMap(task -> successor(task).stream())
        .distinct()
        .toList();
  }

  private Optional<TaskView> successor(MaintenanceTask former) {
    return view.replicasOf(former.getService()).stream()
        .filter(task -> task.slot() == former.getSlot() && task.wanted())
        .filter(task -> task.placed() && !task.nodeId().equals(node.id()))
        .min(TaskView.OLDEST_FIRST);
  }

  private boolean isUp(TaskView task) {
    return task.running() || task.state() == TASK_STATE_COMPLETED;
  }

  private boolean reached(Instant time) {
    return !now.isBefore(time);
  }
}
