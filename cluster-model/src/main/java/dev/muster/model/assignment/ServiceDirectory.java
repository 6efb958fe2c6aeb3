package dev.muster.model.assignment;

import static dev.muster.api.v1.Cause.CAUSE_ENGINE_UNAVAILABLE;
import static dev.muster.api.v1.DesiredState.DESIRED_STATE_PREPARE;
import static dev.muster.api.v1.EndpointMode.ENDPOINT_MODE_DNSRR;
import static dev.muster.api.v1.TaskState.TASK_STATE_WAITING;
import static dev.muster.protocol.v1.Serving.SERVING_LAST_RESORT;
import static dev.muster.protocol.v1.Serving.SERVING_NO;
import static dev.muster.protocol.v1.Serving.SERVING_UNSPECIFIED;
import static dev.muster.protocol.v1.Serving.SERVING_YES;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Interner;
import com.google.common.collect.Interners;
import dev.muster.api.v1.NetworkAttachment;
import dev.muster.api.v1.Port;
import dev.muster.model.command.DeployHistoryRecorder;
import dev.muster.model.spec.HookImages;
import dev.muster.model.spec.PortSources;
import dev.muster.model.spec.ServiceSpecs;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.DerivedCache;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.protocol.v1.DirectoryEntry;
import dev.muster.protocol.v1.Endpoint;
import dev.muster.protocol.v1.NetworkPresence;
import dev.muster.protocol.v1.Serving;
import dev.muster.rules.MusterLabels;
import dev.muster.store.v1.NetworkRecord;
import dev.muster.store.v1.RevisionRecord;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.stream.Stream;
import java.util.zip.CRC32C;

/**
 * Builds the directory: each service's names, virtual IPs and endpoints. An instance caches its
 * results, so it is valid only until the view changes.
 */
public final class ServiceDirectory {
  private record EntryKey() implements DerivedCache.CacheKey<DirectoryEntry> {}

  private record NodeAddressesKey() implements DerivedCache.CacheKey<List<String>> {}

  private record KeptImagesKey() implements DerivedCache.CacheKey<Set<String>> {}

  private record PublishedServicesKey() implements DerivedCache.CacheKey<Set<String>> {}

  // A changed entry is compared with its previous version for every node that receives it. Interned
  // endpoints compare by identity and keep their hash codes.
  private static final Interner<Endpoint> ENDPOINTS = Interners.newWeakInterner();

  private final ClusterView view;
  private final Map<String, List<NodeView>> laggingNodes = new HashMap<>();

  public ServiceDirectory(ClusterView view) {
    this.view = view;
  }

  /** The services whose entries the node may need, in name order. */
  Set<String> candidates(String nodeId) {
    Set<String> names = new TreeSet<>(published());
    for (String network : view.networksOn(nodeId))
      findOverlay(network).ifPresent(found -> names.addAll(found.getServicesList()));
    return names;
  }

  /** The service's entry, if the node needs it. */
  Optional<DirectoryEntry> entry(String name, String nodeId) {
    return view.service(name).filter(found -> needsEntry(found).test(nodeId)).map(this::entry);
  }

  /** The live nodes that do not yet route by the service's current entry. */
  public List<NodeView> laggingNodes(String name) {
    return laggingNodes.computeIfAbsent(name, this::findLaggingNodes);
  }

  private List<NodeView> findLaggingNodes(String name) {
    Optional<ServiceView> service = view.service(name);
    Predicate<String> needsEntry = service.map(this::needsEntry).orElse(nodeId -> false);
    long fingerprint = service.map(found -> entry(found).getFingerprint()).orElse(0L);
    return view.nodes().stream()
        .filter(node -> !node.down())
        .filter(
            node ->
                node.status().getRoutedOrDefault(name, 0)
                    != (needsEntry.test(node.id()) ? fingerprint : 0))
        .toList();
  }

  List<String> nodeAddresses() {
    return view.cachedForKind(
        RecordKind.NODE, new NodeAddressesKey(), () -> List.copyOf(addresses(view.nodes())));
  }

  /** Leaves out locked-out nodes: an agent takes an address without a key for a plain-text peer. */
  static Set<String> addresses(List<NodeView> nodes) {
    Set<String> addresses = new TreeSet<>();
    for (NodeView node : nodes) {
      if (!node.lockedOut()) addresses.add(node.facts().getAddress());
    }
    addresses.remove("");
    return addresses;
  }

  /**
   * The image digests, ids and keys that any revision names, including those of pruned services.
   */
  Set<String> keptImages() {
    return view.cachedForKind(RecordKind.SERVICE, new KeptImagesKey(), this::findImages);
  }

  Set<String> published() {
    return view.cachedForKind(RecordKind.SERVICE, new PublishedServicesKey(), this::findPublished);
  }

  private Set<String> findPublished() {
    return view.services().stream()
        .filter(ServiceView::published)
        .map(ServiceView::name)
        .collect(toSet());
  }

  private Set<String> findImages() {
    Set<String> images = new TreeSet<>();
    DeployHistoryRecorder.allRevisions(view)
        .flatMap(HookImages::allPins)
        .forEach(
            image -> {
              Collections.addAll(images, image.getDigest(), image.getImageId(), image.getShipped());
              images.addAll(image.getSameContentList());
            });
    images.remove("");
    return images;
  }

  /** Tests by node id whether a node needs the service's entry. */
  private Predicate<String> needsEntry(ServiceView service) {
    boolean published = service.published();
    Predicate<String> needsEntry = nodeId -> published;
    for (NetworkPresence presence : entry(service).getPresencesList())
      needsEntry =
          needsEntry.or(findOverlay(presence.getNetwork()).orElseThrow()::containsGateways);
    return needsEntry;
  }

  private DirectoryEntry entry(ServiceView service) {
    return view.taskCache().get(service.name(), new EntryKey(), () -> build(service));
  }

  private DirectoryEntry build(ServiceView service) {
    String version = ServiceSpecs.labelValue(service.spec(), MusterLabels.PROXY_PROTOCOL);
    DirectoryEntry.Builder entry =
        DirectoryEntry.newBuilder()
            .setService(service.name())
            .setStack(service.stack())
            .setProxied(
                !version.isEmpty()
                    || !ServiceSpecs.labelValue(service.spec(), MusterLabels.INGRESS).isEmpty())
            .setProxyProtocol(version.isEmpty() ? 0 : Integer.parseInt(version.substring(1)));
    List<TaskView> tasks =
        view.tasksOf(service.name()).stream()
            .filter(task -> task.occupiesNode() && task.desired() != DESIRED_STATE_PREPARE)
            .filter(task -> !view.hasNode(task.nodeId(), NodeView::lockedOut))
            .toList();
    entry
        .addAllPresences(presences(service, tasks))
        .addAllNameServers(service.spec().getTemplate().getContainer().getDnsList());
    List<Endpoint> endpoints =
        tasks.stream().map(task -> ENDPOINTS.intern(endpoint(service, task))).toList();
    // The fingerprint leaves out tasks that get no traffic, so no wait depends on those.
    entry.addAllEndpoints(
        endpoints.stream().filter(endpoint -> endpoint.getServing() != SERVING_NO).toList());
    var sum = new CRC32C();
    sum.update(entry.build().toByteArray());
    // So that a change of the allowed sources is done only when every node enforces it.
    for (Port port : service.current().getPortsList()) {
      for (String range : PortSources.of(service.spec(), port))
        sum.update((port.getPublished() + " " + range).getBytes(UTF_8));
    }
    return entry
        .setFingerprint(sum.getValue() + 1)
        .clearEndpoints()
        .addAllEndpoints(endpoints)
        .build();
  }

  /**
   * The service's names on each network: the current revision's, and those that older tasks still
   * answer to on networks that the service has left.
   */
  private Collection<NetworkPresence> presences(ServiceView service, List<TaskView> tasks) {
    Stream<RevisionRecord> older = service.revisionsOf(tasks);
    Map<String, NetworkPresence> presences = new TreeMap<>();
    for (RevisionRecord revision : Stream.concat(Stream.of(service.current()), older).toList()) {
      for (NetworkAttachment attachment : revision.getSpec().getTemplate().getNetworksList()) {
        String name = attachment.getNetwork();
        findOverlay(name)
            .ifPresent(found -> presences.putIfAbsent(name, presence(service, attachment, found)));
      }
    }
    return presences.values();
  }

  private static NetworkPresence presence(
      ServiceView service, NetworkAttachment attachment, NetworkRecord network) {
    NetworkPresence.Builder presence =
        NetworkPresence.newBuilder().setNetwork(attachment.getNetwork());
    if (service.removed()) return presence.build();
    if (service.spec().getEndpointMode() != ENDPOINT_MODE_DNSRR)
      presence.setVirtualIp(network.getVirtualIpsOrDefault(service.name(), ""));
    presence.addNames(service.name());
    for (String alias : new TreeSet<>(attachment.getAliasesList())) {
      presence.addNames(alias);
      if (service.yields(attachment.getNetwork(), alias)) presence.addYieldingNames(alias);
    }
    return presence.build();
  }

  private Endpoint endpoint(ServiceView service, TaskView task) {
    Optional<NodeView> node = view.node(task.nodeId());
    Endpoint.Builder endpoint =
        Endpoint.newBuilder()
            .setTaskId(task.id())
            .setName(task.name())
            .setNodeId(task.nodeId())
            .setNodeAddress(node.map(found -> found.facts().getAddress()).orElse(""));
    new TreeMap<>(task.record().getAddressesMap())
        .forEach(
            (network, address) ->
                endpoint.addLeasesBuilder().setNetwork(network).setAddress(address));
    // A run is listed only so that its node's DNS server knows whose addresses these are.
    if (task.isRun()) return endpoint.setServing(SERVING_NO).build();
    RevisionRecord revision = service.revisionOf(task.template()).orElse(null);
    if (revision != null) {
      endpoint.addAllRoutes(AssignmentTemplates.routes(service, revision));
      endpoint.setHostname(AssignmentTemplates.hostname(view, task.record(), revision));
    }
    return endpoint
        .setServing(node.map(found -> serving(task, found)).orElse(SERVING_NO))
        .setStarting(node.filter(found -> !found.down()).isPresent() && starting(task))
        .build();
  }

  /** Whether peers may look the task up before it runs. Not while it waits between attempts. */
  private static boolean starting(TaskView task) {
    return task.wanted() && !task.running() && task.state() != TASK_STATE_WAITING;
  }

  private static Serving serving(TaskView task, NodeView node) {
    if (!task.wanted()) return SERVING_NO;
    // A container goes on serving while its engine hangs.
    if (task.status().getBlockedBy() == CAUSE_ENGINE_UNAVAILABLE
        && !task.status().getContainerId().isEmpty()) return SERVING_LAST_RESORT;
    if (task.report() != null && !task.running()) return SERVING_NO;
    // The kernel forwards without the agent, but a task on no network needs the agent's proxy.
    boolean keepsForwarding = node.away() && task.record().getAddressesCount() > 0;
    if (node.down() && !keepsForwarding) return SERVING_LAST_RESORT;
    return task.report() == null ? SERVING_UNSPECIFIED : SERVING_YES;
  }

  private Optional<NetworkRecord> findOverlay(String name) {
    return view.find(RecordKind.NETWORK, name).filter(network -> network.getConfinedTo().isEmpty());
  }
}
