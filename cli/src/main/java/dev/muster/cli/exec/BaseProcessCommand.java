package dev.muster.cli.exec;

import static dev.muster.cli.CommandException.usageError;

import dev.muster.api.v1.ExecRequest;
import dev.muster.api.v1.ExecResponse;
import dev.muster.api.v1.ExecStart;
import dev.muster.cli.BaseCommand;
import dev.muster.cli.client.ArgumentConverters.NonBlank;
import dev.muster.cli.client.StreamingRpcClient;
import dev.muster.rest.ApiRoute;
import io.vertx.grpc.common.ServiceMethod;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import picocli.CommandLine.IModelTransformer;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;

/** The base of commands that connect the user's streams to a process in a container. */
abstract class BaseProcessCommand extends BaseCommand implements Callable<Integer> {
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

  /** Runs the process to its end, and copies its standard output to the given stream. */
  final ExecStreamCopier.Result relay(
      ApiRoute route,
      ServiceMethod<ExecResponse, ExecRequest> method,
      ExecStart.Builder start,
      OutputStream stdout,
      String ifLost) {
    start.setStdin(interactive).setTty(tty).setUser(user).setWorkingDir(workdir);
    for (String variable : variables) {
      String[] parts = variable.split("=", 2);
      String value = parts.length > 1 ? parts[1] : environment.variables().get(variable);
      if (value == null)
        throw usageError("--env " + variable + " has no value, and is not set here");
      start.putEnvironment(parts[0], value);
    }
    Optional<Terminal> terminal = terminal();
    try (var call = new StreamingRpcClient<>(environment, route, method, ifLost)) {
      return new ExecStreamCopier(environment, call, terminal, stdout).run(start);
    }
  }

  static ExecStart.Builder start(String target, List<String> words) {
    String first = words.isEmpty() ? "" : words.get(0);
    if (first.startsWith("-") && !first.equals("--"))
      throw usageError("'" + first + "' is no command: flags go before " + target);
    return ExecStart.newBuilder()
        .setTarget(target)
        .addAllCommand(first.equals("--") ? words.subList(1, words.size()) : words);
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
