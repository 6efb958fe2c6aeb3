package dev.muster.model.command;

import static dev.muster.rules.AgentProtocol.Feature.ALLOWED_SOURCES;

import dev.muster.api.v1.Port;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.model.ApiException;
import dev.muster.model.spec.PortSources;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.rules.PublishedPorts;
import java.util.List;

/** Tells a deploy which ports it opens to everyone, and refuses lists that a node would ignore. */
final class PortExposure {
  private PortExposure() {}

  /** Describes those of the ports, whose numbers are assigned, that any address may reach. */
  static List<String> openPorts(ServiceSpec spec, List<Port> ports) {
    return ports.stream()
        .filter(port -> PortSources.isOpenToEveryone(spec, port))
        .map(
            port ->
                port.getPublished() == 0
                    ? PublishedPorts.describe(port)
                    : PublishedPorts.address(port))
        .map(port -> port + " (" + spec.getName() + ")")
        .toList();
  }

  /** Throws an {@link ApiException} if a node would leave a restricted port open. */
  static void requireEnforceable(ClusterView view, ServiceSpec spec) {
    if (!PortSources.restricts(spec)) return;
    for (NodeView node : view.nodes()) {
      String prefix = spec.getName() + ": " + node.name() + " cannot restrict a port's sources";
      if (node.lacks(ALLOWED_SOURCES))
        throw ApiException.refused(prefix + " until its agent is upgraded");
      String obstacle = node.facts().getNetworkObstacle();
      if (!obstacle.isEmpty()
          && PortSources.restrictsHostPort(spec)
          && view.tasksOn(node.id()).stream()
              .anyMatch(task -> task.wanted() && task.service().equals(spec.getName())))
        throw ApiException.refused(prefix + " in host mode: " + obstacle);
    }
  }
}
