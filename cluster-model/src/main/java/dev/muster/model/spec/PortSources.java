package dev.muster.model.spec;

import static dev.muster.rules.AgentProtocol.Feature.ALLOWED_SOURCES;

import dev.muster.api.v1.Port;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.model.view.NodeView;
import dev.muster.rules.AllowedSources;
import dev.muster.rules.IpAddresses;
import dev.muster.rules.MusterLabels;
import dev.muster.rules.PublishedPorts;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.List;

/** Reads from a service's labels which clients may use its published ports. */
public final class PortSources {
  private PortSources() {}

  /** The ranges whose clients may use the port; empty for all. */
  public static List<String> of(ServiceSpec spec, Port port) {
    String shared = spec.getLabelsOrDefault(MusterLabels.ALLOW_FROM, "");
    String list = spec.getLabelsOrDefault(label(port), shared);
    return list.isEmpty() ? List.of() : AllowedSources.parse(list);
  }

  /** Whether the node opens this ingress port. An agent that would ignore its list does not. */
  public static boolean mayListen(NodeView node, ServiceSpec spec, Port port) {
    return !node.lacks(ALLOWED_SOURCES) || of(spec, port).isEmpty();
  }

  /** Whether any port of the service has a list. */
  public static boolean restricts(ServiceSpec spec) {
    return spec.getLabelsMap().keySet().stream().anyMatch(MusterLabels::isAllowFrom);
  }

  public static boolean restrictsHostPort(ServiceSpec spec) {
    return spec.getPortsList().stream()
        .anyMatch(port -> PublishedPorts.hostMode(port) && !of(spec, port).isEmpty());
  }

  public static boolean isOpenToEveryone(ServiceSpec spec, Port port) {
    return IpAddresses.parse(port.getHostIp()).filter(InetAddress::isLoopbackAddress).isEmpty()
        && AllowedSources.admitEveryone(of(spec, port));
  }

  /** Why the labels, whose values are valid, would not restrict what they seem to. */
  public static List<String> errors(ServiceSpec spec) {
    List<String> errors = new ArrayList<>();
    // As a container's label, a change would replace the tasks, and old ones keep the old list.
    spec.getTemplate().getLabelsMap().keySet().stream()
        .filter(MusterLabels::isAllowFrom)
        .forEach(label -> errors.add("label '" + label + "' belongs under deploy.labels"));
    List<Port> ports = ServiceSpecs.ports(spec);
    for (String label : spec.getLabelsMap().keySet()) {
      boolean applies =
          label.equals(MusterLabels.ALLOW_FROM)
              ? !ports.isEmpty()
              : ports.stream().anyMatch(port -> isFixed(port) && label(port).equals(label));
      if (MusterLabels.isAllowFrom(label) && !applies)
        errors.add(
            "label '"
                + label
                + "' matches no port that the service publishes; it takes the published number, not the container's");
    }
    for (Port port : ports) {
      if (PublishedPorts.hostMode(port) && port.getPublished() == 0 && !of(spec, port).isEmpty())
        errors.add(
            "port %s needs a published number, since its sources are restricted before its task starts"
                .formatted(PublishedPorts.describe(port)));
    }
    return errors;
  }

  private static boolean isFixed(Port port) {
    return port.getPublished() != 0 && port.getPublishedEnd() == 0;
  }

  private static String label(Port port) {
    return MusterLabels.ALLOW_FROM + "." + port.getPublished();
  }
}
