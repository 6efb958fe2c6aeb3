package dev.muster.dockerapi;

import dev.muster.dockerapi.http.DockerTimestamps;
import dev.muster.dockerapi.http.ListFilters;
import dev.muster.dockerapi.mapper.DockerNetworkMapper;
import dev.muster.model.view.RecordKind;
import dev.muster.rest.MusterHeaders;
import dev.muster.rules.MusterLabels;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.NetworkRecord;
import io.vertx.core.Future;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.util.List;
import java.util.Objects;

/** Serves `POST /networks/prune`: prunes the cluster's networks and, on a socket, the engine's. */
record NetworkPruneRoute(NetworkRoutes networks) {
  Future<Void> run(RoutedRequest routed) {
    ListFilters filters = routed.call().filters("label", "label!", "until");
    Instant now = Instant.now();
    Instant until =
        filters.of("until").stream()
            .map(text -> DockerTimestamps.parse("until", text, now))
            .findFirst()
            .orElse(now);
    List<NetworkRecord> unused =
        networks.gateway().view().all(RecordKind.NETWORK).stream()
            .filter(
                network ->
                    networks.isDangling(network)
                        && ProtoTimes.instant(network.getCreateTime()).isBefore(until))
            .filter(network -> filters.labels("label", DockerNetworkMapper.labels(network)))
            .filter(
                network ->
                    !filters.has("label!")
                        || !filters.labels("label!", DockerNetworkMapper.labels(network)))
            .toList();
    // An engine spares only networks that match every "label!" value, so the filter that spares
    // Muster's bridges can be added only if the client sent none.
    String query =
        filters.has("label!")
            ? routed.call().param("filters")
            : filters.encodeWith("label!", MusterLabels.CLUSTER);
    String target = "/networks/prune?filters=" + URLEncoder.encode(query, StandardCharsets.UTF_8);
    return routed
        .engine()
        .map(engine -> engine.post(target).map(body -> body.map(Buffer::toString).orElse("{}")))
        .orElseGet(() -> Future.succeededFuture(prunedOnFollower(routed)))
        .compose(
            engineResult ->
                unused.isEmpty()
                    ? prune(routed, unused, engineResult)
                    : routed.runOnLeader(engineResult, () -> prune(routed, unused, engineResult)));
  }

  /** The result of a follower's own prune, which it sends as the body for the leader to merge. */
  private static String prunedOnFollower(RoutedRequest routed) {
    boolean relayed = routed.call().request().headers().contains(MusterHeaders.CALLER);
    return relayed && routed.body().startsWith("{") ? routed.body() : "{}";
  }

  private Future<Void> prune(
      RoutedRequest routed, List<NetworkRecord> unused, String engineResult) {
    JsonArray deleted =
        Objects.requireNonNullElseGet(
            new JsonObject(engineResult).getJsonArray("NetworksDeleted"), JsonArray::new);
    unused.forEach(network -> deleted.add(network.getSpec().getName()));
    return Future.all(unused.stream().map(network -> networks.remove(routed, network)).toList())
        .compose(removed -> routed.call().respond(JsonObject.of("NetworksDeleted", deleted)));
  }
}
