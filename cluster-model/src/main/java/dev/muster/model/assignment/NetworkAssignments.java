package dev.muster.model.assignment;

import dev.muster.model.view.ClusterView;
import dev.muster.model.view.DerivedCache;
import dev.muster.model.view.NodeView;
import dev.muster.protocol.v1.NetworkAssignment;
import dev.muster.store.v1.NetworkRecord;
import java.util.Collections;
import java.util.List;
import java.util.Set;

/**
 * Builds each member node's assignment for one network.
 *
 * @param probeRing the sorted ids of the nodes that should answer probes. Each probes only the next
 *     few, so the number of probes grows linearly with the cluster
 */
record NetworkAssignments(Set<String> addresses, List<String> probeRing) {
  private static final int PROBE_TARGETS = 4;

  private record MembersKey() implements DerivedCache.CacheKey<NetworkAssignments> {}

  private record NodeAssignmentKey(String nodeId)
      implements DerivedCache.CacheKey<NetworkAssignment> {}

  static boolean includes(NetworkRecord network, String nodeId) {
    return network.getConfinedTo().isEmpty() && network.containsGateways(nodeId);
  }

  static NetworkAssignment assignment(ClusterView view, NetworkRecord network, NodeView node) {
    var key = new NodeAssignmentKey(node.id());
    return view.networkCache()
        .get(network.getSpec().getName(), key, () -> build(view, network, node));
  }

  private static NetworkAssignment build(ClusterView view, NetworkRecord network, NodeView node) {
    NetworkAssignment.Builder assignment =
        NetworkAssignment.newBuilder()
            .setSpec(network.getSpec())
            .setStack(network.getStack())
            .setMtu(network.getMtu());
    if (!includes(network, node.id())) return assignment.build();
    NetworkAssignments members =
        view.networkCache()
            .get(network.getSpec().getName(), new MembersKey(), () -> of(view, network));
    for (String address : members.addresses) {
      if (!address.equals(node.facts().getAddress())) assignment.addPeers(address);
    }
    List<String> ring = members.probeRing;
    int position = Collections.binarySearch(ring, node.id());
    for (int step = 1; position >= 0 && step < ring.size() && step <= PROBE_TARGETS; step++) {
      String peer = ring.get((position + step) % ring.size());
      assignment
          .addProbeTargetsBuilder()
          .setNodeId(peer)
          .setGateway(network.getGatewaysOrThrow(peer));
    }
    return assignment
        .setGateway(network.getGatewaysOrThrow(node.id()))
        .setSubnet(network.getSubnet())
        .setVni(network.getVni())
        .addAllAttachments(network.getAttachmentsList())
        .build();
  }

  private static NetworkAssignments of(ClusterView view, NetworkRecord network) {
    List<NodeView> nodes =
        network.getGatewaysMap().keySet().stream().flatMap(id -> view.node(id).stream()).toList();
    return new NetworkAssignments(
        ServiceDirectory.addresses(nodes),
        nodes.stream()
            .filter(node -> !node.down() && !node.lockedOut() && node.canJoinOverlays())
            .map(NodeView::id)
            .sorted()
            .toList());
  }
}
