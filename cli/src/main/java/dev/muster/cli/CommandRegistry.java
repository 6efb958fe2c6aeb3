package dev.muster.cli;

import java.util.List;
import picocli.CommandLine;
import picocli.CommandLine.IFactory;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;

/**
 * Lists the subcommands by class name, so that only the one being run is loaded. A client command
 * would start slowly if it also loaded the servers' classes.
 */
final class CommandRegistry {
  private record Entry(String name, String className) {}

  /** In the order that {@code --help} lists them. */
  private static final List<Entry> ALL =
      List.of(
          new Entry("demo", "dev.muster.cli.demo.DemoCommand"),
          new Entry("up", "dev.muster.cli.server.UpCommand"),
          new Entry("token", "dev.muster.cli.cluster.TokenCommand"),
          new Entry("join", "dev.muster.cli.server.JoinCommand"),
          new Entry("plan", "dev.muster.cli.change.PlanCommand"),
          new Entry("deploy", "dev.muster.cli.change.DeployCommand"),
          new Entry("render", "dev.muster.cli.render.RenderCommand"),
          new Entry("scale", "dev.muster.cli.change.ScaleCommand"),
          new Entry("restart", "dev.muster.cli.change.RestartCommand"),
          new Entry("rollback", "dev.muster.cli.change.RollbackCommand"),
          new Entry("abandon", "dev.muster.cli.change.AbandonCommand"),
          new Entry("rm", "dev.muster.cli.change.RmCommand"),
          new Entry("ls", "dev.muster.cli.query.LsCommand"),
          new Entry("ps", "dev.muster.cli.query.PsCommand"),
          new Entry("inspect", "dev.muster.cli.query.InspectCommand"),
          new Entry("why", "dev.muster.cli.query.WhyCommand"),
          new Entry("logs", "dev.muster.cli.query.LogsCommand"),
          new Entry("exec", "dev.muster.cli.exec.ExecCommand"),
          new Entry("events", "dev.muster.cli.query.EventsCommand"),
          new Entry("node", "dev.muster.cli.cluster.NodeCommand"),
          new Entry("network", "dev.muster.cli.cluster.NetworkCommand"),
          new Entry("secret", "dev.muster.cli.cluster.SecretAndConfigCommands$Secret"),
          new Entry("config", "dev.muster.cli.cluster.SecretAndConfigCommands$Config"),
          new Entry("registry", "dev.muster.cli.registry.RegistryCommand"),
          new Entry("access", "dev.muster.cli.access.AccessCommand"),
          new Entry("context", "dev.muster.cli.cluster.ContextCommand"),
          new Entry("backup", "dev.muster.cli.backup.BackupCommand"),
          new Entry("restore", "dev.muster.cli.server.RestoreCommand"),
          new Entry("gateway", "dev.muster.cli.server.GatewayCommand"),
          new Entry("scheduler", "dev.muster.cli.server.SchedulerCommand"),
          new Entry("reaper", "dev.muster.cli.server.ReaperCommand"),
          new Entry("agent", "dev.muster.cli.server.AgentCommand"),
          new Entry("completion", "dev.muster.cli.CompletionCommand"));

  private CommandRegistry() {}

  /** Loads the command that the arguments name, or every command for help, an alias or a typo. */
  static List<CommandLine> loadFor(String[] args, CommandEnvironment environment) {
    List<Entry> named =
        ALL.stream().filter(entry -> args.length > 0 && entry.name().equals(args[0])).toList();
    return (named.isEmpty() ? ALL : named)
        .stream().map(entry -> create(entry, environment)).toList();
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
    command
        .subcommands()
        .values()
        .forEach(subcommand -> addHelpOption(subcommand.getCommandSpec()));
  }

  /** Passes the {@link CommandEnvironment} to each class whose constructor takes one. */
  private record EnvironmentFactory(CommandEnvironment environment) implements IFactory {
    @Override
    public <K> K create(Class<K> type) throws Exception {
      try {
        var constructor = type.getDeclaredConstructor(CommandEnvironment.class);
        constructor.setAccessible(true);
        return constructor.newInstance(environment);
      } catch (NoSuchMethodException e) {
        return CommandLine.defaultFactory().create(type);
      }
    }
  }
}
