package dev.muster.model.query;

import static dev.muster.api.v1.Encryption.ENCRYPTION_OFF;
import static dev.muster.api.v1.LinkState.LINK_STATE_BLOCKED;
import static dev.muster.api.v1.LinkState.LINK_STATE_ENCRYPTED;
import static dev.muster.api.v1.LinkState.LINK_STATE_PLAIN;
import static dev.muster.api.v1.LinkState.LINK_STATE_UNKNOWN;
import static dev.muster.api.v1.ManagerState.MANAGER_STATE_UNREACHABLE;
import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.toSet;

import dev.muster.api.v1.LinkState;
import dev.muster.api.v1.ListNodesRequest;
import dev.muster.api.v1.ListNodesResponse;
import dev.muster.api.v1.Node;
import dev.muster.api.v1.PeerLink;
import dev.muster.model.status.EncryptionMessages;
import dev.muster.model.status.FirewalledPortMessages;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.RecordKind;
import dev.muster.rules.AgentProtocol;
import dev.muster.rules.ListPage;
import dev.muster.store.v1.EncryptionStatus;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** Answers the calls that list nodes by their faults, and that show one node's links. */
public final class NodeQueries {
  private final ClusterView view;

  public NodeQueries(ClusterView view) {
    this.view = view;
  }

  public ListNodesResponse list(ListNodesRequest request) {
    var page = new ListPage(request.getSearch(), request.getOffset(), request.getLimit());
    List<NodeView> found = page.search(view.nodes(), NodeQueries::searchText);
    Set<String> faulty =
        found.stream()
            .filter(node -> !faults(view, node).isEmpty())
            .map(NodeView::id)
            .collect(toSet());
    List<NodeView> nodes =
        found.stream()
            .sorted(
                comparing((NodeView node) -> !faulty.contains(node.id()))
                    .thenComparing(node -> !isManager(node))
                    .thenComparing(NodeView::name))
            .toList();
    Stream<NodeView> managers =
        view.nodes().stream().filter(this::isManager).sorted(comparing(NodeView::name));
    return ListNodesResponse.newBuilder()
        .addAllNodes(page.cut(nodes).map(this::toNode).toList())
        .addAllManagers(managers.map(this::toNode).toList())
        .setTotal(nodes.size())
        .setReady((int) nodes.stream().filter(NodeView::ready).count())
        .setFaulty(faulty.size())
        .build();
  }

  Node withLinks(NodeView node) {
    List<PeerLink> links =
        view.networksOn(node.id()).stream()
            .flatMap(name -> view.find(RecordKind.NETWORK, name).stream())
            .flatMap(network -> network.getGatewaysMap().keySet().stream())
            .filter(id -> !id.equals(node.id()))
            .distinct()
            .flatMap(id -> view.node(id).stream())
            .map(
                peer ->
                    PeerLink.newBuilder().setNode(peer.name()).setState(link(node, peer)).build())
            .sorted(comparing(PeerLink::getStateValue).thenComparing(PeerLink::getNode))
            .toList();
    return toNode(node).toBuilder().addAllLinks(links).build();
  }

  static List<String> faults(ClusterView view, NodeView node) {
    // Its silence is expected.
    if (node.inMaintenance() && node.down()) return List.of();
    List<String> faults = new ArrayList<>();
    if (!node.ready()) faults.add(node.notReadyReason());
    faults.addAll(FirewalledPortMessages.of(view, node));
    faults.addAll(EncryptionMessages.plainText(view, node));
    if (view.find(RecordKind.MANAGER, node.id())
        .filter(manager -> manager.getState() == MANAGER_STATE_UNREACHABLE)
        .isPresent()) faults.add("it is a manager, and the leader cannot reach it");
    return faults;
  }

  private LinkState link(NodeView node, NodeView peer) {
    if (!node.ready() || !peer.ready()) return LINK_STATE_UNKNOWN;
    if (isBlocked(node, peer) || isBlocked(peer, node)) return LINK_STATE_BLOCKED;
    boolean plain =
        view.networkSettings().getEncryption() == ENCRYPTION_OFF
            || sendsPlainText(node, peer)
            || sendsPlainText(peer, node);
    return plain ? LINK_STATE_PLAIN : LINK_STATE_ENCRYPTED;
  }

  /** A node names only the first few peers that get plain text, so any other may be among them. */
  private boolean sendsPlainText(NodeView from, NodeView to) {
    if (!view.allowsPlainText(from.record()) || !view.allowsPlainText(to.record())) return false;
    EncryptionStatus status = from.status().getEncryption();
    return from.lacks(AgentProtocol.Feature.ENCRYPTION)
        || status.getPlainPeersList().contains(to.id())
        || status.getPlainPeerCount() > status.getPlainPeersCount();
  }

  private static boolean isBlocked(NodeView from, NodeView to) {
    return from.status().getBlockedPathsList().stream()
        .anyMatch(path -> path.getPeerId().equals(to.id()));
  }

  private boolean isManager(NodeView node) {
    return node.record().getManager() || view.find(RecordKind.MANAGER, node.id()).isPresent();
  }

  private Node toNode(NodeView node) {
    return ApiNodeAndNetworkMapper.of(view, node);
  }

  private static String searchText(NodeView node) {
    return node.name() + " " + node.facts().getAddress() + " " + node.record().getLabelsMap();
  }
}
