package dev.muster.cli.server;

import static dev.muster.cli.CommandException.failure;
import static dev.muster.cli.CommandException.usageError;
import static java.util.Objects.requireNonNull;

import com.sun.security.auth.module.UnixSystem;
import dev.muster.cli.BaseCommand;
import dev.muster.cli.CommandException;
import dev.muster.cli.ExitCode;
import dev.muster.cli.HomeLocator;
import dev.muster.cli.client.ArgumentConverters.Timeout;
import dev.muster.cli.host.HostChecks;
import dev.muster.cli.host.HostFacts;
import dev.muster.cli.host.HostShell;
import dev.muster.cli.host.LocalShell;
import dev.muster.cli.host.PreflightOption;
import dev.muster.cli.host.ServiceSettings;
import dev.muster.cli.host.SystemdService;
import dev.muster.protocol.v1.Token;
import dev.muster.trust.JoinTokens;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Help.Visibility;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
    name = "setup",
    description = {
      "Found or join a cluster as a systemd service, and return once this node is ready.",
      "It checks the host first, saves the options in /etc/default/muster, and is safe to run again."
    },
    footer = {
      "  sudo muster setup --advertise 192.0.2.10",
      "  ssh root@web1 muster token | sudo muster setup --join"
    })
final class SetupCommand extends BaseCommand implements Runnable {
  private static final Duration JOIN_TIMEOUT = Duration.ofMinutes(3);

  @Option(
      names = "--join",
      order = 0,
      showDefaultValue = Visibility.NEVER,
      description = "Join a cluster. The token is asked for, or read from standard input.")
  private boolean join;

  @Option(
      names = "--timeout",
      order = 0,
      paramLabel = "TIME",
      defaultValue = "3m",
      converter = Timeout.class,
      description = "How long to wait for the node to be ready.")
  private Duration timeout = Duration.ZERO;

  @Mixin private final PreflightOption preflight = new PreflightOption();

  /** Only its options are used, so that they are parsed exactly as the service will parse them. */
  @Mixin(name = "up")
  private final UpCommand up = new UpCommand();

  @Spec private @Nullable CommandSpec spec;

  @Override
  public void run() {
    var unused = up.options.agent.credentialHelpers.helpers(environment);
    Map<String, String> options = givenOptions();
    Optional<String> token =
        join ? Optional.of(environment.readSecret("Token: ")) : Optional.empty();
    boolean managerToken = token.map(text -> decode(text).getPermit().getManager()).orElse(false);
    if (new UnixSystem().getUid() != 0)
      throw failure("only root can set up the service. Use sudo.");
    try {
      setUp(options, token, managerToken);
    } catch (IOException e) {
      throw failure("cannot use " + ServiceSettings.FILE + ": " + e.getMessage());
    }
  }

  private void setUp(Map<String, String> options, Optional<String> token, boolean managerToken)
      throws IOException {
    ServiceSettings before = ServiceSettings.read(ServiceSettings.FILE);
    ServiceSettings settings = before;
    for (var option : options.entrySet())
      settings = settings.with(option.getKey(), option.getValue());
    Path home = serviceHome(settings);

    var shell = new LocalShell(environment.variables());
    List<String> gateways =
        token.<List<String>>map(text -> decode(text).getGatewaysList()).orElse(List.of());
    HostFacts facts = HostFacts.probe(shell, gateways, environment.clock());
    if (facts.installedKind().isEmpty())
      throw failure(
          "Muster is not installed on this host. Install the .deb, or run the archive's libexec/install.");
    if (facts.wasRemoved() && !join)
      throw failure("this node was removed from its cluster. To join again, add --join.");
    if (facts.member().isEmpty()) {
      var checks =
          new HostChecks(facts, !join || managerToken, settings, HostChecks.likelyNetwork(facts));
      preflight.require("this host", checks.all(), environment);
    }

    var service = new SystemdService(shell, environment.clock());
    if (token.isPresent()) join(token.get(), facts, settings, home, service);
    if (!settings.equals(before)) settings.write(ServiceSettings.FILE);
    environment.printErr(
        facts.member().isEmpty() && !join
            ? "Founding a cluster in " + home
            : "Starting the node in " + home);
    service.start(!settings.equals(before));
    service.awaitReady(settings, timeout);
    environment.print("ready: Muster runs as a service, and starts at boot");
    if (!environment.clientHome().equals(home))
      environment.printErr(
          "warning: your commands use %s. For this node's cluster, set MUSTER_HOME=%s."
              .formatted(environment.clientHome(), home));
  }

  /** The options that the user gave as flags or as variables, by the names of their variables. */
  private Map<String, String> givenOptions() {
    Map<String, String> given = new TreeMap<>();
    for (OptionSpec option : requireNonNull(requireNonNull(spec).mixins().get("up")).options()) {
      String variable = ServerOptionConverters.variableOf(option);
      List<String> flags = option.originalStringValues();
      if (flags.size() > 1) throw usageError("a service takes only one " + option.longestName());
      String value = flags.isEmpty() ? environment.variable(variable) : flags.get(0);
      if (value.isEmpty()) continue;
      // The service starts in another folder.
      given.put(
          variable,
          option.type() == Path.class ? Path.of(value).toAbsolutePath().toString() : value);
    }
    return given;
  }

  private Path serviceHome(ServiceSettings settings) {
    Path home = settings.get("MUSTER_HOME").map(Path::of).orElse(HomeLocator.SERVICE_HOME);
    String given = environment.variable("MUSTER_HOME");
    if (!given.isEmpty() && !Path.of(given).equals(home))
      throw usageError(
          "the service's home is %s. Unset MUSTER_HOME, or set it in %s too."
              .formatted(home, ServiceSettings.FILE));
    return home;
  }

  /** Joins in a process of its own, whose locks on the home end with it. */
  private void join(
      String token, HostFacts facts, ServiceSettings settings, Path home, SystemdService service) {
    String cluster = decode(token).getClusterId();
    if (!cluster.isEmpty()
        && facts.member().filter(member -> !member.cluster().equals(cluster)).isPresent())
      throw failure(home + " belongs to another cluster. Nothing was changed.");
    boolean hasRole = facts.isManager() || !decode(token).getPermit().getManager();
    if (!cluster.isEmpty() && facts.member().isPresent() && hasRole && service.isReady(settings))
      return;
    Map<String, String> variables = new HashMap<>(environment.variables());
    variables.putAll(settings.variables());
    variables.put("MUSTER_HOME", home.toString());
    List<String> command =
        List.of(System.getProperty("muster.launcher", "muster"), "join", "--no-start", "-");
    // A member that is not ready may need the token too, as after its certificate has expired.
    service.stop();
    HostShell.Result result = new LocalShell(variables).run(command, token + "\n", JOIN_TIMEOUT);
    if (!result.err().isEmpty()) environment.printErr(result.err());
    if (result.succeeded()) return;
    if (facts.isServiceActive()) service.start(false);
    boolean unreachable = result.exitCode() == ExitCode.UNREACHABLE.number();
    throw new CommandException(unreachable ? ExitCode.UNREACHABLE : ExitCode.FAILED, "");
  }

  private static Token decode(String token) {
    try {
      return JoinTokens.decode(token);
    } catch (IllegalArgumentException bad) {
      throw usageError(String.valueOf(bad.getMessage()));
    }
  }
}
