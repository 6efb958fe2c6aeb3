package dev.muster.cli;

import java.util.Objects;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.IVersionProvider;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ParseResult;
import picocli.CommandLine.UnmatchedArgumentException;

/** The entry point of {@code muster}: runs a subcommand, and maps its errors to exit codes. */
@Command(
    name = "muster",
    description =
        "Runs Compose and stack files on Docker hosts, and says what is really happening.",
    mixinStandardHelpOptions = true,
    versionProvider = Main.Version.class,
    synopsisSubcommandLabel = "COMMAND",
    commandListHeading = "",
    exitCodeListHeading = "%nExit codes:%n",
    exitCodeList = {
      "0:done",
      "1:failed",
      "2:bad usage or input file",
      "3:cluster unreachable, or access refused",
      "4:timed out, or outcome unknown: the change may still land",
      "5:plan --exit-code found changes"
    },
    footerHeading = "%nExamples:%n",
    footer = {
      "  muster up",
      "  muster deploy -f compose.yaml shop",
      "  muster why shop",
      "  muster deploy --help",
      "",
      "Commands find the cluster in $MUSTER_HOME (default: ~/.muster)."
    })
public final class Main {
  Main() {}

  public static void main(String[] args) {
    TlsWarmUp.start();
    System.exit(run(CommandEnvironment.ofProcess(), args));
  }

  /** Runs one command line, and returns its exit code. */
  public static int run(CommandEnvironment environment, String... args) {
    var commandLine = new CommandLine(new Main());
    CommandRegistry.addTo(commandLine, args, environment);
    commandLine
        .setOut(environment.helpWriter())
        .setExpandAtFiles(false)
        .setParameterExceptionHandler((error, arguments) -> handleUsageError(environment, error))
        .setExecutionExceptionHandler((cause, command, parsed) -> handleFailure(environment, cause))
        .setExecutionStrategy(parsed -> execute(environment, parsed));
    return commandLine.execute(args);
  }

  private static int execute(CommandEnvironment environment, ParseResult parsed) {
    if (!parsed.originalArgs().isEmpty()) return new CommandLine.RunLast().execute(parsed);
    environment.printErr(
        parsed.commandSpec().commandLine().getUsageMessage(CommandLine.Help.Ansi.OFF).strip());
    return ExitCode.USAGE.number();
  }

  private static int handleUsageError(CommandEnvironment environment, ParameterException error) {
    environment.printErr("error: " + error.getMessage());
    if (error instanceof UnmatchedArgumentException unknown
        && error.getCommandLine().getParent() == null
        && unknown.getUnmatched().get(0).matches("stack|service")) {
      environment.printErr(
          "Leave that word out, as in 'muster deploy', 'muster ls' or 'muster rm --service'.");
    } else if (error instanceof UnmatchedArgumentException unknown
        && !unknown.getSuggestions().isEmpty()) {
      environment.printErr("Did you mean '" + unknown.getSuggestions().get(0) + "'?");
    }
    environment.printErr(
        "See '" + error.getCommandLine().getCommandSpec().qualifiedName() + " --help'.");
    return ExitCode.USAGE.number();
  }

  private static int handleFailure(CommandEnvironment environment, Exception cause)
      throws Exception {
    if (!(cause instanceof CommandException failure)) throw cause;
    if (!failure.getMessage().isEmpty()) environment.printErr("error: " + failure.getMessage());
    return failure.code().number();
  }

  static final class Version implements IVersionProvider {
    @Override
    public String[] getVersion() {
      String version = Main.class.getPackage().getImplementationVersion();
      return new String[] {"muster " + Objects.requireNonNullElse(version, "(not packaged)")};
    }
  }
}
