package dev.muster.cli.swarm;

import static dev.muster.cli.CommandException.unreachable;
import static java.util.stream.Collectors.toSet;

import dev.muster.api.v1.Cluster;
import dev.muster.api.v1.GetSwarmEngineRequest;
import dev.muster.api.v1.ListFilesResponse;
import dev.muster.api.v1.ListNetworksResponse;
import dev.muster.api.v1.ListServicesResponse;
import dev.muster.api.v1.ListTasksResponse;
import dev.muster.api.v1.Node;
import dev.muster.api.v1.SwarmEngine;
import dev.muster.cli.ExitCode;
import dev.muster.cli.client.GatewayClient;
import dev.muster.cli.client.GatewayErrorException;
import dev.muster.cli.swarm.plan.MusterInventory;
import dev.muster.rest.ApiRoute;
import dev.muster.rules.ObjectNames;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Reads the Muster cluster for an import. It changes nothing. */
record MusterReader(GatewayClient gateway) {
  /** Asks the engines of the chosen nodes too. */
  MusterInventory read(Predicate<Node> askEngine) {
    Cluster cluster = gateway.cluster();
    var services = gateway.get(ApiRoute.LIST_SERVICES, ListServicesResponse.getDefaultInstance());
    var tasks = gateway.get(ApiRoute.LIST_TASKS, ListTasksResponse.getDefaultInstance());
    // A stale list might lack a service that runs, which would let Swarm start a second writer.
    for (String stale : List.of(services.getStale(), tasks.getStale())) {
      if (!stale.isEmpty()) throw unreachable("Muster's answers are stale, since " + stale);
    }
    Map<String, SwarmEngine> engines = new HashMap<>();
    for (Node node : cluster.getNodesList()) {
      if (node.getReady() && askEngine.test(node))
        engine(node).ifPresent(engine -> engines.put(node.getId(), engine));
    }
    return new MusterInventory(
        cluster.getId(),
        cluster.getNodesList(),
        engines,
        services.getServicesList(),
        tasks.getTasksList(),
        gateway
            .get(ApiRoute.LIST_NETWORKS, ListNetworksResponse.getDefaultInstance())
            .getNetworksList());
  }

  /** The keys of the cluster's secrets and configs. */
  Set<String> files() {
    return Stream.of(ApiRoute.LIST_SECRETS, ApiRoute.LIST_CONFIGS)
        .flatMap(
            route ->
                gateway.get(route, ListFilesResponse.getDefaultInstance()).getFilesList().stream())
        .map(file -> ObjectNames.file(file.getKind(), file.getName()))
        .collect(toSet());
  }

  private Optional<SwarmEngine> engine(Node node) {
    var request = GetSwarmEngineRequest.newBuilder().setNode(node.getId()).build();
    try {
      return Optional.of(
          gateway.call(ApiRoute.GET_SWARM_ENGINE, request, SwarmEngine.getDefaultInstance()));
    } catch (GatewayErrorException error) {
      if (error.code() != ExitCode.FAILED) throw error;
      return Optional.empty();
    }
  }
}
