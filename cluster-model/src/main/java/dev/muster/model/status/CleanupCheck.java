package dev.muster.model.status;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toList;

import dev.muster.model.assignment.ServiceDirectory;
import dev.muster.model.placement.NetworkMembership;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.rules.PublishedPorts;
import dev.muster.store.v1.NetworkRecord;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/**
 * Checks that the containers, names, ports and networks that a change removes are gone.
 */
final class CleanupCheck {
  private final ClusterView view;
  private final String service;

  CleanupCheck(ClusterView view, String service) {
    this.view = view;
    this.service = service;
  }

  /**
   * Evaluates a service's removal. Tasks on silent nodes are reported only once the other tasks have stopped and the ports are released.
   */
  GoalStatus ofRemoval(List<String> networks) {
    Optional<ServiceView> record = view.service(service);
    if (record.filter(found -> !found.removed()).isPresent())
      return GoalStatus.failed("it has been deployed again");
    List<TaskView> tasks = view.tasksOf(service).stream().filter(task -> !task.finished()).toList();
    return stopping(tasks)
        .or(this::ports)
        .or(() -> unconfirmed(tasks))
        .or(() -> record.map(found -> GoalStatus.working("waiting for the reaper")))
        .or(this::routes)
        .or(() -> networks.stream().flatMap(network -> network(network).stream()).findFirst())
        .orElse(GoalStatus.DONE);
  }

  /**
   * An unknown status that names the tasks on unreachable nodes, if there are any.
   */
  Optional<GoalStatus> unconfirmed(List<TaskView> tasks) {
    Map<String, List<String>> byNode =
        tasks.stream()
            .filter(this::outOfReach)
            .collect(
                groupingBy(
                    task -> view.nodeName(task.nodeId()),
                    TreeMap::new,
                    mapping(TaskView::name, toList())));
    if (byNode.isEmpty()) return Optional.empty();
    String words =
        byNode.entrySet().stream()
            .map(
                node ->
                    "node "
                        + node.getKey()
                        + " is silent, so "
                        + String.join(", ", node.getValue())
                        + " may or may not be running")
            .collect(joining("; "));
    return Optional.of(new GoalStatus(GoalStatus.Standing.UNKNOWN, words));
  }

  /**
   * A working status while any of the tasks is on a node that can still confirm its stop.
   */
  Optional<GoalStatus> stopping(List<TaskView> surplus) {
    List<TaskView> awaited = surplus.stream().filter(task -> !outOfReach(task)).toList();
    if (awaited.isEmpty()) return Optional.empty();
    String obstacle =
        awaited.stream()
            .flatMap(task -> view.node(task.nodeId()).stream())
            .filter(node -> !node.ready())
            .findFirst()
            .map(node -> " on " + node.name() + ", but " + node.obstacle())
            .orElse("");
    return Optional.of(
        GoalStatus.working(
            "stopping " + awaited.size() + (awaited.size() == 1 ? " task" : " tasks") + obstacle));
  }

  /**
   * A working status while some node may still hold a port that the service has given up.
   */
  Optional<GoalStatus> ports() {
    return view.all(RecordKind.PORT).stream()
        .flatMap(port -> port.getLeasesList().stream())
        .filter(lease -> lease.getService().equals(service) && !lease.getReleaseId().isEmpty())
        .findFirst()
        .map(
            lease ->
                GoalStatus.working("releasing port " + PublishedPorts.address(lease.getPort())));
  }

  /**
   * A working status while some node still uses the service's previous directory entry.
   */
  Optional<GoalStatus> routes() {
    return new ServiceDirectory(view)
        .behind(service).stream()
            .findFirst()
            .map(
                node ->
                    GoalStatus.working(
                        "updating names and routes on "
                            + node.name()
                            + (node.meshes() ? "" : ": " + node.facts().getNetworkObstacle())));
  }

  boolean outOfReach(TaskView task) {
    return !task.finished() && view.node(task.nodeId()).filter(NodeView::outOfReach).isPresent();
  }

  private Optional<GoalStatus> network(String name) {
    Optional<NetworkRecord> record = view.find(RecordKind.NETWORK, name);
    boolean stays =
        record.filter(found -> !NetworkMembership.collectable(found)).isPresent()
            || record.stream()
                .flatMap(found -> found.getServicesList().stream())
                .flatMap(user -> view.service(user).stream())
                .filter(user -> NetworkMembership.keeps(view, user, record.orElseThrow()))
                .anyMatch(
                    user ->
                        !user.removed()
                            || view.tasksOf(user.name()).stream().anyMatch(this::outOfReach));
    if (stays) return Optional.empty();
    return view.nodes().stream()
        .filter(
            node ->
                !node.down()
                    && (node.report() == null || node.status().getNetworksList().contains(name)))
        .findFirst()
        .map(node -> GoalStatus.working("removing network " + name + " on " + node.name()))
        .or(() -> record.map(found -> GoalStatus.working("removing network " + name)));
  }
}
