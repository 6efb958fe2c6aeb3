package dev.muster.lab;

import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * A set of Linux namespaces (network, PID, mount and host name) that acts as one machine. The
 * namespaces are anonymous, so many runs can share a real machine, and none outlives the JVM that
 * made it.
 */
final class NamespaceSandbox implements AutoCloseable {
  private final CleanupScopes scopes;
  private final Path folder;
  private final RunningCommand init;
  private long pid;

  NamespaceSandbox(CleanupScopes scopes, Path labFolder, String name) {
    this.scopes = scopes;
    folder = Unchecked.call(() -> Files.createDirectory(labFolder.resolve(name)));
    var unshare = List.of("unshare", "--net", "--uts", "--pid", "--mount-proc", "--kill-child");
    init = new Command(scopes, unshare, folder, script("machine.sh", name)).converse().awaitReady();
    pid = init.pid();
  }

  /** Gives it systemd, sshd and system folders of its own. Call it before anything else. */
  void boot(String labName, String sshdFolder, Path log) {
    RunningCommand system =
        command("unshare", "--pid", "--mount-proc", "--kill-child")
            .with(script("boot.sh", labName).toArray(String[]::new))
            .with(sshdFolder)
            .serve(log);
    Supplier<Optional<ProcessHandle>> entry =
        () ->
            ProcessHandle.of(system.pid()).stream()
                .flatMap(ProcessHandle::descendants)
                .filter(process -> process.info().command().orElse("").endsWith("/sleep"))
                .findAny();
    system.await("a boot", () -> entry.get().isPresent());
    pid = entry.get().orElseThrow().pid();
    system.await("sshd", () -> !command("ss", "-Hlnt", "sport", "22").run().stdout().isBlank());
  }

  static List<String> script(String name, String argument) {
    Path file = Unchecked.call(() -> Path.of(NamespaceSandbox.class.getResource(name).toURI()));
    return List.of("bash", file.toString(), argument);
  }

  Command command(String... words) {
    var nsenter = List.of("nsenter", "--target", "" + pid, "--net", "--uts", "--pid", "--mount");
    return new Command(scopes, nsenter, folder, List.of(words));
  }

  void shell(String line) {
    command("sh", "-ec", line).run().succeeded();
  }

  /** Joins the two machines with a cable, whose ends get these names. */
  void connect(String end, NamespaceSandbox other, String otherEnd) {
    // Only the real machine knows both by their process ids.
    var nsenter = List.of("nsenter", "--target", "" + pid, "--net");
    var add =
        List.of(
            "ip",
            "link",
            "add",
            end,
            "type",
            "veth",
            "peer",
            "name",
            otherEnd,
            "netns",
            "" + other.pid);
    new Command(scopes, nsenter, folder, add).run().succeeded();
  }

  /** A folder that the tests and every machine see under the same path. */
  Path folder() {
    return folder;
  }

  /** Where the tests find a file that lies below a mount of this machine's own. */
  Path reach(Path file) {
    return Path.of("/proc/" + pid + "/root" + file.toAbsolutePath());
  }

  Path write(String name, byte[] content) {
    Path file = folder.resolve(name);
    return Unchecked.call(
        () -> {
          Files.createDirectories(file.getParent());
          return Files.write(file, content);
        });
  }

  Path write(String name, String text) {
    return write(name, text.getBytes(StandardCharsets.UTF_8));
  }

  @Override
  public void close() {
    init.hangUp();
  }
}
