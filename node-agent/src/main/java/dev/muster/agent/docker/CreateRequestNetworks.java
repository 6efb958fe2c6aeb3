package dev.muster.agent.docker;

import dev.muster.agent.dns.ResolvConfReader;
import dev.muster.agent.engine.ContainerCreateSpec;
import dev.muster.agent.engine.EngineException;
import dev.muster.agent.network.plan.DesiredKernelNetwork;
import dev.muster.api.v1.NetworkAttachment;
import dev.muster.protocol.v1.NetworkAssignment;
import dev.muster.rules.ObjectNames;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Builds a task's network and DNS settings for Docker's create and connect calls. */
final class CreateRequestNetworks {
  private CreateRequestNetworks() {}

  /** Blocks. */
  static void add(ContainerCreateSpec plan, JsonObject request, JsonObject hostConfig) {
    List<NetworkAttachment> attachments = plan.template().getTask().getNetworksList();
    String partner = plan.task().getBindings().getNetworkContainer();
    if (!partner.isEmpty()) hostConfig.put("NetworkMode", "container:" + partner);
    // The engine's default bridge would let out what is meant to go through, say, a VPN.
    else if (!plan.template().getTask().getNetworkOf().isEmpty())
      throw EngineException.refused("the container whose network it shares is not known");
    if (attachments.isEmpty()) return;
    // Older engines accept only one network here, so the others are connected before the start.
    NetworkAttachment first = attachments.get(0);
    hostConfig.put("NetworkMode", first.getNetwork());
    request.put(
        "NetworkingConfig",
        JsonObject.of("EndpointsConfig", JsonObject.of(first.getNetwork(), endpoint(plan, first))));
    plan.networks().stream()
        .filter(network -> !network.getGateway().isEmpty())
        .findFirst()
        .ifPresent(network -> hostConfig.put("Dns", nameServers(plan, network, hostConfig)));
  }

  /**
   * A container gets no aliases on an overlay, since the engine's DNS would resolve them to local
   * tasks only.
   */
  static JsonObject endpoint(ContainerCreateSpec plan, NetworkAttachment network) {
    String leasedAddress = plan.task().getAddressesOrDefault(network.getNetwork(), "");
    if (!leasedAddress.isEmpty())
      return withAddress(leasedAddress)
          .put("MacAddress", DesiredKernelNetwork.hardwareAddress(leasedAddress));
    if (plan.template().getRun() || ObjectNames.ENGINE_NETWORKS.contains(network.getNetwork()))
      return new JsonObject();
    Set<String> aliases = new LinkedHashSet<>(List.of(plan.template().getService()));
    aliases.addAll(network.getAliasesList());
    return withAddress(network.getAddress()).put("Aliases", List.copyOf(aliases));
  }

  private static JsonObject withAddress(String address) {
    return address.isEmpty()
        ? new JsonObject()
        : JsonObject.of("IPAMConfig", JsonObject.of("IPv4Address", address));
  }

  /**
   * The node's DNS server, then an outside one. The engine tries them in order, so outside names
   * still resolve while the node's server is down.
   */
  private static List<String> nameServers(
      ContainerCreateSpec plan, NetworkAssignment network, JsonObject hostConfig) {
    boolean internalOnly = plan.networks().stream().allMatch(one -> one.getSpec().getInternal());
    Optional<String> configured =
        hostConfig.getJsonArray("Dns", new JsonArray()).stream().map(String::valueOf).findFirst();
    String outside = internalOnly ? "" : configured.or(ResolvConfReader::reachable).orElse("");
    return Stream.of(network.getGateway(), outside).filter(server -> !server.isEmpty()).toList();
  }
}
