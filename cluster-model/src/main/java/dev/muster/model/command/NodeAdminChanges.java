package dev.muster.model.command;

import static dev.muster.api.v1.Availability.AVAILABILITY_ACTIVE;
import static dev.muster.api.v1.Availability.AVAILABILITY_UNSPECIFIED;
import static dev.muster.model.change.EventBuilders.nodeEvent;
import static java.util.stream.Collectors.joining;

import dev.muster.api.v1.Availability;
import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.RemoveNodeRequest;
import dev.muster.api.v1.UpdateNodeRequest;
import dev.muster.model.ApiException;
import dev.muster.model.placement.NodeFilter;
import dev.muster.model.query.QueryTarget;
import dev.muster.model.restore.NodeAdmission;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.SchedulerPreview;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.store.v1.NodeRecord;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/**
 * The operator's commands for nodes: update, remove and rebalance. Each writes into the proposal,
 * or throws an {@link ApiException}.
 */
public final class NodeAdminChanges {
  private final Proposal proposal;
  private final ClusterView view;
  private final ServiceChangeRecorder recorder;

  public NodeAdminChanges(Proposal proposal) {
    this.proposal = proposal;
    this.view = proposal.view();
    this.recorder = new ServiceChangeRecorder(proposal);
  }

  public ChangeResponse update(UpdateNodeRequest request) {
    NodeRecord old = QueryTarget.node(view, request.getNode()).record();
    NodeRecord.Builder next = proposal.get(RecordKind.NODE, old.getId()).toBuilder();
    if (request.getRemoveKept()) next.clearKeptContainers();
    if (request.getAvailability() == Availability.UNRECOGNIZED)
      throw ApiException.invalid(
          "availability has the unknown value " + request.getAvailabilityValue());
    if (request.getAvailability() != AVAILABILITY_UNSPECIFIED)
      next.setAvailability(request.getAvailability());
    for (String label : request.getRemoveLabelsList()) {
      if (request.containsAddLabels(label))
        throw ApiException.invalid("label '" + label + "' is to be both added and removed");
      if (!old.containsLabels(label))
        recorder.warn(old.getName() + " has no label '" + label + "'");
      next.removeLabels(label);
    }
    for (String label : request.getAddLabelsMap().keySet()) {
      if (!isLabel(label))
        throw ApiException.invalid(
            "'" + label + "' is not a label's name that a constraint could use");
    }
    NodeRecord node = next.putAllLabels(request.getAddLabelsMap()).build();
    proposal.put(RecordKind.NODE, node);
    if (!node.equals(old)) proposal.record(nodeEvent(node.getName(), "updated", describe(node)));
    if (old.hasMaintenance() && request.getAvailability() == AVAILABILITY_ACTIVE) {
      MaintenanceChanges.endByHand(proposal, view.node(old.getId()).orElseThrow(), recorder);
    } else if (old.hasMaintenance() && request.getAvailability() != AVAILABILITY_UNSPECIFIED) {
      recorder.warn(
          old.getName() + " stays in maintenance, and will not take its tasks back afterwards");
    }
    view.liveServices().forEach(service -> recordMoves(service, old, node));
    return recorder.response();
  }

  public ChangeResponse remove(RemoveNodeRequest request) {
    Optional<NodeRecord> waiting = NodeAdmission.takeWaiting(proposal, request.getNode());
    if (waiting.isPresent()) {
      lockOut(proposal, waiting.get());
      return recorder.response();
    }
    NodeView node = QueryTarget.node(view, request.getNode());
    if (node.record().getManager() || view.find(RecordKind.MANAGER, node.id()).isPresent())
      throw ApiException.refused(
          node.name() + " is a manager: run `muster node demote " + node.name() + "` first");
    List<TaskView> tasks =
        view.tasksOn(node.id()).stream().filter(task -> !task.finished()).toList();
    if (!tasks.isEmpty() && !node.down() && !request.getForce()) {
      throw ApiException.refused(
          "%s is up and has tasks. Move them with `muster node drain %s`, or end them with --force"
              .formatted(node.name(), node.name()));
    }
    lockOut(proposal, node.record());
    if (!tasks.isEmpty())
      recorder.warn(
          "these were not seen to stop, and end only when the node's agent hears of its removal: "
              + tasks.stream().map(TaskView::name).sorted().collect(joining(", ")));
    return recorder.response();
  }

  /** Removes the node for good: its certificate is never accepted again. */
  public static void lockOut(Proposal proposal, NodeRecord node) {
    proposal.delete(RecordKind.NODE, node.getId());
    proposal.put(
        RecordKind.REMOVED_NODE,
        NodeRecord.newBuilder()
            .setId(node.getId())
            .setName(node.getName())
            .setNumber(node.getNumber())
            .build());
    proposal.record(nodeEvent(node.getName(), "removed", ""));
  }

  /** Marks the tasks to move so that nodes are evenly loaded. A dry run discards the proposal. */
  public ChangeResponse rebalance(SchedulerPreview scheduler) {
    Map<String, List<String>> details = new TreeMap<>();
    for (SchedulerPreview.Move move : scheduler.rebalance(new Proposal(view, proposal.now()))) {
      TaskView task = move.task();
      proposal.put(RecordKind.TASK, task.record().toBuilder().setMoveTo(move.nodeId()).build());
      String path = view.nodeName(task.nodeId()) + " -> " + view.nodeName(move.nodeId());
      details
          .computeIfAbsent(task.service(), name -> new ArrayList<>())
          .add("slot " + task.slot() + ": " + path);
    }
    details.forEach(
        (name, moves) -> recorder.moved(view.service(name).orElseThrow(), "rebalanced", moves));
    return recorder.response();
  }

  /** Records a move if the service must leave the node, or is global and gains a task there. */
  private void recordMoves(ServiceView service, NodeRecord old, NodeRecord node) {
    var nodeFilter = new NodeFilter(service);
    boolean hasTasks =
        view.tasksOn(node.getId()).stream()
            .anyMatch(task -> task.service().equals(service.name()) && !task.finished());
    boolean allowed = nodeFilter.allows(node);
    boolean gainsTask =
        service.global()
            && allowed
            && node.getAvailability() == AVAILABILITY_ACTIVE
            && (!nodeFilter.allows(old) || old.getAvailability() != AVAILABILITY_ACTIVE);
    if (hasTasks && !allowed)
      recorder.moved(service, "moving", List.of("leaves " + node.getName()));
    else if (!hasTasks && gainsTask)
      recorder.moved(service, "moving", List.of("comes to " + node.getName()));
  }

  /** Whether a node may have a label of this name. */
  public static boolean isLabel(String name) {
    return name.matches("[^\\s=!\\p{Cntrl}]{1,255}");
  }

  static String availability(NodeRecord node) {
    return node.getAvailability().name().replace("AVAILABILITY_", "").toLowerCase(Locale.ROOT);
  }

  private static String describe(NodeRecord node) {
    String availability = availability(node);
    return node.getLabelsCount() == 0
        ? availability
        : availability + ", labels " + new TreeMap<>(node.getLabelsMap());
  }
}
