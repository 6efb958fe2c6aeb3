package dev.muster.agent.docker;

import static dev.muster.agent.docker.EngineJson.objectAt;
import static java.util.Comparator.comparing;

import dev.muster.store.v1.Attachment;
import io.vertx.core.json.JsonObject;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Lists the attachments of the engine's containers. A container is inspected only when its
 * endpoints have changed, since an inspection waits for whatever the engine is doing to it.
 */
final class AttachmentLister {
  private record Endpoints(JsonObject listed, JsonObject inspected) {}

  private final EngineConnection docker;
  private final AttachedContainers containers;
  private volatile Map<String, Endpoints> byContainer = Map.of();

  AttachmentLister(EngineConnection docker, String clusterId) {
    this.docker = docker;
    containers = new AttachedContainers(clusterId);
  }

  /** The label of the containers that it lists. */
  String label() {
    return containers.label();
  }

  /** Blocks. */
  List<Attachment> list() {
    String filters = JsonObject.of("label", List.of(label())).encode();
    Map<String, Endpoints> current = new HashMap<>();
    List<Attachment> found = new ArrayList<>();
    for (JsonObject listed :
        docker
            .list("/containers/json?all=true&filters=" + EngineConnection.escape(filters))
            .toList()) {
      String id = listed.getString("Id");
      Endpoints known = byContainer.get(id);
      if (known == null || !known.listed().equals(endpoints(listed)))
        known =
            new Endpoints(
                endpoints(listed),
                endpoints(docker.find("/containers/" + id + "/json").orElseGet(JsonObject::new)));
      current.put(id, known);
      containers.attachments(listed, known.inspected()).forEach(found::add);
    }
    byContainer = current;
    // If a container was copied with its labels, the one that runs comes last, and so counts.
    return found.stream()
        .sorted(
            comparing(Attachment::getId)
                .thenComparing(Attachment::getRunning)
                .thenComparing(Attachment::getNetwork))
        .toList();
  }

  private static JsonObject endpoints(JsonObject container) {
    return objectAt(container, "NetworkSettings", "Networks");
  }
}
