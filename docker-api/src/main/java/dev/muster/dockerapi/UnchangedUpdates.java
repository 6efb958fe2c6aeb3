package dev.muster.dockerapi;

import com.google.common.cache.CacheBuilder;
import dev.muster.model.view.ServiceView;
import io.vertx.core.json.JsonObject;
import java.util.Map;

/**
 * Remembers the services whose last update changed nothing. In Swarm such an update makes
 * PreviousSpec equal to Spec, which is how Shepherd learns that it found no new image. It is kept
 * only in memory, because the same input must write nothing.
 */
final class UnchangedUpdates {
  private static final int MAX_SERVICES = 10_000;

  // By service id: the revision that the update left in place.
  private final Map<String, Long> revisions =
      CacheBuilder.newBuilder().maximumSize(MAX_SERVICES).<String, Long>build().asMap();

  void record(ServiceView before, ServiceView after) {
    if (before.revision() == after.revision() && before.replicas() == after.replicas())
      revisions.put(after.id(), after.revision());
    else revisions.remove(after.id());
  }

  /** Corrects the PreviousSpec in the service's JSON. */
  JsonObject apply(ServiceView service, JsonObject json) {
    return revisions.getOrDefault(service.id(), 0L) == service.revision()
        ? json.put("PreviousSpec", json.getJsonObject("Spec"))
        : json;
  }
}
