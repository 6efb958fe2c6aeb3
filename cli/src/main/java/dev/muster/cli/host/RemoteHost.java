package dev.muster.cli.host;

import static dev.muster.cli.CommandException.failure;

import com.google.common.hash.Hashing;
import com.google.common.io.MoreFiles;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.muster.cli.CommandEnvironment;
import dev.muster.cli.CommandException;
import dev.muster.cli.ExitCode;
import dev.muster.cli.HomeLocator;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** What the commands do to another host over SSH: probe it, install a package, and run Muster. */
final class RemoteHost implements AutoCloseable {
  private static final Duration INSTALL_TIMEOUT = Duration.ofMinutes(30);
  // Longer than `muster setup` waits by default, so that its explanation arrives.
  private static final Duration MUSTER_TIMEOUT = Duration.ofMinutes(10);

  private final CommandEnvironment environment;
  private final String destination;
  private final SshShell shell;

  RemoteHost(CommandEnvironment environment, String destination) {
    this.environment = environment;
    this.destination = destination;
    shell = new SshShell(new LocalShell(environment.variables()), destination);
  }

  HostFacts probe(List<String> gateways) {
    // Log in first, so that the wait for a password does not blur the reading of the clock.
    HostShell.Result login = shell.run(List.of("true"), "", MUSTER_TIMEOUT);
    if (!login.succeeded())
      throw failure(
          "cannot act as root on %s: %s\nLog in as root, or as a user whose sudo asks for no password."
              .formatted(destination, login.err()));
    return HostFacts.probe(shell, gateways, environment.clock());
  }

  void install(HostPackage hostPackage) {
    environment.printErr("Installing Muster " + hostPackage.version() + " on " + destination);
    Path file = hostPackage.file().get();
    try (InputStream content = Files.newInputStream(file)) {
      String digest = MoreFiles.asByteSource(file).hash(Hashing.sha256()).toString();
      List<String> command =
          List.of(
              "sh", "-c", HostFacts.script("install.sh"), "sh", hostPackage.kind().word(), digest);
      HostShell.Result result = shell.run(command, content, INSTALL_TIMEOUT);
      if (!result.succeeded())
        throw failure("the package was not installed on " + destination + ":\n" + result.err());
    } catch (IOException e) {
      throw failure("cannot read " + file + ": " + e.getMessage());
    }
  }

  /** Runs {@code muster} there, and returns the last line that it printed. */
  @CanIgnoreReturnValue
  String muster(List<String> arguments, String input) {
    return muster(arguments, input, Duration.ZERO);
  }

  /** The same, for a command that may itself wait for so long. */
  @CanIgnoreReturnValue
  String muster(List<String> arguments, String input, Duration wait) {
    // The service's own home, even if root has switched to another cluster or has a home too.
    String inServiceHome =
        "home=$(sed -n s/^MUSTER_HOME=//p /etc/default/muster 2>/dev/null | tail -n 1 | xargs); "
            + "MUSTER_HOME=${home:-"
            + HomeLocator.SERVICE_HOME
            + "} exec muster \"$@\"";
    List<String> command =
        Stream.concat(Stream.of("sh", "-c", inServiceHome, "sh"), arguments.stream()).toList();
    HostShell.Result result = shell.run(command, input, MUSTER_TIMEOUT.plus(wait));
    if (!result.succeeded())
      throw new CommandException(
          result.exitCode() == ExitCode.UNKNOWN.number() ? ExitCode.UNKNOWN : ExitCode.FAILED,
          "`muster %s` failed on %s:\n%s".formatted(arguments.get(0), destination, result.err()));
    return result.out().substring(result.out().lastIndexOf('\n') + 1);
  }

  Optional<String> hostName() {
    return shell.hostName();
  }

  @Override
  public void close() {
    shell.close();
  }

  @Override
  public String toString() {
    return destination;
  }
}
