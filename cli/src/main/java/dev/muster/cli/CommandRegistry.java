package dev.muster.cli;

import static picocli.CommandLine.Model.UsageMessageSpec.SECTION_KEY_COMMAND_LIST;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import picocli.CommandLine;
import picocli.CommandLine.Help;
import picocli.CommandLine.IFactory;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;

/**
 * Lists the subcommands by class name, so that only the one being run is loaded. A client command
 * would start slowly if it also loaded the servers' classes.
 */
final class CommandRegistry {
  private record Entry(String group, String name, String className) {}

  private static final String START = "Start a cluster";
  private static final String CHANGE = "Deploy and change stacks";
  private static final String OBSERVE = "See what is happening";
  private static final String RESOURCES = "Manage what services use";
  private static final String CLUSTER = "Look after the cluster";
  private static final String PROCESSES = "Run a part of Muster in its own process";
  private static final String CLIENT = "Set up this command line";

  /** In the order that {@code --help} lists them. */
  private static final List<Entry> ALL =
      List.of(
          new Entry(START, "demo", "dev.muster.cli.demo.DemoCommand"),
          new Entry(START, "up", "dev.muster.cli.server.UpCommand"),
          new Entry(START, "setup", "dev.muster.cli.server.SetupCommand"),
          new Entry(START, "token", "dev.muster.cli.cluster.TokenCommand"),
          new Entry(START, "join", "dev.muster.cli.server.JoinCommand"),
          new Entry(START, "import", "dev.muster.cli.swarm.ImportCommand"),
          new Entry(CHANGE, "plan", "dev.muster.cli.change.PlanCommand"),
          new Entry(CHANGE, "deploy", "dev.muster.cli.change.DeployCommand"),
          new Entry(CHANGE, "render", "dev.muster.cli.render.RenderCommand"),
          new Entry(CHANGE, "scale", "dev.muster.cli.change.ScaleCommand"),
          new Entry(CHANGE, "restart", "dev.muster.cli.change.RestartCommand"),
          new Entry(CHANGE, "stop", "dev.muster.cli.change.StopCommand"),
          new Entry(CHANGE, "start", "dev.muster.cli.change.StartCommand"),
          new Entry(CHANGE, "promote", "dev.muster.cli.change.PromoteCommand"),
          new Entry(CHANGE, "history", "dev.muster.cli.query.HistoryCommand"),
          new Entry(CHANGE, "diff", "dev.muster.cli.query.DiffCommand"),
          new Entry(CHANGE, "rollback", "dev.muster.cli.change.RollbackCommand"),
          new Entry(CHANGE, "run", "dev.muster.cli.exec.RunCommand"),
          new Entry(CHANGE, "schedule", "dev.muster.cli.change.ScheduleCommand"),
          new Entry(CHANGE, "abandon", "dev.muster.cli.change.AbandonCommand"),
          new Entry(CHANGE, "rm", "dev.muster.cli.change.RmCommand"),
          new Entry(OBSERVE, "console", "dev.muster.cli.console.ConsoleCommand"),
          new Entry(OBSERVE, "ls", "dev.muster.cli.query.LsCommand"),
          new Entry(OBSERVE, "ps", "dev.muster.cli.query.PsCommand"),
          new Entry(OBSERVE, "stats", "dev.muster.cli.query.StatsCommand"),
          new Entry(OBSERVE, "runs", "dev.muster.cli.query.RunsCommand"),
          new Entry(OBSERVE, "inspect", "dev.muster.cli.query.InspectCommand"),
          new Entry(OBSERVE, "why", "dev.muster.cli.query.WhyCommand"),
          new Entry(OBSERVE, "logs", "dev.muster.cli.query.LogsCommand"),
          new Entry(OBSERVE, "exec", "dev.muster.cli.exec.ExecCommand"),
          new Entry(OBSERVE, "cp", "dev.muster.cli.copy.CpCommand"),
          new Entry(OBSERVE, "events", "dev.muster.cli.query.EventsCommand"),
          new Entry(RESOURCES, "network", "dev.muster.cli.cluster.NetworkCommand"),
          new Entry(RESOURCES, "volume", "dev.muster.cli.volume.VolumeCommand"),
          new Entry(RESOURCES, "secret", "dev.muster.cli.cluster.SecretAndConfigCommands$Secret"),
          new Entry(RESOURCES, "config", "dev.muster.cli.cluster.SecretAndConfigCommands$Config"),
          new Entry(RESOURCES, "registry", "dev.muster.cli.registry.RegistryCommand"),
          new Entry(CLUSTER, "node", "dev.muster.cli.cluster.NodeCommand"),
          new Entry(CLUSTER, "doctor", "dev.muster.cli.host.DoctorCommand"),
          new Entry(CLUSTER, "webhook", "dev.muster.cli.webhook.WebhookCommand"),
          new Entry(CLUSTER, "upgrade", "dev.muster.cli.host.UpgradeCommand"),
          new Entry(CLUSTER, "access", "dev.muster.cli.access.AccessCommand"),
          new Entry(CLUSTER, "ca", "dev.muster.cli.authority.CaCommand"),
          new Entry(CLUSTER, "backup", "dev.muster.cli.backup.BackupCommand"),
          new Entry(CLUSTER, "restore", "dev.muster.cli.server.RestoreCommand"),
          new Entry(PROCESSES, "gateway", "dev.muster.cli.server.GatewayCommand"),
          new Entry(PROCESSES, "scheduler", "dev.muster.cli.server.SchedulerCommand"),
          new Entry(PROCESSES, "reaper", "dev.muster.cli.server.ReaperCommand"),
          new Entry(PROCESSES, "agent", "dev.muster.cli.server.AgentCommand"),
          new Entry(CLIENT, "cluster", "dev.muster.cli.cluster.ClusterCommand"),
          new Entry(CLIENT, "context", "dev.muster.cli.cluster.DockerContextCommand"),
          new Entry(CLIENT, "completion", "dev.muster.cli.Main$Completion"));

  private CommandRegistry() {}

  /** Adds the command that the arguments name, or every command for help, an alias or a typo. */
  static void addTo(CommandLine root, String[] args, CommandEnvironment environment) {
    for (Entry entry : ALL) {
      if (args.length > 0 && entry.name().equals(args[0])) {
        root.addSubcommand(create(entry, environment));
        return;
      }
    }
    for (Entry entry : ALL) root.addSubcommand(create(entry, environment));
    root.getHelpSectionMap().put(SECTION_KEY_COMMAND_LIST, CommandRegistry::listByGroup);
  }

  private static String listByGroup(Help help) {
    Map<String, Map<String, Help>> groups = new LinkedHashMap<>();
    for (Entry entry : ALL) {
      var group = groups.computeIfAbsent(entry.group(), heading -> new LinkedHashMap<>());
      for (var command : help.subcommands().entrySet()) {
        if (command.getValue().commandSpec().name().equals(entry.name()))
          group.put(command.getKey(), command.getValue());
      }
    }
    var text = new StringBuilder();
    groups.forEach(
        (heading, group) ->
            text.append(help.createHeading("%n%s:%n", heading)).append(help.commandList(group)));
    return text.toString();
  }

  private static CommandLine create(Entry entry, CommandEnvironment environment) {
    try {
      var command =
          new CommandLine(Class.forName(entry.className()), new EnvironmentFactory(environment));
      addHelpOption(command.getCommandSpec());
      return command;
    } catch (ClassNotFoundException e) {
      throw new IllegalStateException("this build lacks the command " + entry.name(), e);
    }
  }

  private static void addHelpOption(CommandSpec command) {
    if (command.findOption("--help") == null) {
      command.addOption(
          OptionSpec.builder("-h", "--help")
              .usageHelp(true)
              .order(Integer.MAX_VALUE)
              .description("Show this help.")
              .build());
    }
    for (CommandLine child : command.subcommands().values()) addHelpOption(child.getCommandSpec());
  }

  /** Passes the {@link CommandEnvironment} to each command, and each converter that takes one. */
  private record EnvironmentFactory(CommandEnvironment environment) implements IFactory {
    @Override
    public <K> K create(Class<K> type) throws Exception {
      try {
        var constructor = type.getDeclaredConstructor(CommandEnvironment.class);
        constructor.setAccessible(true);
        return constructor.newInstance(environment);
      } catch (NoSuchMethodException e) {
        K created = CommandLine.defaultFactory().create(type);
        if (created instanceof BaseCommand command) command.environment = environment;
        return created;
      }
    }
  }
}
