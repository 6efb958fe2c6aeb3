package dev.muster.dockerapi;

import static dev.muster.model.ApiException.invalid;
import static dev.muster.rest.LeaderRequirement.CHANGE;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.collect.Maps;
import dev.muster.dockerapi.http.DockerRequest;
import dev.muster.dockerapi.http.ListFilters;
import dev.muster.dockerapi.mapper.DockerNetworkMapper;
import dev.muster.dockerapi.proxy.EngineProxy;
import dev.muster.model.view.RecordKind;
import dev.muster.rest.MusterHeaders;
import dev.muster.rules.MusterLabels;
import dev.muster.rules.ObjectNames;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.NetworkRecord;
import io.vertx.core.Future;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.net.URLEncoder;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.Supplier;

/** Serves `POST /networks/prune`: prunes the cluster's networks and, on a socket, the engine's. */
record NetworkPruneRoute(NetworkRoutes networks) {
  Future<Void> run(RoutedRequest call) {
    ListFilters filters = call.filters("label", "label!", "until");
    if (filters.of("until").size() > 1) throw invalid("more than one until filter specified");
    Instant now = Instant.now();
    Instant until =
        filters.has("until")
            ? DockerRequest.parseTime("until", filters.of("until").get(0), now)
            : now;
    List<NetworkRecord> unused =
        networks.gateway().view().all(RecordKind.NETWORK).stream()
            .filter(networks::isDangling)
            .filter(network -> ProtoTimes.instant(network.getCreateTime()).isBefore(until))
            .filter(network -> matchesLabels(filters, DockerNetworkMapper.labels(network)))
            .toList();
    return call.engine()
        .map(engine -> pruneEngine(engine, filters, until))
        .orElseGet(() -> Future.succeededFuture(prunedOnFollower(call)))
        .compose(
            pruned -> {
              Supplier<Future<Void>> rest = () -> prune(call, unused, pruned);
              return unused.isEmpty() ? rest.get() : call.route(CHANGE, pruned, rest);
            });
  }

  /** Prunes the engine's own networks, but none of Muster's bridges. Returns Docker's response. */
  static Future<String> pruneEngine(EngineProxy engine, ListFilters filters, Instant until) {
    if (!filters.has("label!")) {
      String query = URLEncoder.encode(filters.encodeWith("label!", MusterLabels.CLUSTER), UTF_8);
      return engine
          .post("/networks/prune?filters=" + query)
          .map(body -> body.map(Buffer::toString).orElse("{}"));
    }
    // An engine spares only the networks that match every "label!" value, so no filter spares both
    // the client's networks and the bridges. The engine refuses to delete those that are in use.
    List<String> deleted = new ArrayList<>();
    Function<JsonObject, Future<?>> delete =
        network ->
            engine
                .delete("/networks/" + network.getString("Id"))
                .onSuccess(
                    gone -> {
                      if (gone) deleted.add(network.getString("Name"));
                    });
    return engine
        .get("/networks")
        .map(all -> NetworkRoutes.objects(all).filter(one -> mayPrune(one, filters, until)))
        .compose(chosen -> Future.all(chosen.map(delete).toList()))
        .map(done -> JsonObject.of("NetworksDeleted", deleted).encode());
  }

  private static boolean mayPrune(JsonObject network, ListFilters filters, Instant until) {
    var labels =
        Maps.transformValues(NetworkRoutes.child(network, "Labels").getMap(), String::valueOf);
    return !labels.containsKey(MusterLabels.CLUSTER)
        && matchesLabels(filters, labels)
        && !ObjectNames.ENGINE_NETWORKS.contains(network.getString("Name"))
        && !"swarm".equals(network.getString("Scope"))
        && !network.getBoolean("ConfigOnly", false)
        && OffsetDateTime.parse(network.getString("Created")).toInstant().isBefore(until);
  }

  private static boolean matchesLabels(ListFilters filters, Map<String, String> labels) {
    return filters.labels("label", labels)
        && !(filters.has("label!") && filters.labels("label!", labels));
  }

  /** The result of a follower's own prune, which it sends as the body for the leader to merge. */
  private static String prunedOnFollower(RoutedRequest call) {
    boolean relayed = call.http().headers().contains(MusterHeaders.CALLER);
    return relayed && call.body().startsWith("{") ? call.body() : "{}";
  }

  private Future<Void> prune(RoutedRequest call, List<NetworkRecord> unused, String engineResult) {
    JsonArray deleted =
        Objects.requireNonNullElseGet(
            new JsonObject(engineResult).getJsonArray("NetworksDeleted"), JsonArray::new);
    unused.forEach(network -> deleted.add(network.getSpec().getName()));
    return Future.all(unused.stream().map(network -> networks.remove(call, network)).toList())
        .compose(removed -> call.respond(JsonObject.of("NetworksDeleted", deleted)));
  }
}
