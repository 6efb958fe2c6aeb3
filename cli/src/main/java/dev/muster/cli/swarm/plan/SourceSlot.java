package dev.muster.cli.swarm.plan;

import static java.util.Comparator.comparing;

import dev.muster.cli.swarm.plan.SwarmInventory.Source;
import dev.muster.cli.swarm.plan.SwarmInventory.SourceTask;
import dev.muster.store.v1.SwarmService;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * One replica of a service in Swarm, and where its data is.
 *
 * @param slot Swarm's number, which is zero in a global service
 * @param nodeId Swarm's id of the node
 * @param unnamedVolumes the names of its anonymous volumes, by their paths in the container
 */
public record SourceSlot(
    int slot, String nodeId, String taskId, Map<String, String> unnamedVolumes, boolean completed) {

  /** The service's replicas that run or have completed, by slot and then by node. */
  static List<SourceSlot> of(Source service, SwarmInventory swarm, MusterInventory muster) {
    List<SourceTask> tasks = swarm.tasksOf(service);
    if (service.parking().isPresent())
      return service.parking().get().slots().stream()
          .map(slot -> service.parked() ? slot.orSuccessor(tasks, muster) : slot)
          .toList();
    Map<String, SourceTask> newest = new HashMap<>();
    tasks.stream()
        .sorted(comparing(SourceTask::wanted).thenComparing(SourceTask::createTime))
        .forEach(task -> newest.put(key(service, task), task));
    return newest.values().stream()
        .filter(task -> task.wanted() ? !task.nodeId().isEmpty() : task.state().equals("complete"))
        .map(task -> of(task, muster))
        .sorted(comparing(SourceSlot::slot).thenComparing(SourceSlot::nodeId))
        .toList();
  }

  private static SourceSlot of(SourceTask task, MusterInventory muster) {
    Map<String, String> volumes = new TreeMap<>();
    muster
        .container(task.nodeId(), task.id())
        .ifPresent(container -> volumes.putAll(container.getUnnamedVolumesMap()));
    return new SourceSlot(task.slot(), task.nodeId(), task.id(), volumes, !task.wanted());
  }

  private static String key(Source service, SourceTask task) {
    SwarmService.Mode mode = service.spec().getMode();
    return mode.hasGlobal() || mode.hasGlobalJob() ? task.nodeId() : Integer.toString(task.slot());
  }

  /** Swarm may have replaced the task in the moment before its service was parked. */
  private SourceSlot orSuccessor(List<SourceTask> tasks, MusterInventory muster) {
    return tasks.stream()
        .filter(task -> task.slot() == slot && (slot != 0 || task.nodeId().equals(nodeId)))
        .filter(SourceTask::hadContainer)
        .max(comparing(SourceTask::createTime))
        .filter(newest -> !newest.id().equals(taskId))
        .filter(newest -> tasks.stream().anyMatch(task -> task.id().equals(taskId)))
        .map(newest -> of(newest, muster))
        .map(next -> new SourceSlot(slot, next.nodeId, next.taskId, next.unnamedVolumes, completed))
        .orElse(this);
  }
}
