package dev.muster.model.status;

import static dev.muster.api.v1.TaskState.TASK_STATE_STOPPING;

import dev.muster.model.assignment.ServiceDirectory;
import dev.muster.model.change.DependencyOrder;
import dev.muster.model.placement.NetworkMembership;
import dev.muster.model.status.ServiceCondition.Reason;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.rules.PublishedPorts;
import dev.muster.store.v1.NetworkRecord;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.TreeMap;

/** Checks that the containers, names, ports and networks that a change removes are gone. */
final class RemovalCompletionCheck {
  private final ClusterView view;
  private final String service;

  RemovalCompletionCheck(ClusterView view, String service) {
    this.view = view;
    this.service = service;
  }

  /**
   * Evaluates a service's removal. Tasks on silent nodes are reported only once the other tasks
   * have stopped and the ports are released.
   */
  ServiceCondition checkRemoval(List<String> networks) {
    Optional<ServiceView> record = view.service(service);
    if (record.filter(found -> !found.removed()).isPresent())
      return Reason.SUPERSEDED.with("it has been deployed again");
    List<TaskView> tasks = view.tasksOf(service).stream().filter(task -> !task.finished()).toList();
    return checkStopping(tasks)
        .or(this::checkPorts)
        .or(() -> checkUnconfirmed(tasks))
        .or(() -> record.map(found -> Reason.REMOVING.with("waiting for the reaper")))
        .or(this::checkRoutes)
        .or(() -> networks.stream().flatMap(network -> network(network).stream()).findFirst())
        .orElse(Reason.CONVERGED.with(""));
  }

  /** Evaluates a service's stop. Tasks on silent nodes are reported last, as for a removal. */
  ServiceCondition checkStop(ServiceView stopped) {
    // A command that is still wanted was started after the stop.
    List<TaskView> tasks =
        view.tasksOf(service).stream()
            .filter(task -> !task.finished() && !task.isActiveOneOff())
            .toList();
    if (tasks.stream().anyMatch(TaskView::wanted))
      return Reason.STOPPING.with(
          DependencyOrder.stopsFirst(view, stopped)
              .map(first -> "waiting for " + first + " to stop")
              .orElse("waiting for the scheduler"));
    return checkStopping(tasks)
        .or(this::checkPorts)
        .or(this::checkRoutes)
        .or(() -> checkUnconfirmed(tasks))
        .orElse(Reason.CONVERGED.with("stopped" + commandNote()));
  }

  /** To follow the word "stopped", which by itself would say that nothing runs. */
  String commandNote() {
    return view.runsOf(service).stream().anyMatch(TaskView::isActiveOneOff)
        ? ", but a one-off command is under way"
        : "";
  }

  /** An unknown condition that names the tasks on unreachable nodes, if there are any. */
  Optional<ServiceCondition> checkUnconfirmed(List<TaskView> tasks) {
    Map<String, List<String>> byNode = new TreeMap<>();
    for (TaskView task : tasks) {
      if (onUnreachableNode(task))
        byNode
            .computeIfAbsent(view.nodeName(task.nodeId()), first -> new ArrayList<>())
            .add(task.name());
    }
    if (byNode.isEmpty()) return Optional.empty();
    var message = new StringJoiner("; ");
    byNode.forEach(
        (node, names) ->
            message.add(
                "node %s is silent, so %s may or may not be running"
                    .formatted(node, String.join(", ", names))));
    return Optional.of(Reason.NODE_SILENT.with(message.toString()));
  }

  /** A working condition while any of the tasks is on a node that can still confirm its stop. */
  Optional<ServiceCondition> checkStopping(List<TaskView> surplus) {
    List<TaskView> awaited = surplus.stream().filter(task -> !onUnreachableNode(task)).toList();
    if (awaited.isEmpty()) return Optional.empty();
    String notReadySuffix =
        awaited.stream()
            .flatMap(task -> view.node(task.nodeId()).stream())
            .filter(node -> !node.ready())
            .findFirst()
            .map(node -> " on " + node.name() + ", but " + node.notReadyReason())
            .orElse("");
    String count = awaited.size() + (awaited.size() == 1 ? " task" : " tasks");
    boolean unstarted =
        notReadySuffix.isEmpty()
            && awaited.stream()
                .allMatch(
                    task -> task.status().getSequence() > 0 && task.status().getAttempts() == 0);
    return Optional.of(
        Reason.STOPPING.with(
            "stopping " + count + (unstarted ? " that had not started" : notReadySuffix)));
  }

  /** A working condition while some node may still hold a port that the service has given up. */
  Optional<ServiceCondition> checkPorts() {
    return view.portLeases()
        .filter(lease -> lease.getService().equals(service) && !lease.getReleaseId().isEmpty())
        .findFirst()
        .map(lease -> PublishedPorts.address(lease.getPort()))
        .map(port -> Reason.UPDATING_NETWORK.with("releasing port " + port));
  }

  /** A working condition while some node still uses the service's previous directory entry. */
  Optional<ServiceCondition> checkRoutes() {
    List<NodeView> lagging = new ServiceDirectory(view).laggingNodes(service);
    if (lagging.isEmpty()) return Optional.empty();
    NodeView node = lagging.get(0);
    String obstacle = node.canJoinOverlays() ? "" : ": " + node.networkObstacle();
    return Optional.of(
        Reason.UPDATING_NETWORK.with("updating names and routes on " + node.name() + obstacle));
  }

  /** How many tasks were told to stop and are expected to be seen stopping. */
  int countStopping() {
    return (int)
        view.tasksOf(service).stream()
            .filter(task -> task.leaving() && task.shownState(view) == TASK_STATE_STOPPING)
            .count();
  }

  boolean onUnreachableNode(TaskView task) {
    return !task.finished() && view.hasNode(task.nodeId(), NodeView::unreachable);
  }

  private Optional<ServiceCondition> network(String name) {
    Optional<NetworkRecord> record = view.find(RecordKind.NETWORK, name);
    if (record.filter(this::stays).isPresent()) return Optional.empty();
    String message = "removing network " + name;
    for (NodeView node : view.nodes()) {
      boolean mayHaveIt = node.report() == null || node.status().getNetworksList().contains(name);
      if (!node.down() && mayHaveIt)
        return Optional.of(Reason.REMOVING.with(message + " on " + node.name()));
    }
    return record.map(found -> Reason.REMOVING.with(message));
  }

  private boolean stays(NetworkRecord network) {
    if (!NetworkMembership.isCollectable(network)) return true;
    return network.getServicesList().stream()
        .flatMap(user -> view.service(user).stream())
        .filter(user -> NetworkMembership.keeps(view, user, network))
        .anyMatch(
            user ->
                !user.removed()
                    || view.tasksOf(user.name()).stream().anyMatch(this::onUnreachableNode));
  }
}
