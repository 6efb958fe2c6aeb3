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

/**
 * Serves `/networks`. On a socket the engine's own networks are included, as in a swarm.
 */
record NetworkRoutes(GatewayServices backend) {
  Future<Void> list(RoutedRequest asked) {
    ListFilters filters =
        asked.call().filters("dangling", "driver", "id", "label", "name", "scope", "type");
    filters.requireOneOf("type", "custom", "builtin");
    filters.requireOneOf("dangling", "true", "1", "false", "0");
    Future<Optional<Buffer>> local =
        asked
            .engine()
            .filter(engine -> mayBeEngines(filters))
            .map(engine -> engine.part(asked.call().target()))
            .orElseGet(() -> Future.succeededFuture(Optional.empty()));
    return local.compose(
        engines -> {
          Stream<JsonObject> own =
              backend.view().all(RecordKind.NETWORK).stream()
                  .filter(network -> meets(filters, network))
                  .map(DockerNetworkMapper::json);
          Stream<JsonObject> others =
              engines.map(Buffer::toJsonArray).stream()
                  .flatMap(JsonArray::stream)
                  .map(JsonObject.class::cast)
                  .filter(this::foreign);
          return asked.call().answer(Stream.concat(own, others).toList());
        });
  }

  /**
   * Whether the filters could match an engine's own network. A stack has only cluster networks, so it can be deployed while this host's engine is down.
   */
  private static boolean mayBeEngines(ListFilters filters) {
    return filters.any("scope", scope -> !scope.equals("swarm"))
        && filters.any("driver", driver -> !driver.equals("overlay"))
        && filters.of("label").stream()
            .noneMatch(label -> label.startsWith(MusterLabels.STACK + "="));
  }

  Future<Void> inspect(RoutedRequest asked) {
    String scope = asked.call().param("scope");
    Optional<NetworkRecord> network =
        find(asked.id()).filter(found -> scope.isEmpty() || scope.equals("swarm"));
    if (network.isPresent()) return show(asked, network.get());
    // A service may use a network that is local to each engine, and its spec then has this id.
    Optional<String> shared =
        new ReferenceResolver(backend.view())
            .findNetwork(asked.id())
            .filter(
                name ->
                    scope.equals("swarm")
                        || (scope.isEmpty() && DockerIds.ofNetwork(name).equals(asked.id())));
    if (shared.isPresent()) return asked.call().answer(DockerNetworkMapper.ofEngines(shared.get()));
    if (scope.equals("swarm")) throw DockerIds.notFound("network", asked.id());
    // A container refers to its networks by the ids of this engine's bridges.
    return asked
        .fromEngine(asked.call().target())
        .map(
            engines ->
                engines
                    .map(Buffer::toJsonObject)
                    .filter(bridge -> scope.isEmpty() && ours(bridge))
                    .flatMap(
                        bridge ->
                            backend.view().find(RecordKind.NETWORK, bridge.getString("Name"))))
        .compose(
            bridged ->
                bridged
                    .map(found -> show(asked, found))
                    .orElseGet(() -> asked.forwardOr(DockerIds.notFound("network", asked.id()))));
  }

  private Future<Void> show(RoutedRequest asked, NetworkRecord network) {
    return asked
        .call()
        .answer(
            asked.call().flag("verbose")
                ? DockerNetworkMapper.verbose(backend.view(), network)
                : DockerNetworkMapper.json(network));
  }

  Future<Void> create(RoutedRequest asked) {
    List<String> unknown = new ArrayList<>();
    SwarmNetwork sent =
        DockerJsonReader.read(asked.body(), SwarmNetwork.newBuilder(), unknown::add).build();
    if (!ParsedNetwork.spansHosts(sent)) {
      if (backend.view().find(RecordKind.NETWORK, sent.getName()).isPresent())
        throw ApiException.exists("network with name " + sent.getName() + " already exists");
      return asked.forwardOr(
          ApiException.invalid("this port makes only networks with the driver overlay"));
    }
    return asked.atLeader(() -> create(asked, sent, ParsedNetwork.read(sent, unknown)));
  }

  private Future<Void> create(RoutedRequest asked, SwarmNetwork sent, ParsedNetwork read) {
    return backend
        .commits()
        .make(
            asked.caller().name(),
            proposal ->
                NetworkChanges.create(
                    proposal, backend.provisions(), read.stack(), read.spec(), sent))
        .compose(
            network ->
                asked
                    .call()
                    .created(
                        JsonObject.of(
                            "Id",
                            DockerNetworkMapper.id(network),
                            "Warning",
                            String.join("; ", read.warnings()))));
  }

  Future<Void> remove(RoutedRequest asked) {
    return find(asked.id())
        .map(
            network ->
                asked.atLeader(
                    () -> remove(asked, network).compose(gone -> asked.call().answerEmpty(204))))
        .orElseGet(() -> asked.forwardOr(DockerIds.notFound("network", asked.id())));
  }

  Future<Void> remove(RoutedRequest asked, NetworkRecord network) {
    var request = RemoveNetworkRequest.newBuilder().setName(network.getSpec().getName()).build();
    return backend
        .api()
        .removeNetwork(asked.caller(), request)
        .compose(change -> ChangeAwaiter.settle(backend.api(), asked.caller(), change));
  }

  /**
   * Finds a cluster network. An engine network's name is never mistaken for an id prefix.
   */
  Optional<NetworkRecord> find(String word) {
    return new ReferenceResolver(backend.view())
        .findNetwork(word)
        .flatMap(name -> backend.view().find(RecordKind.NETWORK, name));
  }

  /**
   * Excludes swarm networks and Muster's bridges, which would list a cluster network twice.
   */
  private boolean foreign(JsonObject network) {
    return !ours(network) && !"swarm".equals(network.getString("Scope"));
  }

  private boolean ours(JsonObject network) {
    JsonObject labels =
        Objects.requireNonNullElseGet(network.getJsonObject("Labels"), JsonObject::new);
    String cluster =
        backend.view().find(RecordKind.CLUSTER, "").map(ClusterRecord::getId).orElse("");
    return cluster.equals(labels.getString(MusterLabels.CLUSTER));
  }

  boolean dangling(NetworkRecord network) {
    String name = network.getSpec().getName();
    return !DockerNetworkMapper.ingress(network)
        && backend.view().services().stream()
            .noneMatch(service -> NetworkMembership.mayUse(service, name));
  }

  private boolean meets(ListFilters filters, NetworkRecord network) {
    return filters.exact("scope", "swarm")
        && filters.exact("type", "custom")
        && filters.exact("driver", DockerNetworkMapper.driver(network))
        && filters.matches("id", DockerNetworkMapper.id(network))
        && filters.matches("name", network.getSpec().getName())
        && filters.labels("label", DockerNetworkMapper.labels(network))
        && filters.any("dangling", word -> Set.of("true", "1").contains(word) == dangling(network));
  }
}
