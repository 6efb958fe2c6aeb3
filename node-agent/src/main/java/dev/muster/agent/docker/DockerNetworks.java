package dev.muster.agent.docker;

import static java.util.Comparator.comparing;

import com.github.dockerjava.api.DockerClient;
import com.github.dockerjava.api.exception.DockerException;
import com.github.dockerjava.api.exception.NotFoundException;
import com.github.dockerjava.api.model.Network;
import dev.muster.agent.engine.EngineException;
import dev.muster.agent.engine.EngineInventory;
import dev.muster.agent.lifecycle.EngineError;
import dev.muster.agent.network.plan.NetworkLayout;
import dev.muster.api.v1.NetworkSpec;
import dev.muster.protocol.v1.NetworkAssignment;
import dev.muster.rules.OverlayConstants;
import dev.muster.rules.ResourceNames;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.BiConsumer;

/** Lists, creates and removes this cluster's bridge networks. Every method blocks. */
final class DockerNetworks {
  private static final String BRIDGE = "com.docker.network.bridge.name";

  /** Both lists are sorted by name. */
  record Listing(List<EngineInventory.ListedNetwork> ours, List<String> foreign) {}

  private final DockerClient client;
  private final DockerHttpRequests requests;
  private final OwnershipLabels labels;
  private final BiConsumer<String, String> claimBridge;

  DockerNetworks(
      DockerClient client,
      DockerHttpRequests requests,
      OwnershipLabels labels,
      BiConsumer<String, String> claimBridge) {
    this.claimBridge = claimBridge;
    this.client = client;
    this.requests = requests;
    this.labels = labels;
  }

  Listing list() throws IOException {
    var listing = new Listing(new ArrayList<>(), new ArrayList<>());
    for (JsonObject network :
        requests.list("/networks").sorted(comparing(each -> each.getString("Name"))).toList()) {
      String name = network.getString("Name");
      if (labels.belongsToCluster(ContainerInspectParser.objectOrEmpty(network, "Labels").getMap()))
        listing.ours().add(new EngineInventory.ListedNetwork(network.getString("Id"), name));
      else listing.foreign().add(name);
    }
    return listing;
  }

  /**
   * Creates the network, or recreates it if its fixed settings differ. The MTU is present only for
   * an overlay, whose bridge already exists.
   */
  void ensure(NetworkAssignment wanted, OptionalInt mtu) {
    NetworkSpec spec = wanted.getSpec();
    Optional<Network> found = findByName(spec.getName());
    if (found.isPresent()) {
      Network network = found.get();
      if (!labels.belongsToCluster(network.getLabels())) {
        throw networkError(
            spec.getName(),
            "exists, but this cluster did not make it: remove it or declare it external");
      }
      if (OwnershipLabels.fixedSettings(wanted)
          .equals(network.getLabels().get(OwnershipLabels.FIXED_SETTINGS))) return;
      try {
        remove(network.getId());
      } catch (DockerException inUse) {
        throw networkError(
            spec.getName(),
            "has other settings, and cannot be made anew: "
                + DockerHttpRequests.errorMessage(inUse));
      }
    }
    var create =
        client
            .createNetworkCmd()
            .withName(spec.getName())
            .withDriver("bridge")
            .withCheckDuplicate(true)
            .withInternal(spec.getInternal())
            .withLabels(labels.ofNetwork(wanted));
    var range = new Network.Ipam.Config().withSubnet(spec.getSubnet());
    if (mtu.isPresent()) {
      create.withOptions(
          Map.of(
              BRIDGE,
              NetworkLayout.bridgeName(wanted.getVni()),
              OverlayConstants.MTU_OPTION,
              Integer.toString(mtu.getAsInt())));
      // Leave the engine no address to allocate, since any address might be in use on another node.
      range
          .withSubnet(wanted.getSubnet())
          .withGateway(wanted.getGateway())
          .withIpRange(wanted.getGateway() + "/32");
    } else if (wanted.getMtu() != 0) {
      create.withOptions(Map.of(OverlayConstants.MTU_OPTION, Integer.toString(wanted.getMtu())));
    }
    if (!range.getSubnet().isEmpty()) create.withIpam(new Network.Ipam().withConfig(range));
    create.exec();
  }

  void requireExternal(String name) {
    if (!ResourceNames.ENGINE_NETWORKS.contains(name) && findByName(name).isEmpty())
      throw networkError(
          name,
          "is declared external, but does not exist on this node; `muster network create` makes one for the cluster");
  }

  void remove(String networkId) {
    try {
      Network network = client.inspectNetworkCmd().withNetworkId(networkId).exec();
      // Mark the bridge first: once the network is gone, nothing shows that it is this cluster's.
      Optional.ofNullable(network.getOptions())
          .map(options -> options.get(BRIDGE))
          .filter(NetworkLayout::isBridgeName)
          .ifPresent(bridge -> claimBridge.accept(bridge, network.getName()));
      client.removeNetworkCmd(networkId).exec();
    } catch (NotFoundException gone) {
      // Already removed.
    }
  }

  /** Finds a network by exact name. Inspecting by name would also match the prefix of an id. */
  private Optional<Network> findByName(String name) {
    return client.listNetworksCmd().withNameFilter(name).exec().stream()
        .filter(network -> network.getName().equals(name))
        .findFirst();
  }

  private static EngineException networkError(String name, String reason) {
    return new EngineException(EngineError.Kind.REFUSED, "network " + name + " " + reason);
  }
}
