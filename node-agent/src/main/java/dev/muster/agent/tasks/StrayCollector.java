package dev.muster.agent.tasks;

import static dev.muster.store.v1.StrayKind.STRAY_KIND_CONTAINER;
import static dev.muster.store.v1.StrayKind.STRAY_KIND_NETWORK;

import dev.muster.agent.engine.ContainerEngine;
import dev.muster.agent.engine.EngineInventory;
import dev.muster.agent.engine.EngineInventory.ListedNetwork;
import dev.muster.store.v1.Stray;
import dev.muster.store.v1.StrayKind;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Finds containers and networks that have this cluster's label but no owner, and removes those that
 * the assignments list for removal.
 */
final class StrayCollector {
  private static final Logger LOG = LoggerFactory.getLogger(StrayCollector.class);

  private final ContainerEngine engine;
  private final EngineNetworkReconciler networks;
  private final Runnable onEngineChanged;
  private final Set<String> removing = new HashSet<>();
  private List<Stray> found = List.of();

  StrayCollector(
      ContainerEngine engine, EngineNetworkReconciler networks, Runnable onEngineChanged) {
    this.engine = engine;
    this.networks = networks;
    this.onEngineChanged = onEngineChanged;
  }

  List<Stray> found() {
    return found;
  }

  /** Updates the strays from a poll. Only what is still a stray in this poll is removed. */
  void reconcile(
      EngineInventory inventory, Predicate<String> ownsTask, Predicate<Stray> shouldRemove) {
    List<Stray.Builder> strays = new ArrayList<>();
    for (var container : inventory.containers()) {
      if (!ownsTask.test(container.taskId()))
        strays.add(
            stray(STRAY_KIND_CONTAINER, container.id(), container.name())
                .setTaskId(container.taskId()));
    }
    for (ListedNetwork network : inventory.networks()) {
      if (!networks.owns(network.name()))
        strays.add(stray(STRAY_KIND_NETWORK, network.id(), network.name()));
    }
    found = strays.stream().map(Stray.Builder::build).toList();
    found.stream().filter(shouldRemove).forEach(this::remove);
  }

  private void remove(Stray stray) {
    if (stray.getKind() == STRAY_KIND_NETWORK) {
      networks.remove(new ListedNetwork(stray.getId(), stray.getName()));
    } else if (removing.add(stray.getId())) {
      engine
          .remove(stray.getId())
          .andThen(done -> removing.remove(stray.getId()))
          .onSuccess(removed -> onEngineChanged.run())
          .onFailure(
              e -> LOG.warn("Stray {} cannot be removed yet: {}", stray.getName(), e.getMessage()));
    }
  }

  private static Stray.Builder stray(StrayKind kind, String id, String name) {
    return Stray.newBuilder().setKind(kind).setId(id).setName(name);
  }
}
