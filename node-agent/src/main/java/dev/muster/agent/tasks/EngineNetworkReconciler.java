package dev.muster.agent.tasks;

import static java.util.stream.Collectors.toSet;

import dev.muster.agent.engine.ContainerCreateSpec;
import dev.muster.agent.engine.ContainerEngine;
import dev.muster.agent.engine.EngineInventory.ListedNetwork;
import dev.muster.agent.network.DataPlaneController;
import dev.muster.api.v1.NetworkAttachment;
import dev.muster.protocol.v1.Assignments;
import dev.muster.protocol.v1.NetworkAssignment;
import io.vertx.core.Future;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Creates each assigned network on the engine when a container first needs it, and removes it once
 * it is retired, that is, no longer assigned.
 */
final class EngineNetworkReconciler {
  private static final Logger LOG = LoggerFactory.getLogger(EngineNetworkReconciler.class);

  private final ContainerEngine engine;
  private final DataPlaneController dataPlane;
  private final Runnable onEngineChanged;
  private final Set<String> retired;
  private final Map<String, Future<Void>> lastCalls = new HashMap<>();
  private final Set<String> failedRemovalIds = new HashSet<>();
  private final Map<String, NetworkAssignment> assigned = new HashMap<>();
  private Set<String> present = Set.of();

  EngineNetworkReconciler(
      ContainerEngine engine,
      DataPlaneController dataPlane,
      List<String> retired,
      Runnable onEngineChanged) {
    this.dataPlane = dataPlane;
    this.engine = engine;
    this.retired = new TreeSet<>(retired);
    this.onEngineChanged = onEngineChanged;
  }

  /**
   * Takes the assigned networks that some container of this node attaches to; the engine needs no
   * others. Returns whether any network became retired.
   */
  boolean assign(Assignments assignments, String nodeId) {
    Set<String> used =
        assignments.getTemplatesList().stream()
            .flatMap(template -> template.getTask().getNetworksList().stream())
            .map(NetworkAttachment::getNetwork)
            .collect(toSet());
    Set<String> dropped = new HashSet<>(assigned.keySet());
    assigned.clear();
    for (NetworkAssignment network : assignments.getNetworksList()) {
      String name = network.getSpec().getName();
      if (used.contains(name)
          || network.getAttachmentsList().stream()
              .anyMatch(lease -> lease.getNodeId().equals(nodeId)))
        assigned.putIfAbsent(name, network);
    }
    dropped.removeAll(assigned.keySet());
    retired.removeAll(assigned.keySet());
    return retired.addAll(dropped);
  }

  List<String> retired() {
    return List.copyOf(retired);
  }

  boolean owns(String name) {
    return assigned.containsKey(name) || retired.contains(name);
  }

  Future<?> ensure(ContainerCreateSpec plan) {
    // A restricted port must not be open for a moment before its rule is in place.
    Future<?> restricted =
        plan.template().getRestrictedPortsCount() > 0
            ? dataPlane.whenApplied()
            : Future.succeededFuture();
    return Future.all(restricted, Future.all(plan.networks().stream().map(this::ensure).toList()));
  }

  /**
   * Removes the retired networks that a poll found, and forgets the ones that are gone.
   *
   * @param retiredBefore the networks that were retired when the poll began
   * @return whether any were forgotten
   */
  boolean reconcile(List<String> retiredBefore, List<ListedNetwork> found) {
    present = found.stream().map(ListedNetwork::name).collect(toSet());
    failedRemovalIds.retainAll(found.stream().map(ListedNetwork::id).collect(toSet()));
    found.stream().filter(network -> retired.contains(network.name())).forEach(this::remove);
    return retired.removeIf(
        name ->
            retiredBefore.contains(name)
                && !present.contains(name)
                && !lastCalls.containsKey(name));
  }

  /** Removes a network unless it is assigned. If that fails, a later poll retries. */
  void remove(ListedNetwork network) {
    String name = network.name();
    if (assigned.containsKey(name) || lastCalls.containsKey(name)) return;
    runSerially(name, () -> engine.removeNetwork(network.id()))
        .onSuccess(removed -> onEngineChanged.run())
        .onFailure(
            cause -> {
              if (failedRemovalIds.add(network.id()))
                LOG.warn("Network {} cannot be removed yet: {}", name, cause.getMessage());
            });
  }

  Future<Void> ensure(NetworkAssignment network) {
    String name = network.getSpec().getName();
    int ownMtu = network.getMtu();
    Future<OptionalInt> bridgeMtu =
        network.getGateway().isEmpty()
            ? Future.succeededFuture(OptionalInt.empty())
            : dataPlane
                .whenApplied()
                .map(defaultMtu -> OptionalInt.of(ownMtu == 0 ? defaultMtu : ownMtu));
    return runSerially(name, () -> bridgeMtu.compose(mtu -> engine.ensureNetwork(network, mtu)))
        .onSuccess(
            made -> {
              if (!present.contains(name)) onEngineChanged.run();
            });
  }

  /** Runs one call per network at a time. Concurrent creates could give two networks one name. */
  private Future<Void> runSerially(String name, Supplier<Future<Void>> call) {
    Future<Void> queued =
        lastCalls.getOrDefault(name, Future.succeededFuture()).transform(before -> call.get());
    lastCalls.put(name, queued);
    return queued.andThen(done -> lastCalls.remove(name, queued));
  }
}
