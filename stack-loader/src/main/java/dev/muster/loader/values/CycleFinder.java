package dev.muster.loader.values;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Maps;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** Finds the circles in a graph, without recursion: a chain may be as long as a stack is large. */
public final class CycleFinder {
  private CycleFinder() {}

  /** Takes the services that each waits for, with the settings that say so. */
  public static void refuse(Map<String, Map<String, ConfigValue>> edges) {
    for (List<String> cycle : among(Maps.transformValues(edges, Map::keySet))) {
      List<ConfigValue> steps = new ArrayList<>();
      var text = new StringBuilder(cycle.get(0));
      for (int i = 1; i < cycle.size(); i++) {
        ConfigValue step =
            requireNonNull(requireNonNull(edges.get(cycle.get(i - 1))).get(cycle.get(i)));
        steps.add(step);
        text.append(" -> " + cycle.get(i) + " (line " + step.place().line() + ")");
      }
      steps.get(0).error("services wait for each other: " + text);
    }
  }

  /** At least one if there is any, each with its first name again at its end. */
  private static List<List<String>> among(Map<String, Set<String>> edges) {
    List<List<String>> cycles = new ArrayList<>();
    Set<String> seen = new HashSet<>();
    for (String start : edges.keySet()) {
      if (!seen.add(start)) continue;
      Deque<String> path = new ArrayDeque<>(List.of(start));
      Map<String, Iterator<String>> open = new HashMap<>();
      open.put(start, edges.getOrDefault(start, Set.of()).iterator());
      while (!path.isEmpty()) {
        Iterator<String> rest = requireNonNull(open.get(path.getLast()));
        if (!rest.hasNext()) {
          open.remove(path.removeLast());
          continue;
        }
        String next = rest.next();
        if (open.containsKey(next)) {
          Stream<String> circle = path.stream().dropWhile(name -> !name.equals(next));
          cycles.add(Stream.concat(circle, Stream.of(next)).toList());
          break;
        }
        if (seen.add(next)) {
          path.addLast(next);
          open.put(next, edges.getOrDefault(next, Set.of()).iterator());
        }
      }
    }
    return cycles;
  }
}
