package dev.muster.model.command;

import static dev.muster.model.ApiException.refused;

import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import dev.muster.model.placement.AddressLeases;
import dev.muster.model.placement.NetworkMembership;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.rules.AddressPool;
import dev.muster.rules.ProtoTimes;
import dev.muster.rules.Subnet;
import dev.muster.store.v1.Attachment;
import dev.muster.store.v1.AttachmentList;
import dev.muster.store.v1.NetworkRecord;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Leases and frees the addresses of containers that are no tasks, on attachable networks. */
public final class AttachmentLeases {
  // Longer than an engine may take to create the container.
  private static final Duration UNREPORTED_LIFETIME = Duration.ofMinutes(3);
  // Every attachment is sent to every member, and rewritten with the network's record.
  private static final int MAX_PER_NETWORK = 2_000;
  private static final int MAX_BYTES = 2_048;

  private AttachmentLeases() {}

  /**
   * Leases all that the node asks for on the cluster's overlays, or throws an {@link ApiException}.
   */
  public static AttachmentList lease(Proposal proposal, String nodeId, AttachmentList wanted) {
    NodeView node =
        proposal.view().node(nodeId).orElseThrow(() -> refused("this node is not in the cluster"));
    proposal.relyOn(RecordKind.NODE, nodeId);
    AttachmentList.Builder leased = AttachmentList.newBuilder();
    for (Attachment attachment : wanted.getAttachmentsList())
      proposal
          .find(RecordKind.NETWORK, attachment.getNetwork())
          .flatMap(network -> lease(proposal, node, network, attachment))
          .ifPresent(leased::addAttachments);
    return leased.build();
  }

  public static void requireAttachable(NetworkRecord network) {
    if (!NetworkMembership.isAttachable(network))
      throw new ApiException(
          ErrorCode.PERMISSION_DENIED,
          "network "
              + network.getSpec().getName()
              + " is not manually attachable: only services can join it");
  }

  private static Optional<Attachment> lease(
      Proposal proposal, NodeView node, NetworkRecord known, Attachment wanted) {
    String name = "network " + wanted.getNetwork();
    requireAttachable(known);
    // The engine hands out the addresses of a network that is confined to it.
    if (known.getConfinedTo().equals(node.id())) return Optional.empty();
    if (!known.getConfinedTo().isEmpty())
      throw refused(name + " is confined to " + proposal.view().nodeName(known.getConfinedTo()));
    if (!node.canJoinOverlays())
      throw refused(node.name() + " cannot join networks: " + node.networkObstacle());
    if (known.getAttachmentsCount() >= MAX_PER_NETWORK)
      throw refused(name + " has " + MAX_PER_NETWORK + " attached containers already");
    if (wanted.getSerializedSize() > MAX_BYTES)
      throw refused(name + ": the container's aliases are too long");
    String address = wanted.getAddress();
    if (!address.isEmpty() && !isFreeFor(proposal.view(), known, node.id(), address))
      throw refused(name + ": " + address + " is in use, or is not a host of " + known.getSubnet());

    NetworkRecord.Builder network = known.toBuilder();
    Attachment.Builder lease =
        network
            .addAttachmentsBuilder()
            .mergeFrom(wanted)
            .setNodeId(node.id())
            .clearRunning()
            .setLeaseTime(proposal.timestamp());
    var addresses = new AddressLeases(proposal.view(), network.build());
    addresses.join(network, node.id());
    if (!network.containsGateways(node.id()) || (address.isEmpty() && addresses.freeCount() == 0))
      throw refused(name + " has too few addresses left in " + AddressPool.of(known).range());
    if (address.isEmpty()) lease.setAddress(addresses.next(network));
    proposal.put(RecordKind.NETWORK, network.build());
    return Optional.of(lease.build());
  }

  /**
   * The network's attachments, brought in line with the nodes' reports. A lease is freed when its
   * node reports that the container is gone, and never for the lack of a report.
   */
  public static List<Attachment> reconciled(Proposal proposal, NetworkRecord network) {
    ClusterView view = proposal.view();
    Map<List<String>, Attachment> reported = reported(view, network);
    List<Attachment> kept = new ArrayList<>();
    for (Attachment lease : network.getAttachmentsList()) {
      Attachment seen = reported.remove(key(lease));
      if (seen != null) kept.add(seen.toBuilder().setAddress(lease.getAddress()).build());
      else if (!isAbandoned(proposal, lease)) kept.add(lease);
    }
    // A container without a lease dates from after the backup that the cluster was restored from.
    for (Attachment unknown : reported.values()) {
      NetworkRecord soFar = network.toBuilder().clearAttachments().addAllAttachments(kept).build();
      if (NetworkMembership.isAttachable(network)
          && kept.size() < MAX_PER_NETWORK
          && isFreeFor(view, soFar, unknown.getNodeId(), unknown.getAddress())) kept.add(unknown);
    }
    return kept;
  }

  private static Map<List<String>, Attachment> reported(ClusterView view, NetworkRecord network) {
    Map<List<String>, Attachment> reported = new LinkedHashMap<>();
    for (String nodeId : network.getGatewaysMap().keySet()) {
      view.node(nodeId).stream()
          .flatMap(node -> node.status().getAttachments().getAttachmentsList().stream())
          .filter(seen -> seen.getNetwork().equals(network.getSpec().getName()))
          .map(seen -> seen.toBuilder().setNodeId(nodeId).clearLeaseTime())
          // Names that have grown too long are dropped, but the address stays leased.
          .map(
              seen ->
                  (seen.build().getSerializedSize() > 2 * MAX_BYTES
                          ? seen.clearNames().clearNameServers()
                          : seen)
                      .build())
          .forEach(seen -> reported.put(key(seen), seen));
    }
    return reported;
  }

  private static boolean isAbandoned(Proposal proposal, Attachment lease) {
    Optional<NodeView> node = proposal.view().node(lease.getNodeId());
    if (node.isEmpty()) return true;
    return node.get().ready()
        && node.get().status().hasAttachments()
        && (!lease.hasLeaseTime()
            || proposal.hasReached(
                ProtoTimes.instant(lease.getLeaseTime()).plus(UNREPORTED_LIFETIME)));
  }

  /**
   * Containers of one node may share a fixed address, as when one replaces another. Their engine
   * lets only one of them run.
   */
  private static boolean isFreeFor(
      ClusterView view, NetworkRecord network, String nodeId, String address) {
    return Subnet.address(address)
            .filter(Subnet.parse(network.getSubnet())::isHostAddress)
            .isPresent()
        && !address.equals(network.getSpec().getGateway())
        && (!NetworkMembership.addressesInUse(view, network).contains(address)
            || network.getAttachmentsList().stream()
                .anyMatch(
                    other ->
                        other.getNodeId().equals(nodeId) && other.getAddress().equals(address)));
  }

  private static List<String> key(Attachment attachment) {
    return List.of(attachment.getNodeId(), attachment.getId());
  }
}
