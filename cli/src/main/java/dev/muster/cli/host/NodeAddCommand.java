package dev.muster.cli.host;

import static dev.muster.cli.CommandException.failure;
import static dev.muster.cli.CommandException.usageError;

import com.google.common.net.HostAndPort;
import dev.muster.api.v1.Cluster;
import dev.muster.api.v1.CreateJoinTokenRequest;
import dev.muster.api.v1.JoinToken;
import dev.muster.api.v1.NetworkSettings;
import dev.muster.api.v1.NetworkSettingsStatus;
import dev.muster.api.v1.Node;
import dev.muster.cli.BaseCommand;
import dev.muster.cli.CommandException;
import dev.muster.cli.SavedClusters;
import dev.muster.cli.client.ClientConfig;
import dev.muster.cli.client.CredentialVariable;
import dev.muster.cli.client.GatewayClient;
import dev.muster.cli.client.GatewayErrorException;
import dev.muster.cli.client.GatewayUnreachableException;
import dev.muster.rest.ApiRoute;
import dev.muster.rules.ObjectNames;
import dev.muster.rules.ProtoTimes;
import dev.muster.trust.Pem;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** Makes a host into a node over SSH. Each step first looks whether an earlier run has done it. */
@Command(
    name = "add",
    description = {
      "Check a host over SSH, install Muster there, and start it as a node of the cluster in use.",
      "It needs root there, or sudo without a password. It is safe to run again."
    },
    footer = {
      "  muster node add --found prod root@192.0.2.10",
      "  muster node add --manager ada@web2",
      "  muster node add --name web3 --advertise 10.0.0.13 ssh://root@192.0.2.13:2222"
    })
public final class NodeAddCommand extends BaseCommand implements Runnable {
  private static final Duration TOKEN_LIFETIME = Duration.ofMinutes(10);
  private static final Duration READY_TIMEOUT = Duration.ofMinutes(1);

  @Parameters(
      paramLabel = "USER@HOST",
      converter = SshShell.Destination.class,
      description = "As ssh takes it.")
  private String destination = "";

  @Option(
      names = "--found",
      paramLabel = "CLUSTER",
      converter = SavedClusters.NewName.class,
      description =
          "Found a cluster on the host, save a credential for it under this name, and use it.")
  private @Nullable String found;

  @Option(names = "--manager", description = "Join as a manager.")
  private boolean manager;

  @Option(
      names = "--name",
      paramLabel = "NAME",
      description = "The node's name; by default the host's.")
  private @Nullable String name;

  @Option(
      names = "--advertise",
      paramLabel = "IP",
      description = "The address that other nodes reach it by; by default it is found.")
  private @Nullable String advertise;

  @Mixin private final PackageOption packages = new PackageOption();
  @Mixin private final PreflightOption preflight = new PreflightOption();

  @Override
  public void run() {
    if (name != null && !ObjectNames.isValid(name))
      throw usageError("'" + name + "' is not a node's name: " + ObjectNames.RULE);
    if (advertise != null && !advertise.matches("[\\w.:-]+"))
      throw usageError("'" + advertise + "' is not an address or a host's name");
    var unused = packages.all(environment);
    try (var host = new RemoteHost(environment, destination)) {
      if (found == null) join(host);
      else found(host, found);
    }
  }

  private void found(RemoteHost host, String clusterName) {
    SavedClusters saved = environment.homes().saved();
    Optional<String> variable = environment.homes().overridingVariable();
    if (variable.isPresent())
      throw usageError(
          variable.get()
              + " is set, so your next commands would not use the new cluster. Unset it first.");
    HostFacts facts = probe(host, List.of());
    if (facts.wasRemoved() || (facts.member().isPresent() && !facts.isManager()))
      throw failure(
          host + " is or was a worker of a cluster, so it cannot found one. Nothing was changed.");
    if (saved.has(clusterName)) {
      String known = ClientConfig.read(saved.home(clusterName)).credentials().identity().cluster();
      if (facts.member().filter(member -> member.cluster().equals(known)).isEmpty())
        throw failure(
            "another cluster is saved as %s. To add the host to that one, leave out --found. Nothing was changed."
                .formatted(clusterName));
    }
    prepare(host, facts, true, HostChecks.likelyNetwork(facts));
    setUp(host, Optional.empty());

    var gateway =
        new GatewayClient(() -> ClientConfig.read(saved.home(clusterName)), environment::printErr);
    if (!saved.has(clusterName) || hasEnded(saved.home(clusterName), gateway))
      saved.save(clusterName, newCredential(host));
    saved.use(clusterName);
    environment.printErr("Saved a credential as " + clusterName + ", which your commands now use.");
    finish(host, gateway);
  }

  private boolean hasEnded(Path home, GatewayClient gateway) {
    if (Pem.expiry(ClientConfig.read(home).credentials().certificate()).isBefore(environment.now()))
      return true;
    try {
      gateway.cluster();
      return false;
    } catch (GatewayErrorException refusal) {
      return !refusal.isRetryable();
    } catch (GatewayUnreachableException blocked) {
      return false;
    }
  }

  private ClientConfig newCredential(RemoteHost host) {
    // The suffix keeps apart the machines of one person, and people of one name.
    String holder =
        "%.40s-%s"
            .formatted(
                System.getProperty("user.name")
                    .replaceAll("[^A-Za-z0-9]", "")
                    .replaceFirst("^$", "user"),
                ObjectNames.newId(new SecureRandom()).substring(0, 4));
    ClientConfig issued =
        CredentialVariable.parse(
                host.muster(List.of("access", "create", holder, "--role=admin", "--export"), ""))
            .orElseThrow(() -> failure(host + " has sent no credential"));
    // The address that the nodes use may be private, so the one that ssh used comes first.
    int port = issued.gateways().get(0).getPort();
    Stream<URI> bySsh =
        host
            .hostName()
            .map(address -> URI.create("https://" + HostAndPort.fromParts(address, port)))
            .filter(url -> url.getHost() != null)
            .stream();
    return new ClientConfig(
        Stream.concat(bySsh, issued.gateways().stream()).toList(),
        issued.credentials(),
        Optional.empty());
  }

  private void join(RemoteHost host) {
    if (!CredentialVariable.isSet(environment)
        && !Files.exists(environment.clientHome().resolve("gateways")))
      throw usageError(
          "no cluster is in use. For a cluster's first host, add --found NAME. Otherwise see `muster cluster ls`.");
    var gateway = new GatewayClient(environment, environment::printErr);
    Cluster cluster = gateway.cluster();
    List<String> managers =
        cluster.getNodesList().stream()
            .map(Node::getManagerAddress)
            .filter(address -> !address.isEmpty())
            .toList();
    if (!managers.isEmpty() && managers.stream().allMatch(address -> address.startsWith("127.")))
      throw usageError(
          "the cluster in use is on loopback, as the demo's is, so no host can join it. To found a new one, add --found NAME.");
    HostFacts facts = probe(host, managers);
    if (facts.member().filter(member -> !member.cluster().equals(cluster.getId())).isPresent())
      throw failure(host + " belongs to another cluster. Nothing was changed.");
    Optional<Node> known =
        facts.member().flatMap(member -> NodeWaiter.find(cluster, member.name()));
    if (known.isEmpty()) requireFreeName(cluster, facts);
    if (manager && known.filter(node -> !node.getManager()).isPresent())
      throw failure(
          "%s is the worker %s already. Run `muster node promote %2$s`."
              .formatted(host, known.get().getName()));

    prepare(
        host,
        facts,
        manager,
        gateway
            .get(ApiRoute.GET_NETWORK_SETTINGS, NetworkSettingsStatus.getDefaultInstance())
            .getSettings());
    // A node that is not heard may have an expired certificate, which a token replaces.
    boolean connected =
        known.filter(node -> !node.getDown() && facts.isServiceActive()).isPresent();
    setUp(host, connected ? Optional.empty() : Optional.of(token(gateway)));
    finish(host, gateway);
  }

  private void requireFreeName(Cluster cluster, HostFacts facts) {
    String wanted =
        name != null ? name : facts.settings().get("MUSTER_NAME").orElse(facts.text("name"));
    if (cluster.getNodesList().stream().anyMatch(node -> node.getName().equals(wanted)))
      throw failure(
          "another node is named %s. Give this one a --name, or remove that one. Nothing was changed."
              .formatted(wanted));
  }

  private String token(GatewayClient gateway) {
    var request =
        CreateJoinTokenRequest.newBuilder()
            .setManager(manager)
            .setLifetime(ProtoTimes.proto(TOKEN_LIFETIME));
    return gateway
        .call(ApiRoute.CREATE_JOIN_TOKEN, request.build(), JoinToken.getDefaultInstance())
        .getToken();
  }

  private HostFacts probe(RemoteHost host, List<String> managers) {
    environment.printErr("Checking " + host);
    return host.probe(managers);
  }

  /** Checks a new host, and installs the package. A member's is left to {@code muster upgrade}. */
  private void prepare(
      RemoteHost host, HostFacts facts, boolean asManager, NetworkSettings network) {
    if (facts.member().isPresent()) {
      if (facts.installedVersion().isEmpty())
        throw failure(host + " is a node with an earlier package. Run `muster upgrade` first.");
      return;
    }
    preflight.require(
        destination,
        new HostChecks(facts, asManager, facts.settings(), network).all(),
        environment);
    boolean suitable =
        facts.installedVersion().isPresent()
            && packages.all(environment).stream()
                .allMatch(
                    offered -> offered.version().compareTo(facts.installedVersion().get()) <= 0);
    if (!suitable) host.install(packages.pickFor(destination, facts, environment));
  }

  private void setUp(RemoteHost host, Optional<String> token) {
    environment.printErr("Starting Muster on " + host);
    List<String> arguments = new ArrayList<>(List.of("setup"));
    if (token.isPresent()) arguments.add("--join");
    if (name != null) arguments.add("--name=" + name);
    if (advertise != null) arguments.add("--advertise=" + advertise);
    arguments.addAll(preflight.arguments());
    host.muster(arguments, token.orElse("") + "\n");
  }

  private void finish(RemoteHost host, GatewayClient gateway) {
    String id =
        host.probe(List.of()).member().orElseThrow(() -> failure(host + " has not joined")).name();
    Cluster cluster;
    try {
      cluster =
          new NodeWaiter(gateway, environment.clock())
              .await(now -> NodeWaiter.obstacle(now, id), READY_TIMEOUT);
    } catch (CommandException late) {
      throw new CommandException(
          late.code(),
          "Muster runs on %s, but the cluster does not confirm it: %s\nCheck that this machine reaches the managers' 7377/tcp, and run this command again."
              .formatted(host, late.getMessage()));
    }
    Node node = NodeWaiter.find(cluster, id).orElseThrow();
    new SshDestinations(environment.configFolder()).remember(node, destination);
    for (CheckFinding finding : DoctorCommand.reported(node))
      environment.printErr("warning: " + finding.message());
    environment.print(
        "%s is ready, as a %s at %s"
            .formatted(
                node.getName(), node.getManager() ? "manager" : "worker", node.getAddress()));
  }
}
