package dev.muster.cli.demo;

import dev.muster.cli.ExitCode;
import dev.muster.cli.Failure;
import dev.muster.cli.Shell;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** The engine that the demo runs on: one that answers, or else a private one. */
final class DemoEngine {
  private final DemoFolder folder;
  private final Shell shell;
  private final Path config;
  private final Daemon daemon;
  // A socket's path must be short, and a home's need not be.
  private final Path sockets;

  DemoEngine(DemoFolder folder, Shell shell) {
    this.folder = folder;
    this.shell = shell;
    config = folder.file("engine.json");
    daemon = new Daemon(folder, "engine", config.toString());
    sockets = Path.of("/run/muster-demo-" + Integer.toHexString(folder.home().hashCode()));
  }

  DockerHost provide() throws IOException, InterruptedException {
    if (daemon.running()) return own();
    // The demo's containers are on the private engine, whatever else answers by now.
    if (daemon.started() && DockerHost.DEFAULT.answers()) {
      throw new Failure(
          ExitCode.FAILED,
          "the demo's private engine has ended, and starting it again would break the networks of the one at "
              + DockerHost.DEFAULT.address()
              + ". Stop that one first, or remove "
              + folder.home()
              + " to forget the demo.");
    }
    if (daemon.started()) return startOwn();
    Optional<DockerHost> found = answering();
    if (found.isPresent()) return found.get();

    if (!Packages.installable()) {
      throw new Failure(
          ExitCode.FAILED,
          ("no Docker engine answers at %s. Install and start Docker Engine or Docker Desktop (on Debian or Ubuntu: sudo apt-get install docker.io),"
                  + " let this user use it (the group docker), and try again.")
              .formatted(candidates().get(0).address()));
    }
    shell.tell(
        "No Docker engine answers at "
            + candidates().get(0).address()
            + ", so the demo brings Debian's.");
    if (!new Packages(folder, shell)
        .install("docker.io", "iptables", "busybox-static", "iproute2", "nftables"))
      throw new Failure(ExitCode.FAILED, "could not install an engine");
    // Under systemd the package has started one, and two would undo each other's firewall rules.
    if (!DockerHost.DEFAULT.answers()) return startOwn();
    shell.tell("Using the engine at " + DockerHost.DEFAULT.address());
    return DockerHost.DEFAULT;
  }

  /**
   * The engine that a demo began on, which holds its containers whatever this shell's engine is.
   */
  DockerHost resume(DockerHost earlier) throws IOException, InterruptedException {
    if (earlier.answers()) return earlier;
    if (earlier.equals(own())) return provide();
    throw new Failure(
        ExitCode.FAILED,
        "the demo's containers are on the engine at "
            + earlier.address()
            + ", which does not answer. Start it, and try again.");
  }

  /** Stops the private engine, if there is one. Its images and volumes stay. */
  void stop() throws IOException, InterruptedException {
    daemon.stop();
  }

  private Optional<DockerHost> answering() {
    return candidates().stream().filter(DockerHost::answers).findFirst();
  }

  private List<DockerHost> candidates() {
    String given = shell.environment().getOrDefault("DOCKER_HOST", "");
    if (!given.isEmpty()) return List.of(new DockerHost(given));
    Path desktop = shell.folder("DOCKER_CONFIG", ".docker").resolve("run/docker.sock");
    Optional<Path> rootless =
        Optional.ofNullable(shell.environment().get("XDG_RUNTIME_DIR"))
            .map(runtime -> Path.of(runtime, "docker.sock"));
    return Stream.concat(
            Stream.of(DockerHost.DEFAULT, DockerHost.at(desktop)),
            rootless.map(DockerHost::at).stream())
        .toList();
  }

  private DockerHost startOwn() throws IOException, InterruptedException {
    shell.tell("Starting a private engine at " + own().address());
    Files.createDirectories(sockets);
    var settings =
        new JsonObject()
            .put("hosts", List.of(own().address()))
            .put("data-root", folder.file("engine").toString())
            .put("exec-root", sockets.toString())
            .put("pidfile", sockets.resolve("dockerd.pid").toString())
            .put("containerd-namespace", "muster-demo")
            // Stacks bring their own networks, and the default bridge would be left behind.
            .put("bridge", "none");
    Files.writeString(config, settings.encodePrettily());
    var dockerd =
        new ProcessBuilder(
            Programs.find("dockerd").map(Path::toString).orElse("dockerd"),
            "--config-file",
            config.toString());
    dockerd.environment().merge("PATH", "/usr/sbin:/sbin", (path, more) -> path + ":" + more);
    daemon.start(dockerd, own()::answers);
    return own();
  }

  private DockerHost own() {
    return DockerHost.at(sockets.resolve("docker.sock"));
  }
}
