package dev.muster.cli.console;

import static dev.muster.cli.CommandException.failure;
import static dev.muster.cli.CommandException.usageError;

import dev.muster.cli.BaseCommand;
import dev.muster.cli.ExitCode;
import dev.muster.console.ConsoleServer;
import dev.muster.trust.CertificateIdentity;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.function.Supplier;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "console",
    description = {
      "Serve the web console on loopback, and open it in a browser.",
      "It acts with your credential. Its link works once; press Enter for another."
    },
    footer = {"  muster console", "  muster console --no-browser --port 7390"})
final class ConsoleCommand extends BaseCommand implements Callable<Integer> {
  private static final int MAX_PORT = 65_535;
  private static final Duration INPUT_POLL_INTERVAL = Duration.ofMillis(200);

  @Option(names = "--port", paramLabel = "PORT", description = "Default: any free one.")
  private int port;

  @Option(names = "--no-browser", description = "Only print the link.")
  private boolean noBrowser;

  @Override
  public Integer call() throws InterruptedException {
    if (port < 0 || port > MAX_PORT) throw usageError("--port must be from 0 to " + MAX_PORT);
    var client = new GatewayClusterClient(environment);
    try (ConsoleServer console = ConsoleServer.start(client, port)) {
      CertificateIdentity user = client.identity();
      environment.printErr(
          "The console acts as %s (%s). This link works once; press Enter for another, or Ctrl-C to stop."
              .formatted(user.name(), user.role().displayName()));
      var browser = new BrowserLauncher(environment);
      Runnable onUse =
          () -> {
            browser.cleanUp();
            environment.printErr("A browser has signed in. If it is not yours, stop the console.");
          };
      String link = console.newLink(onUse);
      environment.print(link);
      if (!noBrowser) browser.open(link);
      printLinkOnEachLine(() -> console.newLink(onUse));
      new CountDownLatch(1).await();
    } catch (IOException e) {
      throw failure("cannot listen on port " + port + " of loopback: " + e.getMessage());
    }
    return ExitCode.DONE.number();
  }

  /** Polls, since a blocking read of the terminal would stop a process in the background. */
  private void printLinkOnEachLine(Supplier<String> links) throws InterruptedException {
    try {
      while (true) {
        if (environment.in().available() == 0) Thread.sleep(INPUT_POLL_INTERVAL.toMillis());
        else if (environment.in().read() == '\n') environment.print(links.get());
      }
    } catch (IOException noInput) {
      environment.printErr("There is no input, so a new link takes a new `muster console`.");
    }
  }
}
