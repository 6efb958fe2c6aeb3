package dev.muster.cli.host;

import static dev.muster.cli.CommandException.failure;
import static java.util.stream.Collectors.joining;

import dev.muster.cli.CommandException;
import dev.muster.cli.client.ArgumentConverters;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import picocli.CommandLine.ITypeConverter;

/**
 * Runs programs as root on another host, through the system's {@code ssh} with the user's own
 * settings. All share one connection, so a password or a touch of a key is asked for once.
 */
final class SshShell implements HostShell, AutoCloseable {
  private static final int SSH_FAILED = 255;
  private static final Duration LOCAL_TIMEOUT = Duration.ofSeconds(20);

  // The path is set again, since sudo's own may lack /usr/local/bin.
  private static final String AS_ROOT =
      "set -- env PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/snap/bin \"$@\"; "
          + "[ \"$(id -u)\" = 0 ] || set -- sudo -n -H \"$@\"; exec \"$@\"";

  private final HostShell local;
  private final String destination;
  private final Path controlFolder;

  SshShell(HostShell local, String destination) {
    this.local = local;
    this.destination = destination;
    try {
      // A socket's path must be short, and macOS's own temporary folder is not.
      controlFolder = Files.createTempDirectory(Path.of("/tmp"), "muster-ssh");
    } catch (IOException e) {
      throw failure("cannot make a folder in /tmp: " + e.getMessage());
    }
  }

  @Override
  public Result run(List<String> command, InputStream input, Duration timeout) {
    String line =
        Stream.concat(Stream.of("sh", "-c", AS_ROOT, "sh"), command.stream())
            .map(word -> "'" + word.replace("'", "'\\''") + "'")
            .collect(joining(" "));
    Result result = local.run(ssh("-T", "--", destination, line), input, timeout);
    if (result.exitCode() == SSH_FAILED)
      throw CommandException.unreachable("ssh to " + destination + " failed: " + result.err());
    return result;
  }

  /** The name or address that ssh connects to, which for an alias is in the user's settings. */
  Optional<String> hostName() {
    return local
        .run(ssh("-G", "--", destination), "", LOCAL_TIMEOUT)
        .out()
        .lines()
        .filter(line -> line.matches("hostname [\\w.:-]+"))
        .map(line -> line.substring("hostname ".length()))
        .findFirst();
  }

  private List<String> ssh(String... arguments) {
    List<String> command = new ArrayList<>(List.of("ssh"));
    for (String option :
        List.of(
            "ControlMaster=auto",
            "ControlPath=" + controlSocket(),
            "ControlPersist=60",
            "ConnectTimeout=20",
            "ServerAliveInterval=15",
            "RemoteCommand=none",
            "ClearAllForwardings=yes")) command.addAll(List.of("-o", option));
    command.addAll(List.of(arguments));
    return command;
  }

  private Path controlSocket() {
    return controlFolder.resolve("socket");
  }

  @Override
  public void close() {
    if (Files.exists(controlSocket())) {
      var unused = local.run(ssh("-O", "exit", "--", destination), "", LOCAL_TIMEOUT);
    }
    try {
      Files.deleteIfExists(controlSocket());
      Files.delete(controlFolder);
    } catch (IOException ignored) {
      // An empty folder in /tmp does no harm.
    }
  }

  /** Accepts what ssh takes for a host, and nothing that it would take for an option. */
  static final class Destination implements ITypeConverter<String> {
    @Override
    public String convert(String text) {
      if (text.matches("(ssh://)?(\\w[\\w.@-]*@)?[\\w\\[:][\\w.:\\[\\]-]*")) return text;
      throw ArgumentConverters.expected("USER@HOST, an alias or ssh://USER@HOST:PORT", text);
    }
  }
}
