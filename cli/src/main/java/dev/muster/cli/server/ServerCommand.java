package dev.muster.cli.server;

import dev.muster.cli.CommandEnvironment;
import dev.muster.cli.CommandException;
import dev.muster.cli.ExitCode;
import io.vertx.core.Future;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import org.slf4j.LoggerFactory;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

/** The base of commands that start services, print "ready", and run until a signal stops them. */
@Command(
    sortOptions = false,
    abbreviateSynopsis = true,
    showDefaultValues = true,
    defaultValueProvider = ServerOptionConverters.class,
    optionListHeading =
        "%nOptions, each also a variable (--metrics-port is MUSTER_METRICS_PORT):%n",
    footerHeading = "%nExamples:%n")
abstract class ServerCommand implements Callable<Integer> {
  final CommandEnvironment environment;

  @Mixin private final MonitoringOptions monitoring;

  ServerCommand(CommandEnvironment environment, int metricsPort) {
    this.environment = environment;
    monitoring = new MonitoringOptions(metricsPort);
  }

  /** Locks the parts of the home that this process uses, before anything is started. */
  void acquireLocks(ServerHome home) throws IOException {}

  /** Does the work that must succeed before any port is opened. */
  void prepare(ServerProcess server, ServerHome home) throws IOException {}

  /** Blocks until the services are ready, and returns the text for the "ready:" line. */
  abstract String start(ServerProcess server, ServerHome home)
      throws IOException, InterruptedException;

  @Override
  public final Integer call() throws InterruptedException {
    monitoring.configureLog();
    try {
      runInHome();
      return ExitCode.DONE.number();
    } catch (CommandException failure) {
      if (!monitoring.logsJson()) throw failure;
      LoggerFactory.getLogger(ServerProcess.class).error("{}", failure.getMessage());
      return failure.code().number();
    }
  }

  private void runInHome() throws InterruptedException {
    Path folder = environment.folder("MUSTER_HOME", ".muster");
    try {
      run(new ServerHome(folder));
    } catch (AccessDeniedException e) {
      throw new CommandException(ExitCode.FAILED, "this user may not use " + e.getFile());
    } catch (NoSuchFileException e) {
      throw new CommandException(ExitCode.FAILED, e.getFile() + " is missing");
    } catch (IOException e) {
      throw new CommandException(ExitCode.FAILED, "cannot use " + folder + ": " + e.getMessage());
    }
  }

  private void run(ServerHome home) throws IOException, InterruptedException {
    acquireLocks(home);
    var server = new ServerProcess();
    prepare(server, home);
    monitoring.listen(server);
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

  /**
   * Stops the services and sets the exit code. The JVM's code after a signal would mean failure.
   */
  private static void shutDown(ServerProcess server) {
    server.shutDown();
    Runtime.getRuntime().halt(server.exitCode().number());
  }
}
