package dev.muster.model.placement;

import static java.util.Comparator.comparing;

import dev.muster.model.spec.ServiceSpecs;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.DerivedCache;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.rules.ObjectNames;
import dev.muster.store.v1.Attachment;
import dev.muster.store.v1.NetworkRecord;
import dev.muster.store.v1.RevisionRecord;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Works out which nodes, services and tasks are on a network. A network is an overlay across the
 * nodes that can join overlays. In a cluster with no such node, it is confined to the first node
 * that runs one of its tasks, for as long as any of them runs.
 */
public final class NetworkMembership {

  private record PermanentMembersKey(boolean all) implements DerivedCache.CacheKey<List<String>> {}

  private NetworkMembership() {}

  /**
   * The ids of the nodes that join a network even with no task on it. Managers always do, so that
   * they can probe a silent node through its tunnel.
   *
   * @param published whether the network carries published ports, which every node must route
   */
  public static List<String> permanentMembers(ClusterView view, boolean published) {
    Predicate<NodeView> joins =
        node -> node.canJoinOverlays() && !node.lost() && (published || node.record().getManager());
    return view.cachedForKind(
        RecordKind.NODE,
        new PermanentMembersKey(published),
        () ->
            view.nodes().stream()
                .filter(joins)
                .sorted(comparing(node -> node.record().getNumber()))
                .map(NodeView::id)
                .toList());
  }

  /** The names of the cluster's networks that the service attaches to, without engines' own. */
  public static List<String> of(ClusterView view, ServiceView service) {
    return service.networks().stream()
        .filter(name -> view.find(RecordKind.NETWORK, name).isPresent())
        .sorted()
        .toList();
  }

  /** Whether the network is the cluster's, or one that every engine has. */
  public static boolean exists(Proposal proposal, String name) {
    return proposal.find(RecordKind.NETWORK, name).isPresent()
        || ObjectNames.ENGINE_NETWORKS.contains(name);
  }

  /** The tasks that are, or are about to be, on the network. */
  public static Stream<TaskView> tasksOn(ClusterView view, NetworkRecord network) {
    String name = network.getSpec().getName();
    return network.getServicesList().stream()
        .flatMap(user -> view.service(user).stream())
        .flatMap(
            service ->
                view.tasksOf(service.name()).stream()
                    .filter(task -> task.occupiesNode() && attaches(service, task, name)));
  }

  /** Whether any revision in the service's record attaches to the network. */
  public static boolean mayUse(ServiceView service, String network) {
    return service.record().getRevisionsList().stream()
        .anyMatch(revision -> attaches(revision, network));
  }

  /** Whether the current revision, or an unfinished task, attaches to the network. */
  public static boolean uses(ClusterView view, ServiceView service, String network) {
    return service.networks().contains(network)
        || view.tasksOf(service.name()).stream()
            .anyMatch(task -> !task.finished() && attaches(service, task, network));
  }

  /**
   * Whether the service keeps the network from being removed. Old revisions count only for a
   * network of the service's own stack, which is kept for a rollback.
   */
  public static boolean keeps(ClusterView view, ServiceView service, NetworkRecord network) {
    String name = network.getSpec().getName();
    return service.stack().equals(network.getStack())
        ? mayUse(service, name)
        : uses(view, service, name);
  }

  /** The names of the services that {@link #mayUse} the network. */
  public static List<String> users(ClusterView view, String network) {
    return view.services().stream()
        .filter(service -> mayUse(service, network))
        .map(ServiceView::name)
        .toList();
  }

  public static boolean attaches(ServiceView service, TaskView task, String network) {
    return service
        .revisionOf(task.template())
        .filter(revision -> attaches(revision, network))
        .isPresent();
  }

  private static boolean attaches(RevisionRecord revision, String network) {
    return ServiceSpecs.networks(revision.getSpec()).contains(network);
  }

  /** The network's leased addresses: gateway addresses, virtual IPs and containers' addresses. */
  public static Set<String> addressesInUse(ClusterView view, NetworkRecord network) {
    Set<String> used = new HashSet<>(network.getGatewaysMap().values());
    used.addAll(network.getVirtualIpsMap().values());
    network.getAttachmentsList().stream()
        .map(Attachment::getAddress)
        .filter(address -> !address.isEmpty())
        .forEach(used::add);
    tasksOn(view, network)
        .map(task -> task.record().getAddressesOrDefault(network.getSpec().getName(), ""))
        .filter(address -> !address.isEmpty())
        .forEach(used::add);
    return used;
  }

  /** Whether the network is removed automatically once no service uses it. */
  public static boolean isCollectable(NetworkRecord network) {
    return !network.getStack().isEmpty()
        && !network.getKept()
        && runningAttachments(network).isEmpty();
  }

  /** The last release kept the setting only in what a Docker client sent. */
  public static boolean isAttachable(NetworkRecord network) {
    return network.getSpec().getAttachable() || network.getSent().getAttachable();
  }

  /** The running containers on the network that are no tasks. They keep it from being removed. */
  public static List<Attachment> runningAttachments(NetworkRecord network) {
    return network.getAttachmentsList().stream().filter(Attachment::getRunning).toList();
  }

  public static String cannotJoinReason(NodeView node) {
    return "it cannot join networks: " + node.networkObstacle();
  }

  /** Whether the service can run only on nodes that can join overlays. */
  static boolean needsOverlay(ClusterView view, ServiceView service) {
    return view.nodes().stream().anyMatch(NodeView::canJoinOverlays)
        && overlays(view, service).findAny().isPresent();
  }

  /** The service's networks on which it has a virtual IP. */
  public static List<NetworkRecord> withVirtualIp(ClusterView view, ServiceView service) {
    return overlays(view, service).filter(each -> each.containsVirtualIps(service.name())).toList();
  }

  private static Stream<NetworkRecord> overlays(ClusterView view, ServiceView service) {
    return service.networks().stream()
        .sorted()
        .flatMap(name -> view.find(RecordKind.NETWORK, name).stream())
        .filter(network -> network.getConfinedTo().isEmpty());
  }
}
