package dev.muster.cli.host;

import static dev.muster.cli.CommandException.failure;
import static dev.muster.cli.CommandException.usageError;

import dev.muster.api.v1.Cluster;
import dev.muster.api.v1.NetworkSettings;
import dev.muster.api.v1.NetworkSettingsStatus;
import dev.muster.api.v1.Node;
import dev.muster.cli.BaseCommand;
import dev.muster.cli.CommandException;
import dev.muster.cli.HomeLocator;
import dev.muster.cli.client.ClientConfig;
import dev.muster.cli.client.CredentialVariable;
import dev.muster.cli.client.GatewayClient;
import dev.muster.cli.format.TextTable;
import dev.muster.cli.host.CheckFinding.Check;
import dev.muster.cli.host.CheckFinding.Level;
import dev.muster.rest.ApiRoute;
import dev.muster.trust.Pem;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "doctor",
    description = {
      "Check hosts' engine, tools, ports, firewall, clock and disk. It changes nothing.",
      "With a saved cluster in use it checks every node over SSH, and otherwise this host."
    },
    footer = {
      "  sudo muster doctor",
      "  muster doctor --nodes",
      "  muster doctor --manager root@192.0.2.11"
    })
final class DoctorCommand extends BaseCommand implements Runnable {
  private static final Duration RENEWAL_NOTICE = Duration.ofDays(30);

  private record Row(String host, CheckFinding finding) {}

  @Parameters(
      paramLabel = "USER@HOST",
      converter = SshShell.Destination.class,
      description = "Hosts to check over SSH, which need not have Muster.")
  private List<String> destinations = new ArrayList<>();

  @Option(names = "--nodes", description = "Check every node of the cluster over SSH.")
  private boolean nodes;

  @Option(
      names = "--manager",
      description = "Check a host that has not joined for a manager's needs.")
  private boolean manager;

  @Mixin private final NodeSshOptions ssh = new NodeSshOptions();

  private final List<Row> rows = new ArrayList<>();

  @Override
  public void run() {
    if (nodes && !destinations.isEmpty()) throw usageError("give either --nodes or hosts");
    boolean remoteCluster =
        CredentialVariable.isSet(environment)
            || environment.homes().savedClusterInUse().isPresent();
    if (nodes || (destinations.isEmpty() && (remoteCluster || ssh.isGiven()))) checkNodes();
    else if (destinations.isEmpty()) checkThisHost();
    else if (ssh.isGiven()) throw usageError("give either --ssh or hosts");
    destinations.forEach(this::checkRemoteHost);

    environment.print(
        new TextTable<>(rows)
            .column("HOST", Row::host)
            .column("CHECK", row -> row.finding().check())
            .column("RESULT", row -> row.finding().level())
            .column("DETAIL", row -> row.finding().message())
            .toString());
    long problems = rows.stream().filter(row -> row.finding().level() == Level.PROBLEM).count();
    if (problems > 0) throw failure(problems == 1 ? "1 problem" : problems + " problems");
  }

  private void checkNodes() {
    var gateway = new GatewayClient(environment, environment::printErr);
    Cluster cluster = gateway.cluster();
    ssh.check(cluster.getNodesList());
    Optional<NetworkSettings> network = network(gateway);
    for (Node node : cluster.getNodesList()) {
      try (RemoteHost host = ssh.connect(environment, node)) {
        checkHost(node.getName(), ssh.probe(environment, host, node), network);
      } catch (CommandException unreachable) {
        add(node.getName(), List.of(CheckFinding.problem(Check.SYSTEM, unreachable.getMessage())));
      }
      add(node.getName(), reported(node));
    }
    checkCluster(cluster);
  }

  private void checkThisHost() {
    HostFacts facts =
        HostFacts.probe(new LocalShell(environment.variables()), List.of(), environment.clock());
    String name = facts.text("name");
    if (facts.installedKind().isPresent() && !facts.text("uid").equals("0"))
      throw failure("only root can check the service on this host. Use sudo.");
    Path home = environment.homes().nodeHome();
    if (facts.installedKind().isEmpty()
        && Files.exists(home.resolve("format"))
        && !Files.exists(home.resolve(HomeLocator.STOPPED_DEMO_FILE))) {
      checkNodeWithoutService(name, facts, home);
      return;
    }
    if (!facts.isManager() || !facts.isServiceActive()) {
      checkHost(name, facts, Optional.empty());
      return;
    }
    var gateway = new GatewayClient(environment, environment::printErr);
    checkHost(name, facts, network(gateway));
    checkThroughManager(name, gateway);
  }

  /** A node of {@code muster up} has its own engine and ports, which the host's facts lack. */
  private void checkNodeWithoutService(String name, HostFacts facts, Path home) {
    boolean isManager = Files.exists(home.resolve("tls/admin.key"));
    var checks =
        new HostChecks(facts, isManager, facts.settings(), HostChecks.likelyNetwork(facts));
    add(name, checks.withoutService());
    if (isManager) checkThroughManager(name, new GatewayClient(environment, environment::printErr));
  }

  private void checkThroughManager(String name, GatewayClient gateway) {
    try {
      Cluster cluster = gateway.cluster();
      for (Node node : cluster.getNodesList()) add(node.getName(), reported(node));
      checkCluster(cluster);
    } catch (CommandException silent) {
      add(name, List.of(CheckFinding.problem(Check.CLUSTER, silent.getMessage())));
    }
  }

  private void checkRemoteHost(String destination) {
    try (var host = new RemoteHost(environment, destination)) {
      checkHost(destination, host.probe(List.of()), Optional.empty());
    } catch (CommandException unreachable) {
      add(destination, List.of(CheckFinding.problem(Check.SYSTEM, unreachable.getMessage())));
    }
  }

  private void checkHost(String name, HostFacts facts, Optional<NetworkSettings> network) {
    var checks =
        new HostChecks(
            facts,
            facts.member().isPresent() ? facts.isManager() : manager,
            facts.settings(),
            network.orElseGet(() -> HostChecks.likelyNetwork(facts)));
    add(name, checks.all());
    add(name, checks.service());
  }

  /** Empty if the cluster does not say, as one of the last release cannot. */
  private static Optional<NetworkSettings> network(GatewayClient gateway) {
    try {
      return Optional.of(
          gateway
              .get(ApiRoute.GET_NETWORK_SETTINGS, NetworkSettingsStatus.getDefaultInstance())
              .getSettings());
    } catch (CommandException unknown) {
      return Optional.empty();
    }
  }

  /** What the cluster finds wrong with a node. That includes the firewalls between hosts. */
  static List<CheckFinding> reported(Node node) {
    List<String> problems = new ArrayList<>(NodeWaiter.obstacle(node).stream().toList());
    if (!node.getNetworkObstacle().isEmpty())
      problems.add("it cannot join networks: " + node.getNetworkObstacle());
    problems.addAll(node.getBlockedList());
    problems.addAll(node.getUnencryptedList());
    return problems.stream().map(message -> CheckFinding.problem(Check.CLUSTER, message)).toList();
  }

  private void checkCluster(Cluster cluster) {
    List<String> warnings = new ArrayList<>(cluster.getWarningsList());
    if (cluster.getNodesList().stream().map(Node::getPackageVersion).distinct().count() > 1)
      warnings.add("the nodes run different versions. Run `muster upgrade`");
    Instant expiry = Pem.expiry(ClientConfig.read(environment).credentials().certificate());
    if (expiry.isBefore(environment.now().plus(RENEWAL_NOTICE)))
      warnings.add(
          "your credential ends at " + expiry + ". Make another with `muster access create`");
    add(
        "all",
        warnings.stream().map(message -> CheckFinding.warning(Check.CLUSTER, message)).toList());
    add(
        "all",
        List.of(
            cluster.getStale().isEmpty()
                ? CheckFinding.ok(Check.CLUSTER, "the managers have a quorum")
                : CheckFinding.problem(Check.CLUSTER, cluster.getStale())));
  }

  private void add(String host, List<CheckFinding> findings) {
    findings.forEach(finding -> rows.add(new Row(host, finding)));
  }
}
