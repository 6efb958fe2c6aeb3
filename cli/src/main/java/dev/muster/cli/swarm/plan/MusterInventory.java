package dev.muster.cli.swarm.plan;

import static dev.muster.api.v1.HandoverStage.HANDOVER_STAGE_MOVED;
import static java.util.Comparator.comparing;

import dev.muster.api.v1.Network;
import dev.muster.api.v1.Node;
import dev.muster.api.v1.Service;
import dev.muster.api.v1.SwarmEngine;
import dev.muster.api.v1.SwarmEngineContainer;
import dev.muster.api.v1.Task;
import dev.muster.rules.MusterLabels;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * What the Muster cluster holds, as its API lists it.
 *
 * @param engines what each node's engine runs for Swarm, by Muster's node id. A node that was not
 *     asked, or did not answer, is missing.
 */
public record MusterInventory(
    String clusterId,
    List<Node> nodes,
    Map<String, SwarmEngine> engines,
    List<Service> services,
    List<Task> tasks,
    List<Network> networks) {

  /** The node on the same engine as this node of Swarm's. */
  public Optional<Node> nodeOf(String swarmNodeId) {
    return nodes.stream()
        .filter(node -> swarmId(node).equals(swarmNodeId) && !swarmNodeId.isEmpty())
        .max(comparing(node -> engines.containsKey(node.getId())));
  }

  public Optional<Service> service(String name) {
    return services.stream().filter(service -> service.getName().equals(name)).findFirst();
  }

  /** The services that have moved, and whose sources may still have to be removed from Swarm. */
  public List<Service> moved() {
    return services.stream()
        .filter(service -> service.getHandover().getStage() == HANDOVER_STAGE_MOVED)
        .toList();
  }

  Optional<SwarmEngine> engineOf(String swarmNodeId) {
    return nodeOf(swarmNodeId).map(node -> engines.get(node.getId()));
  }

  Optional<SwarmEngineContainer> container(String swarmNodeId, String taskId) {
    return engineOf(swarmNodeId).stream()
        .flatMap(engine -> engine.getContainersList().stream())
        .filter(container -> container.getTaskId().equals(taskId))
        .findFirst();
  }

  List<Task> tasksOf(String service) {
    return tasks.stream().filter(task -> task.getService().equals(service)).toList();
  }

  private String swarmId(Node node) {
    SwarmEngine engine = engines.get(node.getId());
    return engine == null
        ? node.getLabelsOrDefault(MusterLabels.SWARM_NODE_ID, "")
        : engine.getSwarmNodeId();
  }
}
