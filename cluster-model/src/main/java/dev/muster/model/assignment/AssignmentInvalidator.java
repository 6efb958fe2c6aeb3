package dev.muster.model.assignment;

import com.google.common.collect.Sets;
import dev.muster.model.view.ChangeSet;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.RecordKind;
import dev.muster.protocol.v1.Assignments;
import dev.muster.store.v1.Entry;
import dev.muster.store.v1.Key;
import dev.muster.store.v1.NodeRecord;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;

/**
 * Tracks which inputs each node's assignments were computed from. When an input changes, only the nodes that depend on it are queued for recomputing, and a node is queued at most once.
 */
public final class AssignmentInvalidator {
  private final ClusterView view;
  private final Map<String, Set<AssignmentDependency>> topicsOf = new HashMap<>();
  private final Map<AssignmentDependency, Set<String>> followers = new HashMap<>();
  private final Map<String, NodeView> seen = new HashMap<>();
  private final Set<String> due = new LinkedHashSet<>();
  // Nodes queued by a change that affects all nodes. The two queues take turns, so that such a
  // change does not delay a new task's node, nor the reverse.
  private final Set<String> dueWithAll = new LinkedHashSet<>();
  private final Set<AssignmentDependency> stirred = new LinkedHashSet<>();
  private boolean turnOfAll;
  private boolean nodeWentDown;
  private int pressingTurns;
  private List<Set<String>> ofAllServices;

  public AssignmentInvalidator(ClusterView view) {
    this.view = view;
    ofAllServices = ofAllServices(view);
    view.nodes().forEach(node -> seen.put(node.id(), node));
  }

  /**
   * Like {@link NodeAssignments#of}, and records the inputs so that a change queues the node.
   */
  public Assignments orders(ServiceDirectory directory, NodeView node) {
    var orders = new NodeAssignments(view, directory, node);
    follow(node.id(), orders.topics());
    return orders.assignments();
  }

  public void leave(String nodeId) {
    follow(nodeId, Set.of());
    topicsOf.remove(nodeId);
  }

  public void changed(ChangeSet touched) {
    if (touched.isEmpty()) return;

    touched.services().forEach(service -> wake(AssignmentDependency.tasks(service)));
    boolean forAll = false;
    // A task's report does not change its own node's assignments.
    if (!touched.records().isEmpty()) due.addAll(touched.nodes());
    for (String nodeId : touched.nodes()) forAll |= compare(nodeId);
    for (Key key : touched.records()) forAll |= changed(key);
    stirred.forEach(topic -> due.addAll(followers.getOrDefault(topic, Set.of())));
    stirred.clear();
    if (forAll) dueWithAll.addAll(topicsOf.keySet());
    if (nodeWentDown) pressingTurns = 2 * due.size();
    nodeWentDown = false;
  }

  public void wake(String nodeId) {
    due.add(nodeId);
  }

  /**
   * Roughly how many nodes are queued, for pacing the dispatcher. Zero while nodes have yet to learn that another is down, which must not be delayed.
   */
  public int patientBacklog() {
    return pressingTurns > 0 ? 0 : Math.max(due.size(), dueWithAll.size());
  }

  /**
   * Removes the next node from the queues and returns its id.
   */
  public Optional<String> next() {
    turnOfAll = !turnOfAll;
    Set<String> queue = due.isEmpty() || (turnOfAll && !dueWithAll.isEmpty()) ? dueWithAll : due;
    pressingTurns = due.isEmpty() ? 0 : Math.max(0, pressingTurns - 1);
    if (queue.isEmpty()) return Optional.empty();
    String nodeId = queue.iterator().next();
    due.remove(nodeId);
    dueWithAll.remove(nodeId);
    return Optional.of(nodeId);
  }

  /**
   * Invalidates what depends on the node. Returns whether the change affects all nodes.
   */
  private boolean compare(String nodeId) {
    NodeView now = view.node(nodeId).orElse(null);
    NodeView before = now == null ? seen.remove(nodeId) : seen.put(nodeId, now);
    if (Objects.equals(before, now)) return false;
    due.add(nodeId);
    if (before == null || now == null) return true;
    Sets.symmetricDifference(
            before.status().getRoutedMap().entrySet(), now.status().getRoutedMap().entrySet())
        .forEach(route -> wake(AssignmentDependency.routes(route.getKey())));
    // A new leader may have dropped the earlier report that is compared here.
    if (!before.status().getConnectTime().equals(now.status().getConnectTime()))
      wake(AssignmentDependency.CONTACT);
    if (before.record().equals(now.record())) return false;
    nodeWentDown |= now.down() && (!before.down() || before.away());
    wake(AssignmentDependency.CONTACT);
    view.tasksOn(nodeId)
        .forEach(task -> wake(AssignmentDependency.tasks(task.record().getService())));
    view.networksOn(nodeId).forEach(network -> wake(AssignmentDependency.network(network)));
    return !withoutContact(before).equals(withoutContact(now));
  }

  private static NodeRecord withoutContact(NodeView node) {
    return node.record().toBuilder().clearContact().clearDownTime().build();
  }

  /**
   * Invalidates what depends on the record. Returns whether the change affects all nodes.
   */
  private boolean changed(Key key) {
    Entry.ValueCase kind = Entry.ValueCase.forNumber(key.getKind());
    if (kind == null) return false;
    return switch (kind) {
      case PORT, CREDENTIAL, MANAGER -> true;
      case SERVICE -> serviceChanged(key.getName());
      case NETWORK -> {
        networkChanged(key.getName());
        yield false;
      }
      // The change set already lists the nodes and services of these records.
      case NODE, TASK, SWEEP -> false;
      case CLUSTER,
          ROLLOUT,
          HISTORY,
          STACK,
          LEASE,
          REMOVED_NODE,
          DATA,
          FILE,
          CONTENT,
          JOIN_KEY,
          ACCESS,
          VALUE_NOT_SET ->
          false;
    };
  }

  private boolean serviceChanged(String name) {
    wake(AssignmentDependency.spec(name));
    List<Set<String>> before = ofAllServices;
    ofAllServices = ofAllServices(view);
    return !before.equals(ofAllServices);
  }

  private static List<Set<String>> ofAllServices(ClusterView view) {
    var directory = new ServiceDirectory(view);
    return List.of(directory.keptImages(), directory.published());
  }

  private void networkChanged(String name) {
    wake(AssignmentDependency.network(name));
    view.find(RecordKind.NETWORK, name)
        .ifPresent(
            network -> {
              due.addAll(network.getGatewaysMap().keySet());
              network
                  .getServicesList()
                  .forEach(service -> wake(AssignmentDependency.tasks(service)));
            });
  }

  private void wake(AssignmentDependency topic) {
    stirred.add(topic);
  }

  private void follow(String nodeId, Set<AssignmentDependency> topics) {
    Set<AssignmentDependency> before = topicsOf.getOrDefault(nodeId, Set.of());
    topicsOf.put(nodeId, topics);
    for (AssignmentDependency topic : topics) {
      if (!before.contains(topic))
        followers.computeIfAbsent(topic, first -> new HashSet<>()).add(nodeId);
    }
    for (AssignmentDependency topic : before) {
      if (!topics.contains(topic))
        followers.computeIfPresent(
            topic, (same, nodes) -> nodes.remove(nodeId) && nodes.isEmpty() ? null : nodes);
    }
  }
}
