package dev.muster.cli;

import java.util.Objects;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.IVersionProvider;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ParseResult;
import picocli.CommandLine.UnmatchedArgumentException;

/**
 * The entry point of {@code muster}: runs a subcommand, and maps its errors to exit codes.
 */
@Command(
    name = "muster",
    description =
        "Runs Compose and stack files on Docker hosts, and says what is really happening.",
    mixinStandardHelpOptions = true,
    versionProvider = Main.Version.class,
    synopsisSubcommandLabel = "COMMAND",
    commandListHeading = "%nCommands:%n",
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
  public static int run(CommandEnvironment shell, String... args) {
    var line = new CommandLine(new Main());
    CommandRegistry.neededFor(args, shell).forEach(line::addSubcommand);
    line.setOut(shell.helpWriter())
        .setExpandAtFiles(false)
        .setParameterExceptionHandler((fault, given) -> misused(shell, fault))
        .setExecutionExceptionHandler((cause, command, parsed) -> failed(shell, cause))
        .setExecutionStrategy(parsed -> execute(shell, parsed));
    return line.execute(args);
  }

  private static int execute(CommandEnvironment shell, ParseResult parsed) {
    if (!parsed.originalArgs().isEmpty()) return new CommandLine.RunLast().execute(parsed);
    shell.tell(
        parsed.commandSpec().commandLine().getUsageMessage(CommandLine.Help.Ansi.OFF).strip());
    return ExitCode.USAGE.number();
  }

  private static int misused(CommandEnvironment shell, ParameterException fault) {
    shell.tell("error: " + fault.getMessage());
    if (fault instanceof UnmatchedArgumentException unknown
        && fault.getCommandLine().getParent() == null
        && unknown.getUnmatched().get(0).matches("stack|service")) {
      shell.tell(
          "Leave that word out, as in 'muster deploy', 'muster ls' or 'muster rm --service'.");
    } else if (fault instanceof UnmatchedArgumentException unknown
        && !unknown.getSuggestions().isEmpty()) {
      shell.tell("Did you mean '" + unknown.getSuggestions().get(0) + "'?");
    }
    shell.tell("See '" + fault.getCommandLine().getCommandSpec().qualifiedName() + " --help'.");
    return ExitCode.USAGE.number();
  }

  private static int failed(CommandEnvironment shell, Exception cause) throws Exception {
    if (!(cause instanceof CommandException failure)) throw cause;
    if (!failure.getMessage().isEmpty()) shell.tell("error: " + failure.getMessage());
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
