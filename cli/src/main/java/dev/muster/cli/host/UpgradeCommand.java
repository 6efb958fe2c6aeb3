package dev.muster.cli.host;

import static dev.muster.cli.CommandException.failure;
import static dev.muster.cli.CommandException.usageError;
import static java.util.stream.Collectors.joining;

import dev.muster.api.v1.Node;
import dev.muster.cli.BaseCommand;
import dev.muster.cli.CommandException;
import dev.muster.cli.ExitCode;
import dev.muster.cli.client.ArgumentConverters.Timeout;
import dev.muster.cli.client.GatewayClient;
import dev.muster.cli.format.TextTable;
import dev.muster.rules.PackageVersion;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "upgrade",
    description = {
      "Take the cluster to a new package over SSH: managers first, and one node at a time.",
      "It stops at the first node that does not come back. Containers keep running."
    },
    footer = {
      "  muster upgrade --package muster_1.2.0_amd64.deb",
      "  muster upgrade --package ./packages --dry-run",
      "  muster upgrade --ssh web1=root@192.0.2.10 --skip web4"
    })
final class UpgradeCommand extends BaseCommand implements Runnable {
  private record Step(Node node, HostPackage hostPackage, String from) {}

  @Mixin private final PackageOption packages = new PackageOption();
  @Mixin private final NodeSshOptions ssh = new NodeSshOptions();

  @Option(
      names = "--skip",
      paramLabel = "NODE",
      description = "Leave this worker as it is. May be repeated.")
  private List<String> skipped = new ArrayList<>();

  @Option(
      names = "--timeout",
      paramLabel = "DURATION",
      defaultValue = "3m",
      converter = Timeout.class,
      description = "How long each node may take to come back (default: 3m).")
  private Duration timeout = Duration.ZERO;

  @Option(
      names = "--dry-run",
      description = "Check every host and show the order, and change nothing.")
  private boolean dryRun;

  @Override
  public void run() {
    PackageVersion version = packages.version(environment);
    // Answers are stale during each election, which is no news here.
    var gateway = new GatewayClient(environment, warning -> {});
    List<Step> steps = plan(gateway.cluster().getNodesList(), version);
    if (steps.isEmpty()) {
      environment.print("Nothing to upgrade: " + scope() + " runs " + version + ".");
      return;
    }
    environment.print(
        new TextTable<>(steps)
            .column("NODE", step -> step.node().getName())
            .column("ROLE", step -> step.node().getManager() ? "manager" : "worker")
            .column("FROM", Step::from)
            .column("TO", step -> version)
            .toString());
    if (dryRun) return;

    var waiter = new NodeWaiter(gateway, environment.clock());
    for (int done = 0; done < steps.size(); done++) {
      try {
        upgrade(steps.get(done), waiter);
      } catch (CommandException stopped) {
        throw stoppedAt(steps.subList(done, steps.size()), stopped);
      }
    }
    environment.print("Upgraded: " + scope() + " runs " + version + ".");
  }

  private String scope() {
    return skipped.isEmpty() ? "every node" : "every node but " + String.join(", ", skipped);
  }

  /** Looks at every host before any is changed, and names all that stand in the way. */
  private List<Step> plan(List<Node> nodes, PackageVersion version) {
    ssh.check(nodes);
    skipped.forEach(name -> NodeSshOptions.requireNode(nodes, "--skip", name));
    List<Step> steps = new ArrayList<>();
    List<String> obstacles = new ArrayList<>();
    for (Node node : UpgradeOrder.of(nodes, version)) {
      if (skipped.contains(node.getName())) {
        if (!node.getManager()) continue;
        throw usageError(
            "--skip: %s is a manager, and no worker may be newer than one. Demote it first."
                .formatted(node.getName()));
      }
      try (RemoteHost host = ssh.connect(environment, node)) {
        steps.add(step(node, ssh.probe(environment, host, node), version));
      } catch (CommandException obstacle) {
        obstacles.add("\n  " + node.getName() + ": " + obstacle.getMessage());
      }
    }
    if (!obstacles.isEmpty())
      throw failure("no node was upgraded, because of:" + String.join("", obstacles));
    return steps;
  }

  private Step step(Node node, HostFacts facts, PackageVersion version) {
    if (facts.installedKind().isEmpty())
      throw failure("Muster is in neither /usr/lib/muster nor /opt/muster");
    Optional<PackageVersion> installed = facts.installedVersion();
    if (installed.filter(present -> present.compareTo(version) > 0).isPresent())
      throw failure(
          "it has the newer " + installed.get() + ", whose home an older release may not open");
    for (CheckFinding disk : HostChecks.disk(facts)) {
      if (disk.level() == CheckFinding.Level.PROBLEM) throw failure(disk.message());
    }
    return new Step(
        node,
        packages.pickFor("it", facts, environment),
        installed.map(PackageVersion::text).orElse("unknown"));
  }

  private void upgrade(Step step, NodeWaiter waiter) {
    String id = step.node().getId();
    waiter.await(cluster -> UpgradeOrder.reasonToHold(cluster, id), timeout);
    try (RemoteHost host = ssh.connect(environment, step.node())) {
      host.install(step.hostPackage());
      // The package has restarted a service that ran. This starts one that did not, and waits.
      host.muster(List.of("setup", "--timeout=" + timeout.toMillis() + "ms"), "", timeout);
    }
    waiter.await(
        cluster -> UpgradeOrder.reasonToWait(cluster, id, step.hostPackage().version()), timeout);
    environment.printErr(step.node().getName() + " is back");
  }

  private static CommandException stoppedAt(List<Step> left, CommandException cause) {
    String untouched =
        left.stream().skip(1).map(step -> step.node().getName()).collect(joining(", "));
    return new CommandException(
        cause.code() == ExitCode.UNKNOWN ? ExitCode.UNKNOWN : ExitCode.FAILED,
        "the upgrade stopped at %s: %s\n%sMend it, and run this command again."
            .formatted(
                left.get(0).node().getName(),
                cause.getMessage(),
                untouched.isEmpty() ? "" : "Not touched: " + untouched + ". "));
  }
}
