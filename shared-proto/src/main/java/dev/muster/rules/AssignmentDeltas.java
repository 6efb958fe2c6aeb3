package dev.muster.rules;

import static java.util.stream.Collectors.toMap;

import com.google.protobuf.Descriptors.FieldDescriptor;
import dev.muster.protocol.v1.Assignments;
import dev.muster.protocol.v1.AssignmentsDelta;
import dev.muster.protocol.v1.DirectoryEntry;
import dev.muster.protocol.v1.Endpoint;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/**
 * Computes and applies the difference between two versions of a node's assignments, so that the
 * gateway sends only the list items that the agent does not have yet.
 */
public final class AssignmentDeltas {
  private static final int NEW = 0;
  private static final List<FieldDescriptor> LISTS =
      Assignments.getDescriptor().getFields().stream()
          .filter(field -> field.isRepeated() && !field.isMapField())
          .toList();

  private AssignmentDeltas() {}

  public static AssignmentsDelta between(Assignments earlier, Assignments later) {
    AssignmentsDelta.Builder delta = AssignmentsDelta.newBuilder();
    Assignments.Builder additions = later.toBuilder();
    for (FieldDescriptor field : LISTS) {
      List<?> before = items(earlier, field);
      List<?> after = items(later, field);
      additions.clearField(field);
      if (after.equals(before)) continue;
      delta.addListOrders(
          listOrder(before, after, item -> additions.addRepeatedField(field, item))
              .setField(field.getNumber()));
    }
    Map<String, List<Endpoint>> earlierEndpoints = endpoints(earlier);
    for (int i = 0; i < additions.getDirectoryCount(); i++) {
      DirectoryEntry entry = additions.getDirectory(i);
      DirectoryEntry.Builder partialEntry = entry.toBuilder().clearEndpoints();
      List<Endpoint> before = earlierEndpoints.getOrDefault(entry.getService(), List.of());
      var listOrder = listOrder(before, entry.getEndpointsList(), partialEntry::addEndpoints);
      delta.putEndpoints(entry.getService(), listOrder.build());
      additions.setDirectory(i, partialEntry);
    }
    return delta.setAdded(additions).build();
  }

  /** Rebuilds the full assignments. A list that only a later release knows is left out. */
  public static Assignments apply(Assignments earlier, AssignmentsDelta delta) {
    Assignments additions = withFullEntries(earlier, delta);
    Assignments.Builder later = additions.toBuilder();
    Map<Integer, List<Integer>> listOrders = new HashMap<>();
    delta
        .getListOrdersList()
        .forEach(each -> listOrders.put(each.getField(), each.getPositionsList()));
    for (FieldDescriptor field : LISTS) {
      List<?> before = items(earlier, field);
      List<Integer> positions = listOrders.get(field.getNumber());
      later.setField(
          field,
          positions == null ? before : rebuildList(positions, before, items(additions, field)));
    }
    return later.build();
  }

  private static Assignments withFullEntries(Assignments earlier, AssignmentsDelta delta) {
    Map<String, List<Endpoint>> earlierEndpoints = endpoints(earlier);
    Assignments.Builder additions = delta.getAdded().toBuilder().clearDirectory();
    for (DirectoryEntry partialEntry : delta.getAdded().getDirectoryList()) {
      List<Endpoint> all =
          rebuildList(
              delta.getEndpointsOrThrow(partialEntry.getService()).getPositionsList(),
              earlierEndpoints.getOrDefault(partialEntry.getService(), List.of()),
              partialEntry.getEndpointsList());
      additions.addDirectory(partialEntry.toBuilder().clearEndpoints().addAllEndpoints(all));
    }
    return additions.build();
  }

  private static Map<String, List<Endpoint>> endpoints(Assignments assignments) {
    return assignments.getDirectoryList().stream()
        .collect(toMap(DirectoryEntry::getService, DirectoryEntry::getEndpointsList));
  }

  private static <T> AssignmentsDelta.ListOrder.Builder listOrder(
      List<?> before, List<T> after, Consumer<T> additions) {
    Map<Object, Integer> positions = new HashMap<>();
    for (int i = 0; i < before.size(); i++) positions.put(before.get(i), i + 1);
    AssignmentsDelta.ListOrder.Builder listOrder = AssignmentsDelta.ListOrder.newBuilder();
    for (T item : after) {
      int position = positions.getOrDefault(item, NEW);
      listOrder.addPositions(position);
      if (position == NEW) additions.accept(item);
    }
    return listOrder;
  }

  private static <T> List<T> rebuildList(
      List<Integer> positions, List<? extends T> before, List<? extends T> additions) {
    Iterator<? extends T> next = additions.iterator();
    return positions.stream()
        .<T>map(position -> position == NEW ? next.next() : before.get(position - 1))
        .toList();
  }

  private static List<?> items(Assignments assignments, FieldDescriptor field) {
    return (List<?>) assignments.getField(field);
  }
}
