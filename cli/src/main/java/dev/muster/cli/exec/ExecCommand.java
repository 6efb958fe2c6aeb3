package dev.muster.cli.exec;

import static dev.muster.cli.CommandException.usageError;

import dev.muster.api.v1.ExecStart;
import dev.muster.api.v1.MusterGrpcClient;
import dev.muster.cli.BaseCommand;
import dev.muster.cli.client.ArgumentConverters.NonBlank;
import dev.muster.cli.client.StreamingRpcClient;
import dev.muster.rest.ApiRoute;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.IModelTransformer;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "exec",
    description = {
      "Run a command in a task, on whichever node it is, and exit with its exit code.",
      "Flags go before TARGET. All that follows it belongs to the command."
    },
    modelTransformer = ExecCommand.FlagsFirst.class,
    footer = {
      "  muster exec -it shop_web sh",
      "  muster exec shop_web.2 ls -l /data",
      "  muster exec -i -u postgres shop_db psql < dump.sql"
    })
final class ExecCommand extends BaseCommand implements Callable<Integer> {
  @Option(
      names = {"-i", "--interactive"},
      description = "Pass standard input on.")
  private boolean interactive;

  @Option(
      names = {"-t", "--tty"},
      description = "Give the command a terminal.")
  private boolean tty;

  @Option(
      names = {"-u", "--user"},
      paramLabel = "USER",
      converter = NonBlank.class,
      description = "A name or id, or USER:GROUP. Default: the container's.")
  private String user = "";

  @Option(
      names = {"-w", "--workdir"},
      paramLabel = "DIR",
      converter = NonBlank.class,
      description = "Where it runs. Default: the container's working directory.")
  private String workdir = "";

  @Option(
      names = {"-e", "--env"},
      paramLabel = "NAME=VALUE",
      description = "Set a variable. NAME alone takes the value from here. Repeatable.")
  private List<String> variables = new ArrayList<>();

  @Parameters(
      index = "0",
      paramLabel = "TARGET",
      converter = NonBlank.class,
      description = "A task, or a service for one of its running tasks.")
  private String target = "";

  @Parameters(
      index = "1..*",
      arity = "1..*",
      paramLabel = "COMMAND",
      description = "The program and its arguments.")
  private List<String> commandWords = new ArrayList<>();

  @Override
  public Integer call() {
    ExecStart.Builder start =
        ExecStart.newBuilder()
            .setTarget(target)
            .addAllCommand(command())
            .setStdin(interactive)
            .setTty(tty)
            .setUser(user)
            .setWorkingDir(workdir);
    for (String variable : variables) {
      String[] parts = variable.split("=", 2);
      String value = parts.length > 1 ? parts[1] : environment.variables().get(variable);
      if (value == null)
        throw usageError("--env " + variable + " has no value, and is not set here");
      start.putEnvironment(parts[0], value);
    }
    Optional<Terminal> terminal = terminal();
    try (var call =
        new StreamingRpcClient<>(
            environment,
            ApiRoute.EXEC,
            MusterGrpcClient.Exec,
            "the command may still be running")) {
      return new ExecStreamCopier(environment, call, terminal).run(start);
    }
  }

  private List<String> command() {
    String first = commandWords.get(0);
    if (first.equals("--")) return commandWords.subList(1, commandWords.size());
    if (first.startsWith("-"))
      throw usageError("'" + first + "' is no command: flags go before " + target);
    return commandWords;
  }

  private Optional<Terminal> terminal() {
    if (!tty) return Optional.empty();
    if (!interactive) return Terminal.ofAnyStream();
    Optional<Terminal> input = Terminal.ofInput();
    if (input.isEmpty())
      throw usageError("-i with -t needs a terminal as standard input; for a pipe, drop -t");
    return input;
  }

  static final class FlagsFirst implements IModelTransformer {
    @Override
    public CommandSpec transform(CommandSpec command) {
      command.parser().stopAtPositional(true);
      return command;
    }
  }
}
