package dev.muster.cli.exec;

import dev.muster.api.v1.ExecStart;
import dev.muster.cli.CommandEnvironment;
import dev.muster.cli.CommandException;
import dev.muster.cli.ExitCode;
import dev.muster.cli.client.ArgumentConverters;
import dev.muster.cli.client.ExecCall;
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
    sortOptions = false,
    sortSynopsis = false,
    modelTransformer = ExecCommand.FlagsFirst.class,
    footerHeading = "%nExamples:%n",
    footer = {
      "  muster exec -it shop_web sh",
      "  muster exec shop_web.2 ls -l /data",
      "  muster exec -i -u postgres shop_db psql < dump.sql"
    })
final class ExecCommand implements Callable<Integer> {
  private final CommandEnvironment shell;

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
      converter = ArgumentConverters.Name.class,
      description = "A name or id, or USER:GROUP. Default: the container's.")
  private String user = "";

  @Option(
      names = {"-w", "--workdir"},
      paramLabel = "DIR",
      converter = ArgumentConverters.Name.class,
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
      converter = ArgumentConverters.Name.class,
      description = "A task, or a service for one of its running tasks.")
  private String target = "";

  @Parameters(
      index = "1..*",
      arity = "1..*",
      paramLabel = "COMMAND",
      description = "The program and its arguments.")
  private List<String> words = new ArrayList<>();

  ExecCommand(CommandEnvironment shell) {
    this.shell = shell;
  }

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
      String value = parts.length > 1 ? parts[1] : shell.environment().get(variable);
      if (value == null) throw usage("--env " + variable + " has no value, and is not set here");
      start.putEnvironment(parts[0], value);
    }
    Optional<Terminal> terminal = terminal();
    try (var call = new ExecCall(shell.folder("MUSTER_HOME", ".muster"))) {
      return new ExecStreamCopier(shell, call, terminal).hold(start);
    }
  }

  private List<String> command() {
    String first = words.get(0);
    if (first.equals("--")) return words.subList(1, words.size());
    if (first.startsWith("-"))
      throw usage("'" + first + "' is no command: flags go before " + target);
    return words;
  }

  private Optional<Terminal> terminal() {
    if (!tty) return Optional.empty();
    if (!interactive) return Terminal.controlling();
    return Optional.of(
        Terminal.ofInput()
            .orElseThrow(
                () ->
                    usage(
                        "-i with -t needs a terminal as standard input, and stty; for a pipe, drop -t")));
  }

  private static CommandException usage(String message) {
    return new CommandException(ExitCode.USAGE, message);
  }

  static final class FlagsFirst implements IModelTransformer {
    @Override
    public CommandSpec transform(CommandSpec command) {
      command.parser().stopAtPositional(true);
      return command;
    }
  }
}
