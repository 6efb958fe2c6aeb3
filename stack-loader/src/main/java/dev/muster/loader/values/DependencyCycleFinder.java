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

/**
 * Finds dependency cycles among services. It uses no recursion, because a chain can include every
 * service of a stack.
 */
public final class DependencyCycleFinder {
  private DependencyCycleFinder() {}

  /**
   * Reports an error for each cycle found.
   *
   * @param edges for each service, its dependencies and the values that declare them
   */
  public static void reportCycles(Map<String, Map<String, YamlCursor>> edges) {
    for (List<String> cycle : findCycles(Maps.transformValues(edges, Map::keySet))) {
      List<YamlCursor> steps = new ArrayList<>();
      var text = new StringBuilder(cycle.get(0));
      for (int i = 1; i < cycle.size(); i++) {
        YamlCursor step =
            requireNonNull(requireNonNull(edges.get(cycle.get(i - 1))).get(cycle.get(i)));
        steps.add(step);
        text.append(" -> " + cycle.get(i) + " (line " + step.location().line() + ")");
      }
      steps.get(0).error("services wait for each other: " + text);
    }
  }

  /** Returns at least one cycle if there is any. Each cycle repeats its first name at its end. */
  private static List<List<String>> findCycles(Map<String, Set<String>> edges) {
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
          Stream<String> cycleNodes = path.stream().dropWhile(name -> !name.equals(next));
          cycles.add(Stream.concat(cycleNodes, Stream.of(next)).toList());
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
