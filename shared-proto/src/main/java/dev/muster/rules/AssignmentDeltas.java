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
 * Computes and applies the difference between two versions of a node's assignments, so that the gateway sends only the list items that the agent does not have yet.
 */
public final class AssignmentDeltas {
  private static final int NEW = 0;
  private static final List<FieldDescriptor> LISTS =
      Assignments.getDescriptor().getFields().stream()
          .filter(field -> field.isRepeated() && !field.isMapField())
          .toList();

  private AssignmentDeltas() {}

  public static AssignmentsDelta between(Assignments earlier, Assignments later) {
    AssignmentsDelta.Builder amendment = AssignmentsDelta.newBuilder();
    Assignments.Builder news = later.toBuilder();
    for (FieldDescriptor field : LISTS) {
      List<?> before = items(earlier, field);
      List<?> after = items(later, field);
      news.clearField(field);
      if (after.equals(before)) continue;
      amendment.addLineups(
          lineup(before, after, item -> news.addRepeatedField(field, item))
              .setField(field.getNumber()));
    }
    Map<String, List<Endpoint>> known = endpoints(earlier);
    for (int i = 0; i < news.getDirectoryCount(); i++) {
      DirectoryEntry entry = news.getDirectory(i);
      DirectoryEntry.Builder told = entry.toBuilder().clearEndpoints();
      amendment.putEndpoints(
          entry.getService(),
          lineup(
                  known.getOrDefault(entry.getService(), List.of()),
                  entry.getEndpointsList(),
                  told::addEndpoints)
              .build());
      news.setDirectory(i, told);
    }
    return amendment.setNews(news).build();
  }

  /**
   * Rebuilds the full assignments. A list that only a later release knows is left out.
   */
  public static Assignments apply(Assignments earlier, AssignmentsDelta amendment) {
    Assignments news = withWholeEntries(earlier, amendment);
    Assignments.Builder later = news.toBuilder();
    Map<Integer, List<Integer>> lineups = new HashMap<>();
    amendment.getLineupsList().forEach(each -> lineups.put(each.getField(), each.getPlacesList()));
    for (FieldDescriptor field : LISTS) {
      List<?> before = items(earlier, field);
      List<Integer> places = lineups.get(field.getNumber());
      later.setField(field, places == null ? before : lineUp(places, before, items(news, field)));
    }
    return later.build();
  }

  private static Assignments withWholeEntries(Assignments earlier, AssignmentsDelta amendment) {
    Map<String, List<Endpoint>> known = endpoints(earlier);
    Assignments.Builder news = amendment.getNews().toBuilder().clearDirectory();
    for (DirectoryEntry told : amendment.getNews().getDirectoryList()) {
      List<Endpoint> all =
          lineUp(
              amendment.getEndpointsOrThrow(told.getService()).getPlacesList(),
              known.getOrDefault(told.getService(), List.of()),
              told.getEndpointsList());
      news.addDirectory(told.toBuilder().clearEndpoints().addAllEndpoints(all));
    }
    return news.build();
  }

  private static Map<String, List<Endpoint>> endpoints(Assignments assignments) {
    return assignments.getDirectoryList().stream()
        .collect(toMap(DirectoryEntry::getService, DirectoryEntry::getEndpointsList));
  }

  private static <T> AssignmentsDelta.Lineup.Builder lineup(
      List<?> before, List<T> after, Consumer<T> news) {
    Map<Object, Integer> places = new HashMap<>();
    for (int i = 0; i < before.size(); i++) places.put(before.get(i), i + 1);
    AssignmentsDelta.Lineup.Builder lineup = AssignmentsDelta.Lineup.newBuilder();
    for (T item : after) {
      int place = places.getOrDefault(item, NEW);
      lineup.addPlaces(place);
      if (place == NEW) news.accept(item);
    }
    return lineup;
  }

  private static <T> List<T> lineUp(
      List<Integer> places, List<? extends T> before, List<? extends T> news) {
    Iterator<? extends T> next = news.iterator();
    return places.stream()
        .<T>map(place -> place == NEW ? next.next() : before.get(place - 1))
        .toList();
  }

  private static List<?> items(Assignments assignments, FieldDescriptor field) {
    return (List<?>) assignments.getField(field);
  }
}
