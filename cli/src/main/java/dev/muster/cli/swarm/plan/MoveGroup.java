package dev.muster.cli.swarm.plan;

import dev.muster.cli.swarm.plan.SwarmInventory.SourceFile;
import dev.muster.store.v1.SwarmNetwork;
import java.util.List;
import java.util.Optional;

/**
 * Services that move together, with what they use: a stack or a lone service, and all that shares a
 * network with it. A network cannot span both clusters.
 *
 * @param names of its stacks and lone services
 * @param underWay an earlier import has begun with it
 * @param foreignCluster the id of another Muster cluster that is importing it
 */
public record MoveGroup(
    List<String> names,
    List<ServiceMove> services,
    List<SwarmNetwork> networks,
    List<SourceFile> files,
    List<String> notes,
    List<String> obstacles,
    boolean underWay,
    Optional<String> foreignCluster) {
  public String name() {
    return String.join(", ", names);
  }

  /** One that is under way must go on or go back, whatever stands in the way of a fresh start. */
  public boolean blocked() {
    return foreignCluster.isPresent() || (!underWay && !obstacles.isEmpty());
  }
}
