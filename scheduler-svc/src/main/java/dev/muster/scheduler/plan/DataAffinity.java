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

/**
 * The nodes that a slot's local data requires it to run on, and the nodes that it prefers.
 */
final class DataAffinity {
  private final ClusterView view;
  private final List<Tie> ties = new ArrayList<>();
  private final Set<String> liked = new HashSet<>();

  /**
   * Restricts the slot to these nodes, with the reason to show to users.
   */
  private record Tie(Set<String> nodeIds, String reason) {}

  DataAffinity(Proposal proposal, ServiceView service, Slot place) {
    view = proposal.view();
    int slot = place.number();
    UnnamedVolumeClaims.node(proposal, service, place).ifPresent(liked::add);
    for (Mount mount : DataClaims.local(service.spec())) {
      List<DataClaim> ofSlot =
          DataClaims.claims(proposal, mount.getSource()).stream()
              .filter(claim -> claim.getSlot() == slot)
              .toList();
      Optional<Tie> tie = tie(service, slot, mount, ofSlot);
      tie.ifPresentOrElse(found -> liked.addAll(found.nodeIds()), () -> like(mount, slot, ofSlot));
      if (!mount.getReadOnly()) tie.ifPresent(ties::add);
    }
  }

  Optional<String> objection(String nodeId) {
    return ties.stream()
        .filter(tie -> !tie.nodeIds().contains(nodeId))
        .findFirst()
        .map(Tie::reason);
  }

  Set<String> liked() {
    return liked;
  }

  /**
   * Finds where a mount's data is. The slot's own claim counts first. A new slot takes over from a writer that has given the data up, as after a rename, or else uses a volume that predates Muster.
   */
  private Optional<Tie> tie(ServiceView service, int slot, Mount mount, List<DataClaim> ofSlot) {
    String source = mount.getSource();
    Optional<DataClaim> own =
        ofSlot.stream().filter(claim -> claim.getService().equals(service.name())).findFirst();
    if (own.isPresent()) return at(source, own.get().getNodeId());
    List<DataClaim> writers = ofSlot.stream().filter(DataClaim::getWrites).toList();
    if (!writers.isEmpty()) {
      String latest = writers.get(writers.size() - 1).getNodeId();
      boolean bequeathed =
          writers.stream()
              .anyMatch(
                  claim ->
                      claim.getNodeId().equals(latest)
                          && !DataHandover.writes(view, claim.getService(), source));
      return bequeathed ? at(source, latest) : Optional.empty();
    }
    if (slot > 1 || mount.getType() != MOUNT_TYPE_VOLUME) return Optional.empty();
    Set<String> holders = holders(source);
    if (!holders.isEmpty()) return Optional.of(on(source, holders));
    return view.nodes().stream()
        .filter(node -> node.report() == null && !node.lost())
        .findFirst()
        .map(
            node ->
                new Tie(
                    Set.of(), source + " may be on " + node.name() + ", which has not reported"));
  }

  /**
   * A host that was removed and has rejoined has a new node id, but still has its volumes.
   */
  private Optional<Tie> at(String source, String nodeId) {
    if (nodeId.isEmpty()) return Optional.empty();
    Optional<String> rejoined =
        view.node(nodeId).isPresent()
            ? Optional.empty()
            : holders(source).stream()
                .filter(holder -> view.nodeName(holder).equals(view.nodeName(nodeId)))
                .findFirst();
    return Optional.of(on(source, Set.of(rejoined.orElse(nodeId))));
  }

  private Tie on(String source, Set<String> nodeIds) {
    return new Tie(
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
  private void like(Mount mount, int slot, List<DataClaim> ofSlot) {
    if (mount.getType() != MOUNT_TYPE_VOLUME) return;
    List<String> shared =
        ofSlot.stream().map(DataClaim::getNodeId).filter(id -> !id.isEmpty()).toList();
    liked.addAll(shared.isEmpty() && slot == 1 ? holders(mount.getSource()) : shared);
  }

  private Set<String> holders(String volume) {
    return view.nodes().stream()
        .filter(node -> node.status().getVolumesList().contains(volume))
        .map(NodeView::id)
        .collect(toSet());
  }
}
