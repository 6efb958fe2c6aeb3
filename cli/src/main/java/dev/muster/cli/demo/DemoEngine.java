package dev.muster.cli.demo;

import dev.muster.cli.CommandEnvironment;
import dev.muster.cli.CommandException;
import dev.muster.cli.ExitCode;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Finds a running Docker engine for the demo, or else installs and starts a private engine. */
final class DemoEngine {
  private final DemoFolder folder;
  private final CommandEnvironment environment;
  private final Path config;
  private final BackgroundProcess daemon;
  // Outside the home, because the home's path may be too long for a Unix socket.
  private final Path socketDir;

  DemoEngine(DemoFolder folder, CommandEnvironment environment) {
    this.folder = folder;
    this.environment = environment;
    config = folder.file("engine.json");
    daemon = new BackgroundProcess(folder, "engine", config.toString());
    socketDir = Path.of("/run/muster-demo-" + Integer.toHexString(folder.home().hashCode()));
  }

  DemoDockerClient findOrStart() throws IOException, InterruptedException {
    if (daemon.running()) return privateEngine();
    // The demo's containers are on the private engine, even if another engine answers by now.
    if (daemon.started() && DemoDockerClient.DEFAULT.isReachable()) {
      throw new CommandException(
          ExitCode.FAILED,
          "the demo's private engine has ended, and starting it again would break the networks of the one at "
              + DemoDockerClient.DEFAULT.address()
              + ". Stop that one first, or remove "
              + folder.home()
              + " to forget the demo.");
    }
    if (daemon.started()) return startPrivateEngine();
    Optional<DemoDockerClient> found = findReachable();
    if (found.isPresent()) return found.get();

    if (!PackageInstaller.canInstall()) {
      throw new CommandException(
          ExitCode.FAILED,
          ("no Docker engine answers at %s. Install and start Docker Engine or Docker Desktop (on Debian or Ubuntu: sudo apt-get install docker.io),"
                  + " let this user use it (the group docker), and try again.")
              .formatted(candidates().get(0).address()));
    }
    environment.printErr(
        "No Docker engine answers at "
            + candidates().get(0).address()
            + ", so the demo brings Debian's.");
    if (!new PackageInstaller(folder, environment)
        .install("docker.io", "iptables", "busybox-static", "iproute2", "nftables"))
      throw new CommandException(ExitCode.FAILED, "could not install an engine");
    // Under systemd, the package starts an engine. Two would undo each other's firewall rules.
    if (!DemoDockerClient.DEFAULT.isReachable()) return startPrivateEngine();
    environment.printErr("Using the engine at " + DemoDockerClient.DEFAULT.address());
    return DemoDockerClient.DEFAULT;
  }

  /**
   * Returns the engine that the demo started on. That engine has the demo's containers, whatever
   * $DOCKER_HOST names now.
   */
  DemoDockerClient resume(DemoDockerClient previous) throws IOException, InterruptedException {
    if (previous.isReachable()) return previous;
    if (previous.equals(privateEngine())) return findOrStart();
    throw new CommandException(
        ExitCode.FAILED,
        "the demo's containers are on the engine at "
            + previous.address()
            + ", which does not answer. Start it, and try again.");
  }

  /** Stops the private engine, if there is one. Its images and volumes stay. */
  void stop() throws IOException, InterruptedException {
    daemon.stop();
  }

  private Optional<DemoDockerClient> findReachable() {
    return candidates().stream().filter(DemoDockerClient::isReachable).findFirst();
  }

  private List<DemoDockerClient> candidates() {
    String given = environment.variables().getOrDefault("DOCKER_HOST", "");
    if (!given.isEmpty()) return List.of(new DemoDockerClient(given));
    Path desktop = environment.folder("DOCKER_CONFIG", ".docker").resolve("run/docker.sock");
    Optional<Path> rootless =
        Optional.ofNullable(environment.variables().get("XDG_RUNTIME_DIR"))
            .map(runtime -> Path.of(runtime, "docker.sock"));
    return Stream.concat(
            Stream.of(DemoDockerClient.DEFAULT, DemoDockerClient.at(desktop)),
            rootless.map(DemoDockerClient::at).stream())
        .toList();
  }

  private DemoDockerClient startPrivateEngine() throws IOException, InterruptedException {
    environment.printErr("Starting a private engine at " + privateEngine().address());
    Files.createDirectories(socketDir);
    var settings =
        new JsonObject()
            .put("hosts", List.of(privateEngine().address()))
            .put("data-root", folder.file("engine").toString())
            .put("exec-root", socketDir.toString())
            .put("pidfile", socketDir.resolve("dockerd.pid").toString())
            .put("containerd-namespace", "muster-demo")
            // Stacks bring their own networks, and the default bridge would be left behind.
            .put("bridge", "none");
    Files.writeString(config, settings.encodePrettily());
    var dockerd =
        new ProcessBuilder(
            Subprocesses.find("dockerd").map(Path::toString).orElse("dockerd"),
            "--config-file",
            config.toString());
    dockerd.environment().merge("PATH", "/usr/sbin:/sbin", (path, more) -> path + ":" + more);
    daemon.start(dockerd, privateEngine()::isReachable);
    return privateEngine();
  }

  private DemoDockerClient privateEngine() {
    return DemoDockerClient.at(socketDir.resolve("docker.sock"));
  }
}
