package dev.muster.cli.host;

import static dev.muster.cli.CommandException.failure;
import static dev.muster.cli.CommandException.usageError;

import dev.muster.api.v1.Node;
import dev.muster.cli.CommandEnvironment;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import picocli.CommandLine.Option;
import picocli.CommandLine.TypeConversionException;

/** The option that says how to reach the nodes of a cluster over SSH. */
final class NodeSshOptions {
  @Option(
      names = "--ssh",
      paramLabel = "NODE=USER@HOST",
      description =
          "How to reach a node; it is remembered. Default: as `node add` reached it, or else by its address.")
  private Map<String, String> given = new LinkedHashMap<>();

  boolean isGiven() {
    return !given.isEmpty();
  }

  void check(List<Node> nodes) {
    given.forEach(
        (name, destination) -> {
          requireNode(nodes, "--ssh", name);
          try {
            var unused = new SshShell.Destination().convert(destination);
          } catch (TypeConversionException bad) {
            throw usageError("--ssh: " + bad.getMessage());
          }
        });
  }

  static void requireNode(List<Node> nodes, String option, String name) {
    if (nodes.stream().noneMatch(node -> node.getName().equals(name)))
      throw usageError(option + ": there is no node " + name);
  }

  RemoteHost connect(CommandEnvironment environment, Node node) {
    String destination = given.get(node.getName());
    return new RemoteHost(
        environment,
        destination != null
            ? destination
            : new SshDestinations(environment.configFolder()).of(node));
  }

  /** Fails unless the host is that node, since an address or an alias may have been reused. */
  HostFacts probe(CommandEnvironment environment, RemoteHost host, Node node) {
    HostFacts facts = host.probe(List.of());
    if (facts.member().filter(member -> member.name().equals(node.getId())).isEmpty())
      throw failure(
          "%s does not run %s as a service. If that node is elsewhere, give --ssh %2$s=USER@HOST."
              .formatted(host, node.getName()));
    if (given.containsKey(node.getName()))
      new SshDestinations(environment.configFolder()).remember(node, host.toString());
    return facts;
  }
}
