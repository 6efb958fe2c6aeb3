package dev.muster.agent.docker;

import dev.muster.agent.dns.HostResolvers;
import dev.muster.agent.engine.ContainerPlan;
import dev.muster.agent.network.plan.NetworkLayout;
import dev.muster.api.v1.NetworkAttachment;
import dev.muster.protocol.v1.NetworkAssignment;
import dev.muster.rules.ResourceNames;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Builds a task's network and DNS settings for Docker's create and connect calls.
 */
final class ContainerNetworkConfig {
  private ContainerNetworkConfig() {}

  /**
   * Blocks.
   */
  static void add(ContainerPlan blueprint, JsonObject request, JsonObject host) {
    List<NetworkAttachment> attachments = blueprint.template().getTask().getNetworksList();
    if (attachments.isEmpty()) return;
    // Older engines accept only one network here, so the others are connected before the start.
    NetworkAttachment first = attachments.get(0);
    host.put("NetworkMode", first.getNetwork());
    request.put(
        "NetworkingConfig",
        JsonObject.of(
            "EndpointsConfig", JsonObject.of(first.getNetwork(), endpoint(blueprint, first))));
    blueprint.networks().stream()
        .filter(network -> !network.getGateway().isEmpty())
        .findFirst()
        .ifPresent(network -> host.put("Dns", nameServers(blueprint, network, host)));
  }

  /**
   * A container gets no aliases on an overlay, since the engine's DNS would resolve them to local tasks only.
   */
  static JsonObject endpoint(ContainerPlan blueprint, NetworkAttachment network) {
    String lease = blueprint.task().getAddressesOrDefault(network.getNetwork(), "");
    if (!lease.isEmpty())
      return JsonObject.of(
          "IPAMConfig",
          JsonObject.of("IPv4Address", lease),
          "MacAddress",
          NetworkLayout.hardwareAddress(lease));
    if (ResourceNames.ENGINE_NETWORKS.contains(network.getNetwork())) return new JsonObject();
    JsonObject endpoint =
        JsonObject.of(
            "Aliases",
            Stream.concat(
                    Stream.of(blueprint.template().getService()), network.getAliasesList().stream())
                .distinct()
                .toList());
    return network.getAddress().isEmpty()
        ? endpoint
        : endpoint.put("IPAMConfig", JsonObject.of("IPv4Address", network.getAddress()));
  }

  /**
   * The node's DNS server, then an outside one. The engine tries them in order, so outside names still resolve while the node's server is down.
   */
  private static List<String> nameServers(
      ContainerPlan blueprint, NetworkAssignment network, JsonObject host) {
    boolean sealed = blueprint.networks().stream().allMatch(one -> one.getSpec().getInternal());
    Optional<String> asked =
        host.getJsonArray("Dns", new JsonArray()).stream().map(String::valueOf).findFirst();
    String outside = sealed ? "" : asked.or(HostResolvers::reachable).orElse("");
    return Stream.of(network.getGateway(), outside).filter(server -> !server.isEmpty()).toList();
  }
}
