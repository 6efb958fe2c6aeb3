package dev.muster.scheduler.plan;

import static dev.muster.api.v1.MountType.MOUNT_TYPE_VOLUME;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import dev.muster.api.v1.Mount;
import dev.muster.model.placement.DataClaims;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.ServiceView;
import dev.muster.store.v1.DataClaim;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** The nodes that a slot's local data requires it to run on, and the nodes that it prefers. */
final class DataAffinity {
  private final ClusterView view;
  private final List<Requirement> requirements = new ArrayList<>();
  private final Set<String> preferredNodes = new HashSet<>();

  /** Restricts the slot to these nodes, with the reason to show to users. */
  private record Requirement(Set<String> nodeIds, String reason) {}

  DataAffinity(Proposal proposal, ServiceView service, Slot place) {
    view = proposal.view();
    int slot = place.number();
    UnnamedVolumeClaims.preferredNode(proposal, service, place).ifPresent(preferredNodes::add);
    for (Mount mount : DataClaims.localMounts(service.spec())) {
      List<DataClaim> slotClaims =
          DataClaims.claims(proposal, mount.getSource()).stream()
              .filter(claim -> claim.getSlot() == slot)
              .toList();
      Optional<Requirement> requirement = requirement(service, slot, mount, slotClaims);
      requirement.ifPresentOrElse(
          found -> preferredNodes.addAll(found.nodeIds()),
          () -> addPreference(mount, slot, slotClaims));
      if (!mount.getReadOnly()) requirement.ifPresent(requirements::add);
    }
  }

  Optional<String> rejectionReason(String nodeId) {
    return requirements.stream()
        .filter(requirement -> !requirement.nodeIds().contains(nodeId))
        .findFirst()
        .map(Requirement::reason);
  }

  Set<String> preferredNodes() {
    return preferredNodes;
  }

  /**
   * Finds where a mount's data is. The slot's own claim counts first. A new slot takes over from a
   * writer that has given the data up, as after a rename, or else uses a volume that predates
   * Muster.
   */
  private Optional<Requirement> requirement(
      ServiceView service, int slot, Mount mount, List<DataClaim> slotClaims) {
    String source = mount.getSource();
    Optional<DataClaim> own =
        slotClaims.stream().filter(claim -> claim.getService().equals(service.name())).findFirst();
    if (own.isPresent()) return requireHost(source, own.get().getNodeId());
    List<DataClaim> writers = slotClaims.stream().filter(DataClaim::getWrites).toList();
    if (!writers.isEmpty()) {
      String latest = writers.get(writers.size() - 1).getNodeId();
      boolean givenUp =
          writers.stream()
              .anyMatch(
                  claim ->
                      claim.getNodeId().equals(latest)
                          && !DataHandover.writes(view, claim.getService(), source));
      return givenUp ? requireHost(source, latest) : Optional.empty();
    }
    if (slot > 1 || mount.getType() != MOUNT_TYPE_VOLUME) return Optional.empty();
    Set<String> holders = holders(source);
    if (!holders.isEmpty()) return Optional.of(requireNodes(source, holders));
    return view.nodes().stream()
        .filter(node -> node.report() == null && !node.lost())
        .findFirst()
        .map(
            node ->
                new Requirement(
                    Set.of(), source + " may be on " + node.name() + ", which has not reported"));
  }

  /** A host that was removed and has rejoined has a new node id, but still has its volumes. */
  private Optional<Requirement> requireHost(String source, String nodeId) {
    if (nodeId.isEmpty()) return Optional.empty();
    Optional<String> rejoined =
        view.node(nodeId).isPresent()
            ? Optional.empty()
            : holders(source).stream()
                .filter(holder -> view.nodeName(holder).equals(view.nodeName(nodeId)))
                .findFirst();
    return Optional.of(requireNodes(source, Set.of(rejoined.orElse(nodeId))));
  }

  private Requirement requireNodes(String source, Set<String> nodeIds) {
    return new Requirement(
        nodeIds,
        source
            + " is on "
            + nodeIds.stream()
                .map(id -> view.nodeName(id) + (view.node(id).isEmpty() ? " (removed)" : ""))
                .sorted()
                .collect(joining(", ")));
  }

  /**
   * Prefers the nodes of services that share the volume, or else nodes with a volume of that name.
   */
  private void addPreference(Mount mount, int slot, List<DataClaim> slotClaims) {
    if (mount.getType() != MOUNT_TYPE_VOLUME) return;
    List<String> shared =
        slotClaims.stream().map(DataClaim::getNodeId).filter(id -> !id.isEmpty()).toList();
    preferredNodes.addAll(shared.isEmpty() && slot == 1 ? holders(mount.getSource()) : shared);
  }

  private Set<String> holders(String volume) {
    return view.nodes().stream()
        .filter(node -> node.status().getVolumesList().contains(volume))
        .map(NodeView::id)
        .collect(toSet());
  }
}
