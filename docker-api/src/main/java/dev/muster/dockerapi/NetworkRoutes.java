package dev.muster.dockerapi;

import dev.muster.api.v1.RemoveNetworkRequest;
import dev.muster.dockerapi.http.DockerJsonReader;
import dev.muster.dockerapi.http.ListFilters;
import dev.muster.dockerapi.mapper.DockerNetworkMapper;
import dev.muster.dockerapi.spec.DockerIds;
import dev.muster.dockerapi.spec.ParsedNetwork;
import dev.muster.dockerapi.spec.ReferenceResolver;
import dev.muster.gateway.GatewayServices;
import dev.muster.model.ApiException;
import dev.muster.model.command.NetworkChanges;
import dev.muster.model.placement.NetworkMembership;
import dev.muster.model.view.RecordKind;
import dev.muster.rest.ApiRoute;
import dev.muster.rules.MusterLabels;
import dev.muster.store.v1.ClusterRecord;
import dev.muster.store.v1.NetworkRecord;
import dev.muster.store.v1.SwarmNetwork;
import io.vertx.core.Future;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Serves `/networks`. On a socket the engine's own networks are included, as in a swarm. */
record NetworkRoutes(GatewayServices gateway) {
  Future<Void> list(RoutedRequest routed) {
    ListFilters filters =
        routed.call().filters("dangling", "driver", "id", "label", "name", "scope", "type");
    filters.requireOneOf("type", "custom", "builtin");
    filters.requireOneOf("dangling", "true", "1", "false", "0");
    Future<Optional<Buffer>> local =
        routed
            .engine()
            .filter(engine -> mayMatchEngineNetworks(filters))
            .map(engine -> engine.get(routed.call().target()))
            .orElseGet(() -> Future.succeededFuture(Optional.empty()));
    return local.compose(
        engineBody -> {
          Stream<JsonObject> own =
              gateway.view().all(RecordKind.NETWORK).stream()
                  .filter(network -> matches(filters, network))
                  .map(DockerNetworkMapper::json);
          Stream<JsonObject> others =
              engineBody.map(Buffer::toJsonArray).stream()
                  .flatMap(JsonArray::stream)
                  .map(JsonObject.class::cast)
                  .filter(this::isEngineNetwork);
          return routed.call().respond(Stream.concat(own, others).toList());
        });
  }

  /**
   * Whether the filters could match an engine's own network. A stack has only cluster networks, so
   * it can be deployed while this host's engine is down.
   */
  private static boolean mayMatchEngineNetworks(ListFilters filters) {
    return filters.matchesAny("scope", scope -> !scope.equals("swarm"))
        && filters.matchesAny("driver", driver -> !driver.equals("overlay"))
        && filters.of("label").stream()
            .noneMatch(label -> label.startsWith(MusterLabels.STACK + "="));
  }

  Future<Void> inspect(RoutedRequest routed) {
    String scope = routed.call().param("scope");
    Optional<NetworkRecord> network =
        find(routed.id()).filter(found -> scope.isEmpty() || scope.equals("swarm"));
    if (network.isPresent()) return respondWith(routed, network.get());
    // A service may use a network that is local to each engine, and its spec then has this id.
    Optional<String> shared =
        new ReferenceResolver(gateway.view())
            .findNetwork(routed.id())
            .filter(
                name ->
                    scope.equals("swarm")
                        || (scope.isEmpty() && DockerIds.ofNetwork(name).equals(routed.id())));
    if (shared.isPresent())
      return routed.call().respond(DockerNetworkMapper.ofEngineNetwork(shared.get()));
    if (scope.equals("swarm")) throw DockerIds.notFound("network", routed.id());
    // A container refers to its networks by the ids of this engine's bridges.
    return routed
        .readFromEngine(routed.call().target())
        .map(
            engineBody ->
                engineBody
                    .map(Buffer::toJsonObject)
                    .filter(bridge -> scope.isEmpty() && isClusterBridge(bridge))
                    .flatMap(
                        bridge ->
                            gateway.view().find(RecordKind.NETWORK, bridge.getString("Name"))))
        .compose(
            bridged ->
                bridged
                    .map(found -> respondWith(routed, found))
                    .orElseGet(() -> routed.forwardOr(DockerIds.notFound("network", routed.id()))));
  }

  private Future<Void> respondWith(RoutedRequest routed, NetworkRecord network) {
    return routed
        .call()
        .respond(
            routed.call().flag("verbose")
                ? DockerNetworkMapper.verbose(gateway.view(), network)
                : DockerNetworkMapper.json(network));
  }

  Future<Void> create(RoutedRequest routed) {
    List<String> unknown = new ArrayList<>();
    SwarmNetwork sent =
        DockerJsonReader.read(routed.body(), SwarmNetwork.newBuilder(), unknown::add).build();
    if (!ParsedNetwork.isClusterNetwork(sent)) {
      if (gateway.view().find(RecordKind.NETWORK, sent.getName()).isPresent())
        throw ApiException.alreadyExists("network with name " + sent.getName() + " already exists");
      return routed.forwardOr(
          ApiException.invalid("this port makes only networks with the driver overlay"));
    }
    return routed.runOnLeader(() -> create(routed, sent, ParsedNetwork.read(sent, unknown)));
  }

  private Future<Void> create(RoutedRequest routed, SwarmNetwork sent, ParsedNetwork parsed) {
    return gateway
        .commits()
        .submit(
            routed.caller().name(),
            proposal ->
                NetworkChanges.create(
                    proposal, gateway.commandContext(), parsed.stack(), parsed.spec(), sent))
        .compose(
            network ->
                routed
                    .call()
                    .respondCreated(
                        JsonObject.of(
                            "Id",
                            DockerNetworkMapper.id(network),
                            "Warning",
                            String.join("; ", parsed.warnings()))));
  }

  Future<Void> remove(RoutedRequest routed) {
    return find(routed.id())
        .map(
            network ->
                routed.runOnLeader(
                    () -> remove(routed, network).compose(gone -> routed.call().respondEmpty(204))))
        .orElseGet(() -> routed.forwardOr(DockerIds.notFound("network", routed.id())));
  }

  Future<Void> remove(RoutedRequest routed, NetworkRecord network) {
    var request = RemoveNetworkRequest.newBuilder().setName(network.getSpec().getName()).build();
    return gateway
        .api()
        .change(ApiRoute.REMOVE_NETWORK, routed.caller(), request)
        .compose(change -> ChangeAwaiter.await(gateway.api(), routed.caller(), change));
  }

  /** Finds a cluster network. An engine network's name is never mistaken for an id prefix. */
  Optional<NetworkRecord> find(String idOrName) {
    return new ReferenceResolver(gateway.view())
        .findNetwork(idOrName)
        .flatMap(name -> gateway.view().find(RecordKind.NETWORK, name));
  }

  /** Excludes swarm networks and Muster's bridges, which would list a cluster network twice. */
  private boolean isEngineNetwork(JsonObject network) {
    return !isClusterBridge(network) && !"swarm".equals(network.getString("Scope"));
  }

  private boolean isClusterBridge(JsonObject network) {
    JsonObject labels =
        Objects.requireNonNullElseGet(network.getJsonObject("Labels"), JsonObject::new);
    String cluster =
        gateway.view().find(RecordKind.CLUSTER, "").map(ClusterRecord::getId).orElse("");
    return cluster.equals(labels.getString(MusterLabels.CLUSTER));
  }

  boolean isDangling(NetworkRecord network) {
    String name = network.getSpec().getName();
    return !DockerNetworkMapper.isIngress(network)
        && gateway.view().services().stream()
            .noneMatch(service -> NetworkMembership.mayUse(service, name));
  }

  private boolean matches(ListFilters filters, NetworkRecord network) {
    return filters.matchesExactly("scope", "swarm")
        && filters.matchesExactly("type", "custom")
        && filters.matchesExactly("driver", DockerNetworkMapper.driver(network))
        && filters.matchesPattern("id", DockerNetworkMapper.id(network))
        && filters.matchesPattern("name", network.getSpec().getName())
        && filters.labels("label", DockerNetworkMapper.labels(network))
        && filters.matchesAny(
            "dangling", idOrName -> Set.of("true", "1").contains(idOrName) == isDangling(network));
  }
}
