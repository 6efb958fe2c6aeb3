package dev.muster.cli.swarm.plan;

import dev.muster.cli.swarm.plan.SwarmInventory.SourceFile;
import dev.muster.store.v1.SwarmNetwork;
import java.util.List;
import java.util.Map;

/**
 * All that an import would do.
 *
 * @param nodeLabels the labels to add, by the name of Muster's node
 * @param spareNetworks like spareFiles, those that no service uses, and that Muster lacks
 * @param notes what is not carried over, and concerns no single group
 */
public record ImportPlan(
    Map<String, Map<String, String>> nodeLabels,
    List<MoveGroup> groups,
    List<SwarmNetwork> spareNetworks,
    List<SourceFile> spareFiles,
    List<String> notes) {
  public boolean movesNothing() {
    return groups.stream().allMatch(MoveGroup::blocked)
        && spareNetworks.isEmpty()
        && spareFiles.isEmpty();
  }
}
