package dev.muster.agent.docker;

import static dev.muster.agent.docker.EngineJson.objectAt;
import static dev.muster.agent.engine.EngineException.refused;
import static java.net.HttpURLConnection.HTTP_NOT_FOUND;
import static java.util.Comparator.comparing;

import com.github.dockerjava.api.model.Network;
import dev.muster.agent.engine.EngineException;
import dev.muster.agent.engine.EngineInventory;
import dev.muster.agent.network.plan.DesiredKernelNetwork;
import dev.muster.api.v1.NetworkSpec;
import dev.muster.protocol.v1.NetworkAssignment;
import dev.muster.rules.EngineNetworkNames;
import dev.muster.rules.ObjectNames;
import dev.muster.rules.OverlayConstants;
import dev.muster.rules.Subnet;
import io.vertx.core.json.JsonObject;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.BiConsumer;

/**
 * Lists, creates and removes this cluster's bridge networks. Every method that calls the engine
 * blocks.
 *
 * @param engineNames the engine's name for each of the cluster's networks that it has. Thread-safe.
 */
record EngineNetworkClient(
    EngineConnection docker,
    OwnershipLabels labels,
    BiConsumer<String, String> claimBridge,
    Map<String, String> engineNames) {
  static final String BRIDGE_NAME = "com.docker.network.bridge.name";

  /** Both lists are sorted by name. */
  record Listing(List<EngineInventory.ListedNetwork> ours, List<String> foreign) {}

  Listing list() {
    var listing = new Listing(new ArrayList<>(), new ArrayList<>());
    for (JsonObject network :
        docker.list("/networks").sorted(comparing(each -> each.getString("Name"))).toList()) {
      String name = network.getString("Name");
      if (!labels.belongsToCluster(objectAt(network, "Labels").getMap())) {
        listing.foreign().add(name);
        continue;
      }
      String inCluster = EngineNetworkNames.inCluster(name);
      engineNames.putIfAbsent(inCluster, name);
      listing.ours().add(new EngineInventory.ListedNetwork(network.getString("Id"), inCluster));
    }
    return listing;
  }

  String engineName(String network) {
    return engineNames.getOrDefault(network, network);
  }

  /**
   * Creates the network, or recreates it if its fixed settings differ. The MTU is present only for
   * an overlay, whose bridge already exists.
   */
  void ensure(NetworkAssignment wanted, OptionalInt mtu) {
    NetworkSpec spec = wanted.getSpec();
    // A network of Swarm's is no obstacle, since the bridge then gets another name.
    Optional<Network> found =
        findByName(spec.getName()).filter(network -> !"swarm".equals(network.getScope()));
    if (found.isPresent()) {
      Network network = found.get();
      if (!labels.belongsToCluster(network.getLabels())) {
        throw networkError(
            spec.getName(),
            "exists, but this cluster did not make it: remove it or declare it external");
      }
      engineNames.put(spec.getName(), network.getName());
      if (OwnershipLabels.fixedSettings(wanted)
          .equals(network.getLabels().get(OwnershipLabels.FIXED_SETTINGS))) return;
      try {
        remove(network.getId());
      } catch (EngineException inUse) {
        if (inUse.status() == 0) throw inUse;
        throw networkError(
            spec.getName(), "has other settings, and cannot be made anew: " + inUse.getMessage());
      }
    }
    // Even if Swarm has no such network here now, it would make one along with a task.
    String name =
        new SwarmEngineReader(docker).nodeId().isEmpty()
            ? spec.getName()
            : EngineNetworkNames.besideSwarm(spec.getName());
    engineNames.put(spec.getName(), name);
    var create =
        docker
            .commands()
            .createNetworkCmd()
            .withName(name)
            .withDriver("bridge")
            .withCheckDuplicate(true)
            .withInternal(spec.getInternal())
            .withLabels(labels.ofNetwork(wanted));
    var range = new Network.Ipam.Config().withSubnet(spec.getSubnet());
    Map<String, String> options = new HashMap<>();
    if (mtu.isPresent() || wanted.getMtu() != 0)
      options.put(OverlayConstants.MTU_OPTION, Integer.toString(mtu.orElse(wanted.getMtu())));
    if (mtu.isPresent()) {
      options.put(BRIDGE_NAME, DesiredKernelNetwork.bridgeName(wanted.getVni()));
      // Leave the engine no address to allocate, since any address might be in use on another node.
      range
          .withSubnet(wanted.getSubnet())
          .withGateway(wanted.getGateway())
          .withIpRange(wanted.getGateway() + "/32");
    } else {
      if (!spec.getGateway().isEmpty()) range.withGateway(spec.getGateway());
      if (!spec.getIpRange().isEmpty())
        range.withIpRange(Subnet.ofRange(spec.getIpRange()).toString());
    }
    if (!options.isEmpty()) create.withOptions(options);
    if (!range.getSubnet().isEmpty()) create.withIpam(new Network.Ipam().withConfig(range));
    create.exec();
  }

  void requireExternal(String name) {
    if (!ObjectNames.ENGINE_NETWORKS.contains(name) && findByName(name).isEmpty())
      throw networkError(
          name,
          "is declared external, but does not exist on this node; `muster network create` makes one for the cluster");
  }

  void remove(String networkId) {
    try {
      Network network = docker.commands().inspectNetworkCmd().withNetworkId(networkId).exec();
      String name = EngineNetworkNames.inCluster(network.getName());
      // Mark the bridge first: once the network is gone, nothing shows that it is this cluster's.
      Optional.ofNullable(network.getOptions())
          .map(options -> options.get(BRIDGE_NAME))
          .filter(DesiredKernelNetwork::isBridgeName)
          .ifPresent(bridge -> claimBridge.accept(bridge, name));
      docker.commands().removeNetworkCmd(networkId).exec();
      engineNames.remove(name);
    } catch (EngineException error) {
      if (error.status() != HTTP_NOT_FOUND) throw error;
    }
  }

  /** Finds a network by name, the cluster's first. Inspecting would also match an id's prefix. */
  private Optional<Network> findByName(String name) {
    return docker.commands().listNetworksCmd().withNameFilter(name).exec().stream()
        .filter(network -> EngineNetworkNames.inCluster(network.getName()).equals(name))
        .min(comparing(network -> !labels.belongsToCluster(network.getLabels())));
  }

  private static EngineException networkError(String name, String reason) {
    return refused("network " + name + " " + reason);
  }
}
