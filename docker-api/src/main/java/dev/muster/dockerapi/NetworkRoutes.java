package dev.muster.dockerapi;

import dev.muster.api.v1.NetworkSpec;
import dev.muster.api.v1.RemoveNetworkRequest;
import dev.muster.api.v1.StackSpec;
import dev.muster.dockerapi.http.DockerJsonReader;
import dev.muster.dockerapi.http.ListFilters;
import dev.muster.dockerapi.mapper.DockerNetworkMapper;
import dev.muster.dockerapi.proxy.EngineProxy;
import dev.muster.dockerapi.spec.DockerIds;
import dev.muster.dockerapi.spec.SwarmNetworkReader;
import dev.muster.dockerapi.spec.SwarmReferenceResolver;
import dev.muster.dockerapi.spec.SwarmSpecReader;
import dev.muster.gateway.ApiExtensionContext;
import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import dev.muster.model.access.ScopeGuard;
import dev.muster.model.command.AttachmentLeases;
import dev.muster.model.command.NetworkChanges;
import dev.muster.model.placement.NetworkMembership;
import dev.muster.model.status.EncryptionMessages;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.RecordKind;
import dev.muster.rest.ApiRoute;
import dev.muster.rules.EngineNetworkNames;
import dev.muster.rules.MusterLabels;
import dev.muster.store.v1.ClusterRecord;
import dev.muster.store.v1.NetworkRecord;
import dev.muster.store.v1.SwarmNetwork;
import io.vertx.core.Future;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.json.Json;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Serves `/networks`. On a socket the engine's own networks are included, as in a swarm. */
record NetworkRoutes(ApiExtensionContext gateway) {
  Future<Void> list(RoutedRequest call) {
    ListFilters filters =
        call.filters("dangling", "driver", "id", "label", "name", "scope", "type");
    filters.requireOneOf("type", "custom", "builtin");
    filters.requireOneOf("dangling", "true", "1", "false", "0");
    Future<Optional<Buffer>> local =
        mayMatchEngineNetworks(filters)
            ? call.askEngine(engine -> engine.get(call.target()))
            : Future.succeededFuture(Optional.empty());
    return local.compose(
        engineBody -> {
          Stream<JsonObject> own =
              gateway.view().all(RecordKind.NETWORK).stream()
                  .filter(network -> call.scope().sees(network) && matches(filters, network))
                  .map(DockerNetworkMapper::json);
          Stream<JsonObject> others = objects(engineBody).filter(this::isEngineNetwork);
          return call.respond(Stream.concat(own, others).toList());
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

  Future<Void> inspect(RoutedRequest call) {
    String scope = call.param("scope");
    boolean swarmScope = scope.equals("swarm");
    Optional<NetworkRecord> network = find(call.id()).filter(any -> scope.isEmpty() || swarmScope);
    if (network.isPresent()) {
      call.scope().requireNetwork(network.get());
      return respondWith(call, network.get());
    }
    // A service may use a network that is local to each engine, and its spec then has this id.
    String id = call.id();
    Optional<String> shared =
        new SwarmReferenceResolver(gateway.view())
            .findNetwork(id)
            .filter(
                name -> swarmScope || (scope.isEmpty() && DockerIds.ofNetwork(name).equals(id)));
    if (shared.isPresent()) return call.respond(DockerNetworkMapper.ofEngineNetwork(shared.get()));
    if (swarmScope) throw DockerIds.notFound("network", id);
    // A container refers to its networks by the ids of this engine's bridges.
    return call.readFromEngine(call.target())
        .compose(
            local ->
                local
                    .filter(bridge -> scope.isEmpty() && isClusterBridge(bridge))
                    .map(bridge -> EngineNetworkNames.inCluster(bridge.getString("Name")))
                    .flatMap(name -> gateway.view().find(RecordKind.NETWORK, name))
                    .map(found -> respondWith(call, found))
                    .orElseGet(() -> call.forwardOr(DockerIds.notFound("network", id))));
  }

  private Future<Void> respondWith(RoutedRequest call, NetworkRecord network) {
    return call.respond(
        call.flag("verbose")
            ? DockerNetworkMapper.verbose(call.scope(), network)
            : DockerNetworkMapper.json(network));
  }

  Future<Void> create(RoutedRequest call) {
    List<String> unknown = new ArrayList<>();
    SwarmNetwork sent =
        DockerJsonReader.read(call.body(), SwarmNetwork.newBuilder(), unknown::add).build();
    if (!SwarmNetworkReader.isClusterNetwork(sent)) {
      if (gateway.view().find(RecordKind.NETWORK, sent.getName()).isPresent())
        throw ApiException.alreadyExists("network with name " + sent.getName() + " already exists");
      return call.forwardOr(
          ApiException.invalid("this port makes only networks with the driver overlay"));
    }
    return call.runOnLeader(() -> create(call, sent, unknown));
  }

  private Future<Void> create(RoutedRequest call, SwarmNetwork sent, List<String> unknownFields) {
    NetworkSpec spec = SwarmNetworkReader.read(sent);
    String stack = SwarmSpecReader.stack(sent.getLabelsMap());
    ScopeGuard.checkRequest(call.scope(), stack, StackSpec.newBuilder().addNetworks(spec).build());
    List<String> warnings = new ArrayList<>(SwarmNetworkReader.warnings(sent, unknownFields));
    EncryptionMessages.ofNetwork(gateway.view(), spec).ifPresent(warnings::add);
    String warning = String.join("; ", warnings);
    return gateway
        .commit(
            call.caller(),
            proposal -> NetworkChanges.create(proposal, gateway.context(), stack, spec, sent))
        .map(network -> JsonObject.of("Id", DockerNetworkMapper.id(network), "Warning", warning))
        .compose(call::respondCreated);
  }

  Future<Void> remove(RoutedRequest call) {
    Optional<NetworkRecord> network = find(call.id());
    if (network.isEmpty()) return call.forwardOr(DockerIds.notFound("network", call.id()));
    return call.runOnLeader(
        () -> remove(call, network.get()).compose(gone -> call.respondEmpty(204)));
  }

  Future<Void> remove(RoutedRequest call, NetworkRecord network) {
    if (!call.scope().includes(network.getStack())) throw call.scope().outside(call.id());
    var request = RemoveNetworkRequest.newBuilder().setName(network.getSpec().getName()).build();
    return gateway
        .api()
        .change(ApiRoute.REMOVE_NETWORK, call.caller(), request)
        .compose(change -> gateway.api().awaitDone(call.caller(), change));
  }

  Future<Void> connect(RoutedRequest call) {
    find(call.id()).ifPresent(AttachmentLeases::requireAttachable);
    return changeEndpoint(call, "connect");
  }

  Future<Void> disconnect(RoutedRequest call) {
    return changeEndpoint(call, "disconnect");
  }

  /** Goes by way of the agent, under the network's name, since only the cluster knows its id. */
  private Future<Void> changeEndpoint(RoutedRequest call, String action) {
    String network = find(call.id()).map(found -> found.getSpec().getName()).orElse(null);
    // A container refers to its networks by the ids of this engine's bridges.
    Future<Optional<String>> name =
        network != null
            ? Future.succeededFuture(Optional.of(network))
            : call.readFromEngine("/networks/" + call.id())
                .map(
                    local ->
                        local
                            .filter(this::isClusterBridge)
                            .map(bridge -> EngineNetworkNames.inCluster(bridge.getString("Name"))));
    return name.compose(
        found ->
            found.isEmpty()
                ? call.forwardOr(DockerIds.notFound("network", call.id()))
                : call.agent()
                    .orElseThrow(
                        () ->
                            new ApiException(
                                ErrorCode.UNIMPLEMENTED, DockerApiDispatcher.NO_ENGINE))
                    .forwardTo("/networks/" + found.get() + "/" + action, call, call.body()));
  }

  /** A container for one of the cluster's networks goes by way of the agent, which attaches it. */
  Future<Void> createContainer(RoutedRequest call) {
    EngineProxy engine =
        call.engine()
            .orElseThrow(
                () -> new ApiException(ErrorCode.UNIMPLEMENTED, DockerApiDispatcher.NO_ENGINE));
    var container = ContainerCreateBody.parse(call.body());
    Map<String, NetworkRecord> networks = new HashMap<>();
    container
        .networks()
        .forEach(given -> find(given).ifPresent(found -> networks.put(given, found)));
    if (networks.isEmpty())
      return engine.forwardRewriting(call, call.body(), container::withComposeWarning);
    networks.values().forEach(AttachmentLeases::requireAttachable);
    networks.forEach(
        (given, network) -> container.renameNetwork(given, network.getSpec().getName()));
    return call.agent().orElseThrow().forward(call, Optional.of(container.json().encode()));
  }

  /**
   * Gives the listed containers the networks' ids that this socket shows, in place of those of the
   * engine's bridges. Compose replaces a container if the two differ.
   */
  static String withClusterIds(ClusterView view, String list) {
    if (!(Json.decodeValue(list) instanceof JsonArray containers)) return list;
    for (Object container : containers) {
      JsonObject networks = child(child((JsonObject) container, "NetworkSettings"), "Networks");
      for (String name : networks.fieldNames())
        view.find(RecordKind.NETWORK, EngineNetworkNames.inCluster(name))
            .ifPresent(
                network -> child(networks, name).put("NetworkID", DockerNetworkMapper.id(network)));
    }
    return containers.encode();
  }

  static JsonObject child(JsonObject parent, String name) {
    return parent.getValue(name) instanceof JsonObject found ? found : new JsonObject();
  }

  /** Finds a cluster network. An engine network's name is never mistaken for an id prefix. */
  Optional<NetworkRecord> find(String idOrName) {
    return new SwarmReferenceResolver(gateway.view())
        .findNetwork(idOrName)
        .flatMap(name -> gateway.view().find(RecordKind.NETWORK, name));
  }

  static Stream<JsonObject> objects(Optional<Buffer> array) {
    return array.map(Buffer::toJsonArray).stream()
        .flatMap(JsonArray::stream)
        .map(JsonObject.class::cast);
  }

  /** Excludes swarm networks and Muster's bridges, which would list a cluster network twice. */
  private boolean isEngineNetwork(JsonObject network) {
    return !isClusterBridge(network) && !"swarm".equals(network.getString("Scope"));
  }

  private boolean isClusterBridge(JsonObject network) {
    String cluster =
        gateway.view().find(RecordKind.CLUSTER, "").map(ClusterRecord::getId).orElse("");
    return cluster.equals(child(network, "Labels").getString(MusterLabels.CLUSTER));
  }

  boolean isDangling(NetworkRecord network) {
    String name = network.getSpec().getName();
    return !DockerNetworkMapper.isIngress(network)
        && NetworkMembership.runningAttachments(network).isEmpty()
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
            "dangling", value -> Set.of("true", "1").contains(value) == isDangling(network));
  }
}
