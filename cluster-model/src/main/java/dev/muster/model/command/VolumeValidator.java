package dev.muster.model.command;

import static java.util.stream.Collectors.joining;

import dev.muster.api.v1.StackSpec;
import dev.muster.model.ApiException;
import dev.muster.model.placement.NodeFilter;
import dev.muster.model.placement.VolumeConflicts;
import dev.muster.model.spec.ServiceSpecs;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.ServiceView;
import dev.muster.rules.VolumeDrivers;
import dev.muster.store.v1.RevisionRecord;
import dev.muster.store.v1.ServiceRecord;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.OptionalInt;
import java.util.stream.Stream;

/**
 * Rejects a revision before any task is stopped for it, if one of its named volumes exists on an
 * eligible node with another driver or other options. The scheduler and the agent check again, for
 * volumes that nodes report later.
 */
public final class VolumeValidator {
  private static final int CONFLICTS_SHOWN = 10;

  private VolumeValidator() {}

  /** Whether a deploy of the stack would pass, judging by the nodes' latest reports. */
  public static boolean passes(ClusterView view, String stack, StackSpec spec) {
    return spec.getServicesList().stream()
        .allMatch(
            service ->
                conflicts(view, stack, RevisionRecord.newBuilder().setSpec(service).build())
                    .isEmpty());
  }

  /** Throws an {@link ApiException} that lists the revision's conflicts, if it has any. */
  static void validate(ClusterView view, String stack, RevisionRecord revision) {
    Map<String, String> volumeByLine = conflicts(view, stack, revision);
    if (volumeByLine.isEmpty()) return;
    throw ApiException.refused(
        volumeByLine.keySet().stream().limit(CONFLICTS_SHOWN).collect(joining("\n", "", "\n"))
            + VolumeDrivers.remedy(volumeByLine.values().iterator().next()));
  }

  /** Maps each error line to its volume. Scaling to zero is always allowed, to free the volumes. */
  private static Map<String, String> conflicts(
      ClusterView view, String stack, RevisionRecord revision) {
    String name = revision.getSpec().getName();
    if (revision.getSpec().getTemplate().getMountsCount() == 0
        || (!ServiceSpecs.isGlobal(revision.getSpec())
            && ServiceSpecs.replicas(revision.getSpec()) == 0)) return Map.of();
    var service =
        new ServiceView(
            ServiceRecord.newBuilder()
                .setId(view.service(name).map(known -> known.record().getId()).orElse(""))
                .setName(name)
                .setStack(stack)
                .addRevisions(revision)
                .build());
    var conflicts = new VolumeConflicts(service);
    var nodeFilter = new NodeFilter(service);
    Map<String, String> volumeByLine = new LinkedHashMap<>();
    for (NodeView node : view.nodes()) {
      // Skip a node that is down, since nobody could fix a volume there.
      if (node.down() || nodeFilter.rejectionReason(node.record()).isPresent()) continue;
      slotsOn(view, node, name)
          .flatMap(slot -> conflicts.on(node, slot).stream())
          .forEach(
              found ->
                  volumeByLine.put(
                      "%s: volume %s on %s %s"
                          .formatted(name, found.volume(), node.name(), found.difference()),
                      found.volume()));
    }
    return volumeByLine;
  }

  private static Stream<OptionalInt> slotsOn(ClusterView view, NodeView node, String service) {
    return Stream.concat(
        Stream.of(OptionalInt.empty()),
        view.tasksOn(node.id()).stream()
            .filter(task -> task.wanted() && task.record().getService().equals(service))
            .map(task -> OptionalInt.of(task.slot())));
  }
}
