package dev.muster.gateway.volumes;

import static dev.muster.api.v1.VolumeState.VOLUME_STATE_ORPHAN;
import static dev.muster.api.v1.VolumeState.VOLUME_STATE_STALE;
import static dev.muster.protocol.v1.VolumeAction.VOLUME_ACTION_LIST;
import static io.vertx.core.Future.failedFuture;
import static io.vertx.core.Future.succeededFuture;
import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.toSet;

import dev.muster.api.v1.ListVolumesRequest;
import dev.muster.api.v1.ListVolumesResponse;
import dev.muster.api.v1.Volume;
import dev.muster.gateway.agents.VolumeRelay;
import dev.muster.model.query.QueryTarget;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.volume.VolumeCatalog;
import dev.muster.model.volume.VolumesView;
import dev.muster.protocol.v1.EngineVolume;
import dev.muster.protocol.v1.VolumeRequest;
import dev.muster.protocol.v1.VolumeResult;
import io.vertx.core.Future;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Asks the nodes for their volumes, and describes those that concern the cluster. */
record VolumeLister(ClusterView view, VolumeRelay relay) {
  private static final Duration LIMIT = Duration.ofSeconds(25);

  Future<ListVolumesResponse> list(ListVolumesRequest request) {
    Predicate<Volume> wanted =
        volume ->
            !request.getOrphans()
                || volume.getState() == VOLUME_STATE_ORPHAN
                || volume.getState() == VOLUME_STATE_STALE;
    return ask(request.getNode())
        .compose(
            listings ->
                request.getNoSizes()
                    ? succeededFuture(listings)
                    : all(listings.stream().map(listing -> measure(listing, wanted))))
        .map(
            listings -> {
              ListVolumesResponse.Builder response = ListVolumesResponse.newBuilder();
              listings.stream()
                  .flatMap(listing -> listing.volumes().stream())
                  .filter(wanted)
                  .sorted(comparing(Volume::getName).thenComparing(Volume::getNode))
                  .forEach(response::addVolumes);
              listings.forEach(
                  listing ->
                      listing
                          .failure()
                          .ifPresent(
                              why ->
                                  response.addWarnings(
                                      why + "; its volumes are shown as last known")));
              Set<String> nodeIds =
                  listings.stream().map(listing -> listing.node().id()).collect(toSet());
              VolumesView.of(view).record().getMovesList().stream()
                  .filter(
                      move ->
                          nodeIds.contains(move.getSourceId())
                              || nodeIds.contains(move.getTargetId()))
                  .forEach(response::addMoves);
              return response.build();
            });
  }

  /** Asks the node, or all nodes if its name is empty. */
  Future<List<VolumeListing>> ask(String node) {
    List<NodeView> nodes = node.isEmpty() ? view.nodes() : List.of(QueryTarget.node(view, node));
    return all(nodes.stream().map(each -> ask(each, List.of())));
  }

  private Future<VolumeListing> measure(VolumeListing listing, Predicate<Volume> wanted) {
    List<String> names = listing.volumes().stream().filter(wanted).map(Volume::getName).toList();
    return names.isEmpty() || listing.failure().isPresent()
        ? succeededFuture(listing)
        : ask(listing.node(), names);
  }

  private Future<VolumeListing> ask(NodeView node, List<String> measured) {
    Future<VolumeResult> answer =
        node.ready()
            ? relay.ask(
                node.id(),
                VolumeRequest.newBuilder().setAction(VOLUME_ACTION_LIST).addAllMeasured(measured),
                LIMIT)
            : failedFuture(node.name() + ": " + node.notReadyReason());
    return answer.transform(
        done -> {
          var catalog = new VolumeCatalog(view, node);
          List<EngineVolume> found =
              done.succeeded() ? done.result().getVolumesList() : catalog.lastKnown();
          Optional<String> failure =
              done.succeeded()
                  ? Optional.empty()
                  : Optional.of("cannot ask " + done.cause().getMessage());
          return succeededFuture(
              new VolumeListing(
                  node,
                  found,
                  found.stream().flatMap(volume -> catalog.describe(volume).stream()).toList(),
                  failure));
        });
  }

  private static Future<List<VolumeListing>> all(Stream<Future<VolumeListing>> answers) {
    return Future.all(answers.toList()).map(all -> all.<VolumeListing>list());
  }
}
