package dev.muster.agent.tasks;

import static dev.muster.agent.docker.EngineJson.objectAt;
import static dev.muster.agent.docker.EngineJson.stringsAt;
import static java.util.stream.Collectors.toCollection;

import dev.muster.agent.docker.AttachedContainers;
import dev.muster.agent.engine.ContainerEngine;
import dev.muster.agent.engine.EngineInventory;
import dev.muster.protocol.v1.Assignments;
import dev.muster.protocol.v1.NetworkAssignment;
import dev.muster.rules.EngineNetworkNames;
import dev.muster.store.v1.Attachment;
import dev.muster.store.v1.AttachmentList;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.json.JsonObject;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;

/**
 * Prepares a container that is no task for the cluster's attachable networks, before the engine
 * creates or connects it: leases its addresses, and waits until the node has those networks.
 */
public final class ContainerAttacher {
  private static final Duration JOIN_TIMEOUT = Duration.ofSeconds(20);

  private static final String NO_NAMES =
      "the container would resolve no service on %1$s, because the engine cannot change its DNS server. Create it again through Muster's socket, with `docker run --network %1$s`, and connect its other networks afterwards. In a Compose file, give that network the highest `priority`";

  private final Context context;
  private final AttachedContainers containers;
  private final ContainerEngine engine;
  private final EngineNetworkReconciler networks;
  private final Map<Promise<NetworkAssignment>, Attachment> awaited = new HashMap<>();
  private List<NetworkAssignment> assigned = List.of();

  ContainerAttacher(
      Context context, String clusterId, ContainerEngine engine, EngineNetworkReconciler networks) {
    this.containers = new AttachedContainers(clusterId);
    this.context = context;
    this.engine = engine;
    this.networks = networks;
  }

  /**
   * Returns the body of the create call for the engine. It is unchanged if the container joins none
   * of the cluster's networks.
   *
   * @param leader asks the leader for the leases
   */
  public Future<JsonObject> attach(
      JsonObject request, Function<AttachmentList, Future<AttachmentList>> leader) {
    if (AttachedContainers.networks(request).isEmpty()) return Future.succeededFuture(request);
    return engine
        .list()
        .map(inventory -> wanted(request, inventory))
        .compose(
            wanted ->
                wanted.isEmpty()
                    ? Future.succeededFuture(request)
                    : leader
                        .apply(
                            AttachmentList.newBuilder().addAllAttachments(wanted.values()).build())
                        .compose(leased -> join(request, wanted, leased.getAttachmentsList())));
  }

  /**
   * Returns the body of a connect call for the engine, which is unchanged for one of its own
   * networks. The engine cannot change a container's DNS server, so only a container that has the
   * node's may join one of the cluster's.
   *
   * @param container as the engine's inspection gives it, or empty if the engine has none
   */
  public Future<JsonObject> connect(
      String given,
      JsonObject container,
      JsonObject request,
      Function<AttachmentList, Future<AttachmentList>> leader) {
    return engine
        .list()
        .compose(
            inventory ->
                clusterName(given, inventory)
                    .filter(
                        name ->
                            findAssigned(name)
                                .filter(network -> network.getGateway().isEmpty())
                                .isEmpty())
                    .map(name -> connectToOverlay(name, container, request, leader))
                    .orElseGet(() -> Future.succeededFuture(request)));
  }

  /** Returns the body of a disconnect call, unless the container's other networks need this one. */
  public Future<JsonObject> disconnect(String given, JsonObject container, JsonObject request) {
    Attachment first = containers.first(container).orElse(null);
    if (first == null || request.getBoolean("Force", false)) return Future.succeededFuture(request);
    List<String> others =
        joined(container).stream()
            .filter(name -> !name.equals(first.getNetwork()))
            .filter(
                name ->
                    findAssigned(name)
                        .filter(network -> !network.getGateway().isEmpty())
                        .isPresent())
            .toList();
    return engine
        .list()
        .compose(
            inventory ->
                !others.isEmpty()
                        && clusterName(given, inventory).equals(Optional.of(first.getNetwork()))
                    ? Future.failedFuture(
                        "the container resolves names through the network %s; disconnect it from %s first"
                            .formatted(first.getNetwork(), String.join(" and ", others)))
                    : Future.succeededFuture(request));
  }

  /** Thread-safe. */
  public String engineName(String network) {
    return engine.networkName(network);
  }

  private Future<JsonObject> connectToOverlay(
      String name,
      JsonObject container,
      JsonObject request,
      Function<AttachmentList, Future<AttachmentList>> leader) {
    if (container.isEmpty())
      return Future.failedFuture("No such container: " + request.getValue("Container"));
    if (joined(container).contains(name))
      return Future.failedFuture("the container is already on the network " + name);
    Attachment first = containers.first(container).orElse(null);
    if (first == null) return Future.failedFuture(NO_NAMES.formatted(name));
    if (!first.getNetwork().equals(name) && !joined(container).contains(first.getNetwork()))
      return Future.failedFuture(
          "the container resolves names through the network %s; connect it to that first"
              .formatted(first.getNetwork()));
    var wanted =
        AttachedContainers.wanted(request, container, first)
            .setId(UUID.randomUUID().toString())
            .setNetwork(name);
    return leader
        .apply(AttachmentList.newBuilder().addAttachments(wanted).build())
        .compose(
            leased -> {
              if (leased.getAttachmentsCount() == 0) return Future.succeededFuture(request);
              Attachment lease = leased.getAttachments(0);
              return whenReady(lease)
                  .compose(
                      ready ->
                          hasNodesDns(container, first)
                              ? Future.succeededFuture(containers.connect(request, lease))
                              : Future.failedFuture(NO_NAMES.formatted(name)));
            });
  }

  /** A node that has left a network may have another gateway address when it comes back. */
  private boolean hasNodesDns(JsonObject container, Attachment first) {
    String server = stringsAt(objectAt(container, "HostConfig"), "Dns").findFirst().orElse("");
    return findAssigned(first.getNetwork())
        .filter(network -> network.getGateway().equals(server))
        .isPresent();
  }

  private static Set<String> joined(JsonObject container) {
    return objectAt(container, "NetworkSettings", "Networks").fieldNames().stream()
        .map(EngineNetworkNames::inCluster)
        .collect(toCollection(TreeSet::new));
  }

  private Optional<NetworkAssignment> findAssigned(String name) {
    return assigned.stream()
        .filter(network -> network.getSpec().getName().equals(name))
        .findFirst();
  }

  void assign(Assignments assignments) {
    assigned = assignments.getNetworksList();
    Map.copyOf(awaited).forEach(this::completeIfAssigned);
  }

  /** Leaves out the engine's own networks, so that those work without a manager. */
  private static Map<String, Attachment> wanted(JsonObject request, EngineInventory inventory) {
    String id = UUID.randomUUID().toString();
    Map<String, Attachment> wanted = new LinkedHashMap<>();
    for (String given : AttachedContainers.networks(request)) {
      clusterName(given, inventory)
          .ifPresent(
              name ->
                  wanted.put(
                      given,
                      AttachedContainers.wanted(request, given)
                          .setId(id)
                          .setNetwork(name)
                          .build()));
    }
    return wanted;
  }

  /** The name of the network, unless it is the engine's own. */
  private static Optional<String> clusterName(String given, EngineInventory inventory) {
    boolean isId = AttachedContainers.isId(given);
    return inventory.networks().stream()
        .filter(bridge -> bridge.name().equals(given) || (isId && bridge.id().startsWith(given)))
        .map(EngineInventory.ListedNetwork::name)
        .findFirst()
        .or(
            () ->
                Optional.of(given)
                    .filter(name -> !isId && !inventory.foreignNetworks().contains(name)));
  }

  private Future<NetworkAssignment> whenReady(Attachment lease) {
    return whenAssigned(lease).compose(network -> networks.ensure(network).map(network));
  }

  private Future<JsonObject> join(
      JsonObject request, Map<String, Attachment> wanted, List<Attachment> leased) {
    if (leased.isEmpty()) return Future.succeededFuture(request);
    Map<String, Attachment> leases = new LinkedHashMap<>();
    wanted.forEach(
        (given, asked) ->
            leased.stream()
                .filter(lease -> lease.getNetwork().equals(asked.getNetwork()))
                .forEach(lease -> leases.put(given, lease)));
    List<Future<NetworkAssignment>> joined = leased.stream().map(this::whenReady).toList();
    return Future.all(joined)
        .map(all -> containers.attach(request, leases, joined.get(0).result().getGateway()))
        .map(
            attached -> {
              AttachedContainers.renameNetworks(attached, engine::networkName);
              return attached;
            });
  }

  private Future<NetworkAssignment> whenAssigned(Attachment lease) {
    Promise<NetworkAssignment> promise = Promise.promise();
    awaited.put(promise, lease);
    completeIfAssigned(promise, lease);
    return Future.fromCompletionStage(promise.future().toCompletionStage(), context)
        .timeout(JOIN_TIMEOUT.toMillis(), TimeUnit.MILLISECONDS)
        .andThen(done -> awaited.remove(promise))
        .recover(
            late ->
                Future.failedFuture(
                    "no manager has sent this node the network " + lease.getNetwork()));
  }

  private void completeIfAssigned(Promise<NetworkAssignment> promise, Attachment lease) {
    findAssigned(lease.getNetwork())
        .filter(
            network ->
                network.getAttachmentsList().stream()
                    .anyMatch(known -> known.getId().equals(lease.getId())))
        .ifPresent(promise::tryComplete);
  }
}
