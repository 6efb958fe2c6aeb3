package dev.muster.cli.demo;

import static dev.muster.cli.CommandException.failure;

import dev.muster.cli.CommandEnvironment;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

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
      throw failure(
          "the demo's private engine has ended, and starting it again would break the networks of the one at %s. Stop that one first, or remove %s to forget the demo."
              .formatted(DemoDockerClient.DEFAULT.address(), folder.home()));
    }
    if (daemon.started()) return startPrivateEngine();
    List<DemoDockerClient> candidates = candidates();
    for (DemoDockerClient candidate : candidates) {
      if (candidate.isReachable()) return candidate;
    }
    String address = candidates.get(0).address();
    if (!Subprocesses.canInstallPackages()) {
      throw failure(
          ("no Docker engine answers at %s. Install and start Docker Engine or Docker Desktop (on Debian or Ubuntu: sudo apt-get install docker.io),"
                  + " let this user use it (the group docker), and try again.")
              .formatted(address));
    }
    environment.printErr(
        "No Docker engine answers at " + address + ", so the demo brings Debian's.");
    if (!Subprocesses.installPackages(
        folder, environment, "docker.io", "iptables", "busybox-static", "iproute2", "nftables"))
      throw failure("could not install an engine");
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
    throw failure(
        "the demo's containers are on the engine at "
            + previous.address()
            + ", which does not answer. Start it, and try again.");
  }

  /** Stops the private engine, if there is one. Its images and volumes stay. */
  void stop() throws IOException, InterruptedException {
    daemon.stop();
  }

  private List<DemoDockerClient> candidates() {
    String given = environment.variable("DOCKER_HOST");
    if (!given.isEmpty()) return List.of(new DemoDockerClient(given));
    Path desktop = environment.dockerConfigFolder().resolve("run/docker.sock");
    var candidates =
        new ArrayList<>(List.of(DemoDockerClient.DEFAULT, DemoDockerClient.at(desktop)));
    String rootless = environment.variables().get("XDG_RUNTIME_DIR");
    if (rootless != null) candidates.add(DemoDockerClient.at(Path.of(rootless, "docker.sock")));
    return candidates;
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
    String program = Subprocesses.find("dockerd").map(Path::toString).orElse("dockerd");
    var dockerd = new ProcessBuilder(program, "--config-file", config.toString());
    dockerd.environment().merge("PATH", "/usr/sbin:/sbin", (path, more) -> path + ":" + more);
    daemon.start(dockerd, privateEngine()::isReachable);
    return privateEngine();
  }

  private DemoDockerClient privateEngine() {
    return DemoDockerClient.at(socketDir.resolve("docker.sock"));
  }
}
