package dev.muster.cli.swarm;

import static dev.muster.cli.CommandException.failure;
import static dev.muster.cli.CommandException.usageError;

import dev.muster.api.v1.RegistryCredential;
import dev.muster.cli.CommandException;
import dev.muster.cli.ExitCode;
import dev.muster.cli.client.ArgumentConverters;
import dev.muster.cli.client.BaseClientCommand;
import dev.muster.cli.client.DockerApiClient;
import dev.muster.cli.client.GatewayClient;
import dev.muster.cli.client.GatewayDockerApi;
import dev.muster.cli.images.LocalDockerCli;
import dev.muster.cli.registry.StoredDockerLogins;
import dev.muster.cli.swarm.plan.ImportPlan;
import dev.muster.cli.swarm.plan.ImportPlanner;
import dev.muster.cli.swarm.plan.MoveGroup;
import dev.muster.cli.swarm.plan.MusterInventory;
import dev.muster.cli.swarm.plan.SwarmInventory;
import io.vertx.core.json.JsonObject;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "swarm",
    description = {
      "Move a running Swarm's stacks to Muster, on the same engines.",
      "It reaches Swarm as `docker` does, shows its plan, and asks before it changes anything."
          + " Run it again to resume."
    },
    footer = {
      "  muster import swarm --dry-run",
      "  muster import swarm shop blog",
      "  DOCKER_HOST=ssh://root@manager1 muster import swarm --yes"
    })
final class ImportSwarmCommand extends BaseClientCommand {
  @Parameters(
      paramLabel = "STACK",
      description = "The stacks, and services of no stack, to move (default: all).")
  private List<String> names = new ArrayList<>();

  @Option(names = "--dry-run", description = "Only show the plan.")
  private boolean dryRun;

  @Option(
      names = {"-y", "--yes"},
      description = "Do not ask.")
  private boolean yes;

  @Option(
      names = "--with-registry-auth",
      description = "Store your `docker login` for each stack's registries, for that stack alone.")
  private boolean withRegistryAuth;

  @Option(
      names = "--timeout",
      paramLabel = "DURATION",
      converter = ArgumentConverters.Timeout.class,
      description = "Send a stack back to Swarm after this long without progress (default: 3m).")
  private Duration timeout = Duration.ofMinutes(3);

  private final Map<String, JsonObject> outcomes = new HashMap<>();

  @Override
  protected void execute() {
    var docker = new LocalDockerApi(new LocalDockerCli(environment));
    var secrets = new SecretReader(docker);
    GroupMover.Clusters clusters = connect(docker, secrets);
    SwarmInventory swarm = clusters.swarmReader().read();
    MusterInventory muster = clusters.musterReader().read(node -> true);
    ImportPlan plan = plan(swarm, muster, clusters.musterReader().files());
    var formatter = new ImportPlanFormatter(plan, swarm);
    if (!json) environment.print(formatter.text());
    else if (!dryRun && !yes) environment.printErr(formatter.text());
    try {
      if (!dryRun && !(plan.movesNothing() && muster.moved().isEmpty())) {
        confirm();
        clusters.finishMoved();
        plan.nodeLabels().forEach(clusters.muster()::addLabels);
        for (MoveGroup group : plan.groups()) {
          if (!group.blocked()) move(clusters, group);
        }
        clusters.muster().copy(plan.spareNetworks(), plan.spareFiles());
      }
      if (!dryRun && yes) secrets.removeLeftovers();
    } finally {
      if (json) environment.print(formatter.json(outcomes).encode());
    }
    List<String> stranded = new ImportPlanner(swarm, muster).stranded();
    if (!stranded.isEmpty())
      throw new CommandException(
          ExitCode.UNKNOWN,
          "these were removed from Swarm during their import, which cannot go on: %s\nRemove each with `muster rm --service`, and deploy it again."
              .formatted(String.join(", ", stranded)));
    List<String> blocked =
        plan.groups().stream().filter(MoveGroup::blocked).map(MoveGroup::name).toList();
    if (!blocked.isEmpty()) throw failure("these cannot move: " + String.join("; ", blocked));
  }

  private GroupMover.Clusters connect(DockerApiClient docker, SecretReader secrets) {
    GatewayClient gateway = gateway();
    Consumer<String> warn = text -> environment.printErr("warning: " + text);
    Function<String, Optional<RegistryCredential>> logins =
        withRegistryAuth ? new StoredDockerLogins(environment)::find : registry -> Optional.empty();
    return new GroupMover.Clusters(
        new SwarmReader(docker),
        new SwarmWriter(docker, warn),
        new MusterReader(gateway),
        new MusterWriter(
            gateway, new GatewayDockerApi(environment, gateway), secrets, logins, warn));
  }

  private ImportPlan plan(SwarmInventory swarm, MusterInventory muster, Set<String> files) {
    if (swarm.nodes().stream().allMatch(node -> muster.nodeOf(node.id()).isEmpty()))
      throw failure(
          "no node of this cluster runs on an engine of that swarm: install Muster on Swarm's hosts first");
    try {
      return new ImportPlanner(swarm, muster).plan(names, files);
    } catch (IllegalArgumentException unknown) {
      throw usageError(String.valueOf(unknown.getMessage()));
    }
  }

  private void confirm() {
    if (yes) return;
    yes =
        environment
            .confirm("Import?")
            .orElseThrow(
                () ->
                    usageError(
                        "nothing was changed: there is no terminal to ask on, so add --yes"));
    if (!yes) throw failure("nothing was changed");
  }

  /** Throws unless the group has moved, since whatever stopped it may stop the next one too. */
  private void move(GroupMover.Clusters clusters, MoveGroup group) {
    Optional<String> wentBack;
    String interrupted =
        "\nthe import of %s is unfinished, and what it has stopped stays down.\nRun `muster import swarm` again now to resume."
            .formatted(group.name());
    var onInterrupt = new Thread(() -> environment.printErr(interrupted));
    Runtime.getRuntime().addShutdownHook(onInterrupt);
    try {
      wentBack = new GroupMover(environment, clusters, group, timeout).run();
    } catch (GroupMover.LeftBetweenException stuck) {
      outcomes.put(
          group.name(), JsonObject.of("outcome", "unfinished", "reason", stuck.getMessage()));
      throw new CommandException(
          ExitCode.UNKNOWN,
          "the import of %s is unfinished: %s\nRun `muster import swarm` again to resume."
              .formatted(group.name(), stuck.getMessage()));
    } finally {
      Runtime.getRuntime().removeShutdownHook(onInterrupt);
    }
    if (wentBack.isPresent()) {
      outcomes.put(group.name(), JsonObject.of("outcome", "returned", "reason", wentBack.get()));
      throw failure(group.name() + " did not move, and runs in Swarm: " + wentBack.get());
    }
    outcomes.put(group.name(), JsonObject.of("outcome", "moved"));
    if (!json) environment.print(group.name() + " moved");
  }
}
