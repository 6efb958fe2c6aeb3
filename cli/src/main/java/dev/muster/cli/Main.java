package dev.muster.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.muster.rules.PackageVersion;
import java.io.PrintWriter;
import java.security.GeneralSecurityException;
import java.security.KeyPairGenerator;
import java.text.SimpleDateFormat;
import java.util.Locale;
import javax.net.ssl.KeyManager;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManager;
import picocli.AutoComplete;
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
      "Commands use the cluster in $MUSTER_HOME, or else the one that `muster cluster ls` marks."
    })
public final class Main {
  Main() {}

  public static void main(String[] args) {
    // Some locales have digits of their own, which would end up in files, addresses and rules.
    Locale.setDefault(Locale.ROOT);
    // Picocli would load the classes of types that no option has.
    System.setProperty(
        "picocli.converters.excludes", "java.sql.*,java.time.(?!Duration$|Instant$).*");
    var warmUp = new Thread(Main::warmUp, "warm-up");
    warmUp.setDaemon(true);
    warmUp.start();
    System.exit(run(CommandEnvironment.ofProcess(), args));
  }

  /** Runs one command line, and returns its exit code. */
  public static int run(CommandEnvironment environment, String... args) {
    var commandLine = new CommandLine(new Main());
    CommandRegistry.addTo(commandLine, args, environment);
    commandLine
        .setOut(new PrintWriter(environment.out(), true, UTF_8))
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
    if (error instanceof UnmatchedArgumentException unknown) {
      boolean atTop = error.getCommandLine().getParent() == null;
      if (atTop && unknown.getUnmatched().get(0).matches("stack|service"))
        environment.printErr(
            "Leave that word out, as in 'muster deploy', 'muster ls' or 'muster rm --service'.");
      else if (!unknown.getSuggestions().isEmpty())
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
      String version =
          PackageVersion.running()
              .map(PackageVersion::text)
              .orElse(Main.class.getPackage().getImplementationVersion());
      return new String[] {"muster " + requireNonNullElse(version, "(not packaged)")};
    }
  }

  /** Loads the JDK's TLS and locale classes while the command line is being parsed. */
  private static void warmUp() {
    try {
      SSLContext context = SSLContext.getInstance("TLS");
      // Given null trust managers, the JDK would load every public CA certificate.
      context.init(new KeyManager[0], new TrustManager[0], null);
      context.createSSLEngine();
      KeyPairGenerator.getInstance("X25519").generateKeyPair();
      KeyPairGenerator.getInstance("EC").generateKeyPair();
    } catch (GeneralSecurityException e) {
      // A command that needs the missing algorithm will report the error itself.
    }
    // Protobuf parses an answer's timestamps with such a format.
    var unused = new SimpleDateFormat("yyyy", Locale.ENGLISH);
  }

  @Command(
      name = "completion",
      description = "Print a script that completes commands and options, in bash and zsh.",
      footer = {"  source <(muster completion)"})
  static final class Completion extends BaseCommand implements Runnable {
    @Override
    public void run() {
      var commandLine = new CommandLine(new Main());
      CommandRegistry.addTo(commandLine, new String[0], environment);
      environment.print(AutoComplete.bash("muster", commandLine).strip());
    }
  }
}
