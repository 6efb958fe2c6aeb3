package dev.muster.gateway.volumes;

import static java.util.stream.Collectors.joining;

import dev.muster.api.v1.Volume;
import dev.muster.model.ApiException;
import dev.muster.model.view.NodeView;
import dev.muster.protocol.v1.EngineVolume;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/**
 * One node's answer to a request for its volumes.
 *
 * @param failure why the node could not be asked. The volumes are then the last that were known.
 */
record VolumeListing(
    NodeView node, List<EngineVolume> found, List<Volume> volumes, Optional<String> failure) {
  /** The one node whose volume of this name is meant. */
  static VolumeListing holder(List<VolumeListing> listings, String name, Predicate<Volume> meant) {
    List<VolumeListing> holders =
        listings.stream().filter(listing -> listing.named(name).filter(meant).isPresent()).toList();
    if (holders.size() == 1) return holders.get(0).requireAnswered();
    if (holders.size() > 1)
      throw ApiException.refused(
          "%s is on %s: name one with --node"
              .formatted(
                  name,
                  holders.stream()
                      .map(listing -> listing.node().name())
                      .sorted()
                      .collect(joining(", "))));
    for (VolumeListing listing : listings) {
      if (listing.named(name).isPresent())
        throw ApiException.refused(
            "there is only a stale copy of %s. To use it, add --node %s"
                .formatted(name, listing.node().name()));
      if (listing.requireAnswered().has(name)) throw listing.notOurs(name);
    }
    throw ApiException.notFound(
        "there is no volume "
            + name
            + (listings.size() == 1 ? " on " + listings.get(0).node().name() : ""));
  }

  Optional<Volume> named(String name) {
    return volumes.stream().filter(volume -> volume.getName().equals(name)).findFirst();
  }

  /** The engine's volume of that name, be it the cluster's or not. */
  Optional<EngineVolume> inEngine(String name) {
    return found.stream().filter(volume -> volume.getName().equals(name)).findFirst();
  }

  boolean has(String name) {
    return inEngine(name).isPresent();
  }

  VolumeListing requireAnswered() {
    if (failure.isPresent()) throw ApiException.refused(failure.get());
    return this;
  }

  ApiException notOurs(String name) {
    return ApiException.refused(
        "%s on %s is not one of this cluster's volumes, and is left alone"
            .formatted(name, node.name()));
  }
}
