package dev.muster.simulation;

import dev.muster.api.v1.Mount;
import dev.muster.api.v1.VolumeMove;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;

/**
 * The volumes of one simulated engine. Each holds the ids of the containers that have written it.
 */
final class SimVolumes {
  private final SimEngine engine;
  private final Map<String, Set<String>> contents = new HashMap<>();
  private final Map<String, Set<String>> staged = new HashMap<>();

  SimVolumes(SimEngine engine) {
    this.engine = engine;
  }

  void write(SimContainer box) {
    for (Mount mount : box.template.getTask().getMountsList())
      contents.computeIfAbsent(mount.getSource(), name -> new HashSet<>()).add(box.id);
  }

  /** A container writes until its end, so a copy lacks the work of those that still run. */
  Set<String> read(String volume) {
    Set<String> writes = new HashSet<>(contents.getOrDefault(volume, Set.of()));
    engine.boxes.values().stream().filter(SimContainer::runs).forEach(box -> writes.remove(box.id));
    return writes;
  }

  void stage(VolumeMove move, String volume, Set<String> writes) {
    staged.put(move.getId() + volume, writes);
  }

  boolean hasStaged(VolumeMove move, String volume, Set<String> writes) {
    return writes.equals(staged.get(move.getId() + volume));
  }

  void install(VolumeMove move, String volume) {
    Set<String> writes = staged.remove(move.getId() + volume);
    if (writes != null) contents.put(volume, writes);
    engine.volumes.add(volume);
  }
}
