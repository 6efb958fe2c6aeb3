package dev.muster.scheduler.plan;

import dev.muster.api.v1.Resources;
import dev.muster.store.v1.TaskRecord;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;

/**
 * The slots and resources allocated on one node. A slot's old and new task take turns, so the slot has one claim, with the larger of their reservations.
 */
final class NodeAllocations {
  /**
   * Identifies the claim of one slot of one service.
   */
  record Seat(String service, int slot) {
    static Seat of(TaskRecord task) {
      return new Seat(task.getService(), task.getSlot());
    }
  }

  private final Map<String, Map<Integer, Resources>> seatsByService = new HashMap<>();
  private final Map<String, TaskRecord> withHostPorts = new TreeMap<>();
  private final Sum seated = new Sum();
  private final Sum lodged = new Sum();

  /**
   * Counts a task that may have a container, whether or not it is to stay on the node.
   */
  void lodge(TaskRecord task) {
    lodged.add(task.getReservations(), 1);
  }

  /**
   * Claims a place for the slot of a task that has been added and is to stay.
   */
  void seat(TaskRecord task) {
    Resources before = reservedBy(Seat.of(task));
    unseat(task);
    Resources more =
        Resources.newBuilder()
            .setNanoCpus(Math.max(before.getNanoCpus(), task.getReservations().getNanoCpus()))
            .setMemoryBytes(
                Math.max(before.getMemoryBytes(), task.getReservations().getMemoryBytes()))
            .build();
    seatsByService
        .computeIfAbsent(task.getService(), first -> new TreeMap<>())
        .put(task.getSlot(), more);
    seated.add(more, 1);
    if (task.getHostPortsCount() > 0) withHostPorts.put(task.getId(), task);
  }

  /**
   * Releases the claim of the task's slot. The task's host ports stay held.
   */
  void unseat(TaskRecord task) {
    Map<Integer, Resources> seats = seatsByService.get(task.getService());
    Resources reserved = seats == null ? null : seats.remove(task.getSlot());
    if (seats == null || reserved == null) return;
    seated.add(reserved, -1);
    if (seats.isEmpty()) seatsByService.remove(task.getService());
  }

  /**
   * Removes an added task, with its host ports and its slot's claim.
   */
  void evict(TaskRecord task) {
    unseat(task);
    withHostPorts.remove(task.getId());
    lodged.add(task.getReservations(), -1);
  }

  boolean vacant() {
    return lodged.count == 0;
  }

  int seatsOf(String service) {
    return seatsByService.getOrDefault(service, Map.of()).size();
  }

  int seats() {
    return seated.count;
  }

  /**
   * How many other slots of the same service are on the node.
   */
  int siblingsOf(Seat seat) {
    return seatsOf(seat.service()) - (taken(seat) ? 1 : 0);
  }

  int othersThan(Seat seat) {
    return seats() - (taken(seat) ? 1 : 0);
  }

  Resources reservedBeside(Seat seat) {
    return seated.without(reservedBy(seat));
  }

  /**
   * The total reserved if all tasks run at once, including those that are leaving.
   */
  Resources reservedAtMost() {
    return lodged.without(Resources.getDefaultInstance());
  }

  Collection<TaskRecord> withHostPorts() {
    return withHostPorts.values();
  }

  private boolean taken(Seat seat) {
    return seatsByService.getOrDefault(seat.service(), Map.of()).containsKey(seat.slot());
  }

  private Resources reservedBy(Seat seat) {
    return seatsByService
        .getOrDefault(seat.service(), Map.of())
        .getOrDefault(seat.slot(), Resources.getDefaultInstance());
  }

  private static final class Sum {
    int count;
    private long nanoCpus;
    private long memoryBytes;

    void add(Resources reserved, int sign) {
      count += sign;
      nanoCpus += sign * reserved.getNanoCpus();
      memoryBytes += sign * reserved.getMemoryBytes();
    }

    Resources without(Resources part) {
      return Resources.newBuilder()
          .setNanoCpus(nanoCpus - part.getNanoCpus())
          .setMemoryBytes(memoryBytes - part.getMemoryBytes())
          .build();
    }
  }
}
