package dev.muster.model.assignment;

import static dev.muster.model.assignment.AssignmentInputKey.ANY_CONTACT;

import com.google.common.collect.HashMultimap;
import com.google.common.collect.SetMultimap;
import com.google.common.collect.Sets;
import dev.muster.api.v1.NetworkSettings;
import dev.muster.model.assignment.AssignmentInputKey.Kind;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ViewChanges;
import dev.muster.model.volume.MovedClaims;
import dev.muster.protocol.v1.Assignments;
import dev.muster.store.v1.Entry;
import dev.muster.store.v1.Key;
import dev.muster.store.v1.NetworkRecord;
import dev.muster.store.v1.NodeRecord;
import dev.muster.store.v1.VolumesRecord;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;

/**
 * Tracks which inputs each node's assignments were computed from. When an input changes, only the
 * nodes that depend on it are queued for recomputing, and a node is queued at most once.
 */
public final class AssignmentInvalidator {
  private final ClusterView view;
  private final Map<String, Set<AssignmentInputKey>> dependenciesByNode = new HashMap<>();
  private final SetMultimap<AssignmentInputKey, String> nodesByDependency = HashMultimap.create();
  private final Map<String, NodeView> lastSeenNodes = new HashMap<>();
  private final Set<String> queued = new LinkedHashSet<>();
  // Nodes queued by a change that affects all nodes. The two queues take turns, so that such a
  // change does not delay a new task's node, nor the reverse.
  private final Set<String> queuedForBroadcast = new LinkedHashSet<>();
  private final Set<AssignmentInputKey> invalidated = new LinkedHashSet<>();
  private boolean broadcastTurn;
  private boolean nodeWentDown;
  private int urgentTurns;
  private List<Set<String>> sharedServiceInputs;
  private NetworkSettings networkSettings;
  private VolumesRecord movedData;

  public AssignmentInvalidator(ClusterView view) {
    this.view = view;
    sharedServiceInputs = sharedServiceInputs(view);
    networkSettings = view.networkSettings();
    movedData = MovedClaims.inputs(view);
    view.nodes().forEach(node -> lastSeenNodes.put(node.id(), node));
  }

  /**
   * The node's assignments, without a position, logins or contents, so that two results are equal
   * when the node has nothing new to do. Records their inputs, so that a change queues the node.
   */
  public Assignments assignments(ServiceDirectory directory, NodeView node) {
    var assignments = new NodeAssignments(view, directory, node);
    setDependencies(node.id(), assignments.dependencies());
    return assignments.assignments();
  }

  public void removeNode(String nodeId) {
    setDependencies(nodeId, Set.of());
    dependenciesByNode.remove(nodeId);
  }

  public void onChanged(ViewChanges changes) {
    if (changes.isEmpty()) return;

    changes.services().forEach(service -> invalidated.add(Kind.TASKS.of(service)));
    boolean affectsAll = false;
    // A task's report does not change its own node's assignments.
    if (!changes.records().isEmpty()) queued.addAll(changes.nodes());
    for (String nodeId : changes.nodes()) affectsAll |= nodeChanged(nodeId);
    for (Key key : changes.records()) affectsAll |= onChanged(key);
    invalidated.forEach(dependency -> queued.addAll(nodesByDependency.get(dependency)));
    invalidated.clear();
    if (affectsAll) queuedForBroadcast.addAll(dependenciesByNode.keySet());
    if (nodeWentDown) urgentTurns = 2 * queued.size();
    nodeWentDown = false;
  }

  public void invalidate(String nodeId) {
    queued.add(nodeId);
  }

  /**
   * Roughly how many nodes are queued, for pacing the dispatcher. Zero while nodes have yet to
   * learn that another is down, which must not be delayed.
   */
  public int nonUrgentBacklog() {
    return urgentTurns > 0 ? 0 : Math.max(queued.size(), queuedForBroadcast.size());
  }

  /** Removes the next node from the queues and returns its id. */
  public Optional<String> next() {
    broadcastTurn = !broadcastTurn;
    Set<String> queue =
        queued.isEmpty() || (broadcastTurn && !queuedForBroadcast.isEmpty())
            ? queuedForBroadcast
            : queued;
    urgentTurns = queued.isEmpty() ? 0 : Math.max(0, urgentTurns - 1);
    if (queue.isEmpty()) return Optional.empty();
    String nodeId = queue.iterator().next();
    queued.remove(nodeId);
    queuedForBroadcast.remove(nodeId);
    return Optional.of(nodeId);
  }

  /** Invalidates what depends on the node. Returns whether the change affects all nodes. */
  private boolean nodeChanged(String nodeId) {
    NodeView now = view.node(nodeId).orElse(null);
    NodeView before = now == null ? lastSeenNodes.remove(nodeId) : lastSeenNodes.put(nodeId, now);
    if (Objects.equals(before, now)) return false;
    queued.add(nodeId);
    if (before == null || now == null) return true;
    Sets.symmetricDifference(
            before.status().getRoutedMap().entrySet(), now.status().getRoutedMap().entrySet())
        .forEach(route -> invalidated.add(Kind.ROUTES.of(route.getKey())));
    // A new leader may have dropped the earlier report that is compared here.
    if (!before.status().getConnectTime().equals(now.status().getConnectTime()))
      invalidated.add(ANY_CONTACT);
    if (before.record().equals(now.record())) return false;
    nodeWentDown |= now.down() && (!before.down() || before.away());
    invalidated.add(ANY_CONTACT);
    view.tasksOn(nodeId).forEach(task -> invalidated.add(Kind.TASKS.of(task.service())));
    view.networksOn(nodeId).forEach(network -> invalidated.add(Kind.NETWORK.of(network)));
    return !withoutContact(before).equals(withoutContact(now));
  }

  private static NodeRecord withoutContact(NodeView node) {
    return node.record().toBuilder().clearContact().clearDownTime().build();
  }

  /** Invalidates what depends on the record. Returns whether the change affects all nodes. */
  private boolean onChanged(Key key) {
    Entry.ValueCase kind = Entry.ValueCase.forNumber(key.getKind());
    if (kind == null) return false;
    return switch (kind) {
      case PORT, CREDENTIAL, MANAGER -> true;
      case SERVICE -> serviceChanged(key.getName());
      case CLUSTER -> networkSettingsChanged();
      case VOLUMES -> movedDataChanged();
      case NETWORK -> {
        networkChanged(key.getName());
        yield false;
      }
      // The change set already lists the nodes and services of these records.
      case NODE, TASK, SWEEP -> false;
      case ROLLOUT,
          HISTORY,
          SCHEDULE,
          BACKUP_SCHEDULE,
          STACK,
          LEASE,
          REMOVED_NODE,
          DATA,
          FILE,
          CONTENT,
          JOIN_KEY,
          ALERT,
          WEBHOOK,
          ACCESS,
          AUTHORITY,
          VALUE_NOT_SET ->
          false;
    };
  }

  private boolean networkSettingsChanged() {
    NetworkSettings before = networkSettings;
    networkSettings = view.networkSettings();
    return !before.equals(networkSettings);
  }

  private boolean movedDataChanged() {
    VolumesRecord before = movedData;
    movedData = MovedClaims.inputs(view);
    return !before.equals(movedData);
  }

  private boolean serviceChanged(String name) {
    invalidated.add(Kind.SPEC.of(name));
    List<Set<String>> before = sharedServiceInputs;
    sharedServiceInputs = sharedServiceInputs(view);
    return !before.equals(sharedServiceInputs);
  }

  private static List<Set<String>> sharedServiceInputs(ClusterView view) {
    var directory = new ServiceDirectory(view);
    return List.of(directory.keptImages(), directory.published());
  }

  private void networkChanged(String name) {
    invalidated.add(Kind.NETWORK.of(name));
    NetworkRecord network = view.find(RecordKind.NETWORK, name).orElse(null);
    if (network == null) return;
    queued.addAll(network.getGatewaysMap().keySet());
    network.getServicesList().forEach(service -> invalidated.add(Kind.TASKS.of(service)));
  }

  private void setDependencies(String nodeId, Set<AssignmentInputKey> dependencies) {
    Set<AssignmentInputKey> before = dependenciesByNode.getOrDefault(nodeId, Set.of());
    dependenciesByNode.put(nodeId, dependencies);
    Sets.difference(dependencies, before).forEach(added -> nodesByDependency.put(added, nodeId));
    Sets.difference(before, dependencies).forEach(gone -> nodesByDependency.remove(gone, nodeId));
  }
}
