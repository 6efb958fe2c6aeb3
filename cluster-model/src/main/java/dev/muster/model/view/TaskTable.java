package dev.muster.model.view;

import dev.muster.api.v1.Cause;
import dev.muster.rules.TimeShift;
import dev.muster.store.v1.TaskRecord;
import dev.muster.store.v1.TaskStatus;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** A view's tasks and their reports, indexed by id, by service and by node. */
final class TaskTable {
  private final Map<String, TaskView> byId = new HashMap<>();
  private final GroupedByOwner<TaskView> byService = new GroupedByOwner<>();
  private final GroupedByOwner<TaskView> byNode = new GroupedByOwner<>();
  private final GroupedByOwner<TaskView> blockedByService = new GroupedByOwner<>();
  private final GroupedByOwner<TaskView> unfitByService = new GroupedByOwner<>();
  // Includes reports that arrived before their task's record.
  private final Map<String, TaskStatus> reports = new HashMap<>();

  Optional<TaskView> find(String id) {
    return Optional.ofNullable(byId.get(id));
  }

  List<TaskView> ofService(String service) {
    return List.copyOf(byService.of(service).values());
  }

  List<TaskView> onNode(String nodeId) {
    return List.copyOf(byNode.of(nodeId).values());
  }

  List<TaskView> blockedOf(String service) {
    return List.copyOf(blockedByService.of(service).values());
  }

  Set<String> blockedServices() {
    return blockedByService.owners();
  }

  Set<String> unfitServices() {
    return unfitByService.owners();
  }

  Set<String> services() {
    return byService.owners();
  }

  List<TaskStatus> reports() {
    return List.copyOf(reports.values());
  }

  void put(TaskRecord record) {
    removeFromIndexes(record.getId());
    addToIndexes(record);
  }

  void remove(String id) {
    removeFromIndexes(id);
    reports.remove(id);
  }

  /** Stores the report. Returns false if it does not supersede the known one. */
  boolean observe(TaskStatus status) {
    TaskStatus known = reports.get(status.getTaskId());
    if (known != null && !TaskView.supersedes(status, known)) return false;
    reports.put(status.getTaskId(), status);
    find(status.getTaskId()).ifPresent(task -> addToIndexes(task.record()));
    return true;
  }

  /** A task shows its shifted report once its record is put again. */
  void shiftReports(TimeShift shift) {
    reports.replaceAll((id, report) -> shift.apply(report));
  }

  void retainReports(Set<String> ids) {
    if (reports.keySet().retainAll(ids))
      List.copyOf(byId.values()).forEach(task -> addToIndexes(task.record()));
  }

  private void addToIndexes(TaskRecord record) {
    String id = record.getId();
    var task = new TaskView(record, reports.get(id));
    byId.put(id, task);
    byService.put(record.getService(), id, task);
    byNode.put(record.getNodeId(), id, task);
    if (record.getHeldBy() == Cause.CAUSE_NO_NODE)
      unfitByService.put(record.getService(), id, task);
    else if (record.getHeldBy() != Cause.CAUSE_UNSPECIFIED || !record.getAwaitedTask().isEmpty())
      blockedByService.put(record.getService(), id, task);
  }

  private void removeFromIndexes(String id) {
    TaskView task = byId.remove(id);
    if (task == null) return;
    byService.remove(task.service(), id);
    byNode.remove(task.nodeId(), id);
    blockedByService.remove(task.service(), id);
    unfitByService.remove(task.service(), id);
  }
}
