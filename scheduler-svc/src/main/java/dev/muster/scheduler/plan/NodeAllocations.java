package dev.muster.scheduler.plan;

import dev.muster.api.v1.Resources;
import dev.muster.store.v1.TaskRecord;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;

/**
 * The slots and resources allocated on one node. A slot's old and new task take turns, so the slot
 * has one claim, with the larger of their reservations.
 */
final class NodeAllocations {
  /** Identifies the claim of one slot of one service. A run has a claim of its own, by its id. */
  record SlotClaim(String service, int slot) {
    static SlotClaim of(TaskRecord task) {
      return new SlotClaim(
          task.hasRun() ? "run/" + task.getId() : task.getService(), task.getSlot());
    }
  }

  private final Map<String, Map<Integer, Resources>> claimsByService = new HashMap<>();
  private final Map<String, TaskRecord> withHostPorts = new TreeMap<>();
  private final Sum claimedTotal = new Sum();
  private final Sum taskTotal = new Sum();

  /** Counts a task that may have a container, whether or not it is to stay on the node. */
  void add(TaskRecord task) {
    taskTotal.add(task.getReservations(), 1);
  }

  /** Claims a place for the slot of a task that has been added and is to stay. */
  void claim(TaskRecord task) {
    Resources before = reservedBy(SlotClaim.of(task));
    releaseClaim(task);
    Resources larger =
        Resources.newBuilder()
            .setNanoCpus(Math.max(before.getNanoCpus(), task.getReservations().getNanoCpus()))
            .setMemoryBytes(
                Math.max(before.getMemoryBytes(), task.getReservations().getMemoryBytes()))
            .putAllGeneric(largerCounts(before, task.getReservations()))
            .build();
    claimsByService
        .computeIfAbsent(SlotClaim.of(task).service(), first -> new TreeMap<>())
        .put(task.getSlot(), larger);
    claimedTotal.add(larger, 1);
    if (task.getHostPortsCount() > 0) withHostPorts.put(task.getId(), task);
  }

  /** Releases the claim of the task's slot. The task's host ports stay held. */
  void releaseClaim(TaskRecord task) {
    String owner = SlotClaim.of(task).service();
    Map<Integer, Resources> claims = claimsByService.get(owner);
    Resources reserved = claims == null ? null : claims.remove(task.getSlot());
    if (claims == null || reserved == null) return;
    claimedTotal.add(reserved, -1);
    if (claims.isEmpty()) claimsByService.remove(owner);
  }

  /** Removes an added task, with its host ports and its slot's claim. */
  void remove(TaskRecord task) {
    releaseClaim(task);
    withHostPorts.remove(task.getId());
    taskTotal.add(task.getReservations(), -1);
  }

  boolean isEmpty() {
    return taskTotal.count == 0;
  }

  int claimsOf(String service) {
    return claimsByService.getOrDefault(service, Map.of()).size();
  }

  int claims() {
    return claimedTotal.count;
  }

  /** How many other slots of the same service are on the node. */
  int countSiblings(SlotClaim claim) {
    return claimsOf(claim.service()) - (isClaimed(claim) ? 1 : 0);
  }

  int countOthers(SlotClaim claim) {
    return claims() - (isClaimed(claim) ? 1 : 0);
  }

  Resources reservedByOthers(SlotClaim claim) {
    return claimedTotal.without(reservedBy(claim));
  }

  /** The total reserved if all tasks run at once, including those that are leaving. */
  Resources reservedAtMost() {
    return taskTotal.without(Resources.getDefaultInstance());
  }

  Collection<TaskRecord> withHostPorts() {
    return withHostPorts.values();
  }

  private static Map<String, Long> largerCounts(Resources one, Resources other) {
    if (one.getGenericCount() == 0) return other.getGenericMap();
    Map<String, Long> larger = new HashMap<>(one.getGenericMap());
    other.getGenericMap().forEach((kind, count) -> larger.merge(kind, count, Math::max));
    return larger;
  }

  boolean isClaimed(SlotClaim claim) {
    return claimsByService.getOrDefault(claim.service(), Map.of()).containsKey(claim.slot());
  }

  private Resources reservedBy(SlotClaim claim) {
    return claimsByService
        .getOrDefault(claim.service(), Map.of())
        .getOrDefault(claim.slot(), Resources.getDefaultInstance());
  }

  private static final class Sum {
    int count;
    private long nanoCpus;
    private long memoryBytes;
    private final Map<String, Long> generic = new HashMap<>();

    void add(Resources reserved, int sign) {
      count += sign;
      nanoCpus += sign * reserved.getNanoCpus();
      memoryBytes += sign * reserved.getMemoryBytes();
      reserved
          .getGenericMap()
          .forEach((kind, units) -> generic.merge(kind, sign * units, Long::sum));
    }

    Resources without(Resources part) {
      Resources.Builder rest =
          Resources.newBuilder()
              .setNanoCpus(nanoCpus - part.getNanoCpus())
              .setMemoryBytes(memoryBytes - part.getMemoryBytes());
      generic.forEach(
          (kind, units) -> rest.putGeneric(kind, units - part.getGenericOrDefault(kind, 0)));
      return rest.build();
    }
  }
}
