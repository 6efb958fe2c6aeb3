package dev.muster.cli.swarm;

import static dev.muster.agent.docker.EngineJson.objectAt;
import static dev.muster.cli.CommandException.unreachable;
import static java.util.stream.Collectors.toSet;

import dev.muster.api.v1.Service;
import dev.muster.cli.CommandException;
import dev.muster.cli.ExitCode;
import dev.muster.cli.client.DockerApiClient;
import dev.muster.cli.swarm.plan.ServiceMove;
import dev.muster.cli.swarm.plan.SwarmInventory.Member;
import dev.muster.model.spec.ServiceSpecs;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;

/** Makes an import's changes in Swarm. It never removes a volume, a secret or a config. */
record SwarmWriter(DockerApiClient docker, Consumer<String> warn) {
  void park(ServiceMove move, String cluster) {
    edit(move, spec -> ParkedSpecs.park(spec, cluster, move.slots()));
  }

  void unpark(ServiceMove move, List<Member> nodes) {
    edit(move, spec -> ParkedSpecs.unpark(spec, move, nodes));
  }

  void restore(ServiceMove move) {
    edit(move, ParkedSpecs::restore);
  }

  /**
   * Removes the sources of services that have moved, and their networks. Whatever joined one of
   * those later would find no service on it.
   */
  void removeSources(List<Service> moved) {
    moved.forEach(
        service -> docker.delete("/services/" + ServiceMove.sourceId(service.getHandover())));
    Set<String> names =
        moved.stream()
            .flatMap(service -> ServiceSpecs.networks(service.getSpec()).stream())
            .collect(toSet());
    for (JsonObject network :
        docker.get("/networks" + DockerApiClient.filter("scope", "swarm")).objects()) {
      if (!names.contains(network.getString("Name")) || network.getBoolean("Ingress", false))
        continue;
      try {
        docker.delete("/networks/" + network.getString("Id"));
      } catch (CommandException error) {
        if (error.code() != ExitCode.FAILED) throw error;
        warn.accept(
            "Swarm keeps its network " + network.getString("Name") + ": " + error.getMessage());
      }
    }
  }

  /** Edits the JSON itself, so that fields which Muster does not know stay as they are. */
  private void edit(ServiceMove move, UnaryOperator<JsonObject> change) {
    String path = "/services/" + move.source().id();
    try {
      JsonObject service = docker.get(path).object();
      long version = objectAt(service, "Version").getLong("Index");
      docker
          .post(path + "/update?version=" + version, change.apply(objectAt(service, "Spec")))
          .orThrow();
    } catch (CommandException error) {
      // Swarm's own writes make an update fail as "out of sequence", so it is worth another try.
      throw unreachable(move.name() + ": " + error.getMessage());
    }
  }
}
