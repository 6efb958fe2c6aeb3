package dev.muster.cli.server;

import static dev.muster.cli.CommandException.failure;

import dev.muster.cli.BaseCommand;
import dev.muster.cli.CommandException;
import dev.muster.cli.ExitCode;
import dev.muster.cli.logging.LoggingSetup;
import dev.muster.cli.server.ServerOptionConverters.Host;
import dev.muster.cli.server.ServerOptionConverters.LogFormat;
import dev.muster.cli.server.ServerOptionConverters.LogLevel;
import dev.muster.cli.server.ServerOptionConverters.PortNumber;
import dev.muster.trust.UnlockKey;
import io.vertx.core.Future;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Optional;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The base of commands that start services, print "ready", and run until a signal stops them. */
@Command(
    abbreviateSynopsis = true,
    showDefaultValues = true,
    defaultValueProvider = ServerOptionConverters.class,
    optionListHeading =
        "%nOptions, each also a variable (--metrics-port is MUSTER_METRICS_PORT):%n")
abstract class BaseServerCommand extends BaseCommand implements Callable<Integer> {
  @Option(
      names = "--metrics-address",
      order = 90,
      paramLabel = "IP",
      converter = Host.class,
      description = "Where health and metrics are served, in plain HTTP.")
  private String metricsAddress = HostAddresses.LOOPBACK;

  @Option(
      names = "--metrics-port",
      order = 91,
      paramLabel = "PORT",
      converter = PortNumber.class,
      description = "Their port; 0 turns them off.")
  private int metricsPort;

  @Option(
      names = "--log-format",
      order = 92,
      paramLabel = "FORMAT",
      defaultValue = "text",
      converter = LogFormat.class,
      description = "text or json.")
  private LoggingSetup.Format logFormat = LoggingSetup.Format.TEXT;

  @Option(
      names = "--log-level",
      order = 93,
      paramLabel = "LEVEL",
      defaultValue = "info",
      converter = LogLevel.class,
      description = "debug, info, warn or error.")
  private LoggingSetup.Threshold logLevel = LoggingSetup.Threshold.INFO;

  @Mixin private final UnlockKeyOption unlockKey = new UnlockKeyOption();

  BaseServerCommand(int metricsPort) {
    this.metricsPort = metricsPort;
  }

  /** Locks the parts of the home that this process uses, before anything is started. */
  void acquireLocks(ServerHome home) throws IOException {}

  /** Does the work that must succeed before any port is opened. */
  void prepare(ServerProcess server, ServerHome home) throws IOException {}

  /** Whether the command goes on to start its services once it has prepared. */
  boolean startsServices() {
    return true;
  }

  /** Blocks until the services are ready, and returns the text for the "ready:" line. */
  abstract String start(ServerProcess server, ServerHome home)
      throws IOException, InterruptedException;

  @Override
  public final Integer call() throws InterruptedException {
    LoggingSetup.configure(logFormat, logLevel);
    try {
      runInHome();
      return ExitCode.DONE.number();
    } catch (CommandException failure) {
      if (logFormat != LoggingSetup.Format.JSON) throw failure;
      LoggerFactory.getLogger(ServerProcess.class).error("{}", failure.getMessage());
      return failure.code().number();
    }
  }

  private void runInHome() throws InterruptedException {
    Path folder = environment.home();
    try {
      run(new ServerHome(folder));
    } catch (AccessDeniedException e) {
      throw failure("this user may not use " + e.getFile());
    } catch (NoSuchFileException e) {
      throw failure(e.getFile() + " is missing");
    } catch (IOException e) {
      throw failure("cannot use " + folder + ": " + e.getMessage());
    }
  }

  private void run(ServerHome home) throws IOException, InterruptedException {
    Optional<UnlockKey> key = unlockKey.check(home, environment);
    acquireLocks(home);
    if (key.isPresent()) UnlockKeyOption.apply(home, key.get());
    var server = new ServerProcess();
    prepare(server, home);
    if (!startsServices()) return;
    if (metricsPort != 0) server.startMonitoringServer(metricsAddress, metricsPort);
    // Add the hook before starting: a worker that waits for its manager is already running tasks.
    Runtime.getRuntime().addShutdownHook(new Thread(() -> shutDown(server), "muster-end"));
    try {
      String ready = start(server, home);
      server.ready();
      environment.print("ready: " + ready);
    } catch (IOException | RuntimeException e) {
      server.exitOnFailure(Future.failedFuture(e));
      throw e;
    }
    server.awaitFatalError();
  }

  /** Stops the services and sets the exit code, since the JVM's after a signal means failure. */
  private static void shutDown(ServerProcess server) {
    server.shutDown();
    Runtime.getRuntime().halt(server.exitCode().number());
  }

  /** This host's address, which both its gateway and its agent use. */
  static final class AdvertiseOption {
    @Option(
        names = "--advertise",
        order = 2,
        paramLabel = "IP",
        converter = Host.class,
        description =
            "The address that other hosts reach this one by; by default it is found. It is remembered.")
    private @Nullable String advertise;

    Optional<String> givenOrSaved(ServerHome home) throws IOException {
      return home.saveOrLoad("advertise", advertise);
    }
  }
}
