package dev.muster.agent.tasks;

import dev.muster.agent.docker.AttachedContainers;
import dev.muster.agent.engine.ContainerEngine;
import dev.muster.agent.engine.EngineInventory;
import dev.muster.protocol.v1.Assignments;
import dev.muster.protocol.v1.NetworkAssignment;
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
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;

/**
 * Prepares a container that is no task for the cluster's attachable networks, before the engine
 * creates it: leases its addresses, and waits until the node has those networks.
 */
public final class ContainerAttacher {
  private static final Duration JOIN_TIMEOUT = Duration.ofSeconds(20);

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

  void assign(Assignments assignments) {
    assigned = assignments.getNetworksList();
    Map.copyOf(awaited).forEach(this::completeIfAssigned);
  }

  /** Leaves out the engine's own networks, so that those work without a manager. */
  private static Map<String, Attachment> wanted(JsonObject request, EngineInventory inventory) {
    String id = UUID.randomUUID().toString();
    Map<String, Attachment> wanted = new LinkedHashMap<>();
    for (String given : AttachedContainers.networks(request)) {
      boolean isId = AttachedContainers.isId(given);
      inventory.networks().stream()
          .filter(bridge -> bridge.name().equals(given) || (isId && bridge.id().startsWith(given)))
          .map(EngineInventory.ListedNetwork::name)
          .findFirst()
          .or(
              () ->
                  Optional.of(given)
                      .filter(name -> !isId && !inventory.foreignNetworks().contains(name)))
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

  private Future<JsonObject> join(
      JsonObject request, Map<String, Attachment> wanted, List<Attachment> leased) {
    if (leased.isEmpty()) return Future.succeededFuture(request);
    Map<String, Attachment> leases = new LinkedHashMap<>();
    wanted.forEach(
        (given, asked) ->
            leased.stream()
                .filter(lease -> lease.getNetwork().equals(asked.getNetwork()))
                .forEach(lease -> leases.put(given, lease)));
    List<Future<NetworkAssignment>> joined =
        leased.stream()
            .map(
                lease ->
                    whenAssigned(lease).compose(network -> networks.ensure(network).map(network)))
            .toList();
    return Future.all(joined)
        .map(all -> containers.attach(request, leases, joined.get(0).result().getGateway()));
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
    assigned.stream()
        .filter(network -> network.getSpec().getName().equals(lease.getNetwork()))
        .filter(
            network ->
                network.getAttachmentsList().stream()
                    .anyMatch(known -> known.getId().equals(lease.getId())))
        .forEach(promise::tryComplete);
  }
}
