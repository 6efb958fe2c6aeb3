package dev.muster.agent.docker;

import static dev.muster.agent.docker.EngineConnection.escape;
import static dev.muster.agent.docker.EngineJson.objectAt;
import static dev.muster.agent.docker.EngineJson.stringsAt;

import dev.muster.api.v1.SwarmEngine;
import io.vertx.core.json.JsonObject;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Describes what the engine runs for Swarm, for an import. It changes nothing. Blocks. */
record SwarmEngineReader(EngineConnection docker) {
  private static final String TASK = "com.docker.swarm.task.id";
  private static final String SERVICE = "com.docker.swarm.service.id";
  private static final Set<String> WITHOUT_PROCESSES = Set.of("created", "exited", "dead");

  /** Empty if the engine is in no swarm. */
  String nodeId() {
    return objectAt(docker.get("/info"), "Swarm").getString("NodeID", "");
  }

  SwarmEngine read() {
    SwarmEngine.Builder engine = SwarmEngine.newBuilder().setSwarmNodeId(nodeId());
    String filters = JsonObject.of("label", List.of(TASK)).encode();
    Map<String, List<String>> digests = new HashMap<>();
    for (JsonObject container :
        docker.list("/containers/json?all=true&filters=" + escape(filters)).toList()) {
      JsonObject labels = objectAt(container, "Labels");
      engine
          .addContainersBuilder()
          .setTaskId(labels.getString(TASK))
          .setServiceId(labels.getString(SERVICE, ""))
          .setRunning(!WITHOUT_PROCESSES.contains(container.getString("State", "")))
          .putAllUnnamedVolumes(UnnamedVolumeNamer.of(container, Map.of()))
          .addAllRepoDigests(
              digests.computeIfAbsent(container.getString("ImageID"), this::repoDigests));
    }
    return engine.build();
  }

  private List<String> repoDigests(String image) {
    return docker.find("/images/" + escape(image) + "/json").stream()
        .flatMap(found -> stringsAt(found, "RepoDigests"))
        .toList();
  }
}
