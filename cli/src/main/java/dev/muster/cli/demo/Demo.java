package dev.muster.cli.demo;

import com.google.protobuf.Message;
import com.google.protobuf.util.JsonFormat;
import dev.muster.api.v1.ListNetworksResponse;
import dev.muster.api.v1.ListServicesResponse;
import dev.muster.api.v1.Network;
import dev.muster.api.v1.Port;
import dev.muster.api.v1.Service;
import dev.muster.cli.CommandEnvironment;
import dev.muster.cli.CommandException;
import dev.muster.cli.ExitCode;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.util.List;
import java.util.Optional;

/**
 * Starts and stops the demo, by running the same commands that a user would type.
 */
final class Demo {
  private static final String STACK = "hello";
  private static final String LOOPBACK = "127.0.0.1";
  private static final int USUAL_PORT = 8080;

  private final DemoFolder folder;
  private final CommandEnvironment shell;
  private final DemoEngine engine;
  private final BackgroundProcess cluster;
  private final PackageInstaller packages;

  Demo(DemoFolder folder, CommandEnvironment shell) {
    this.folder = folder;
    this.shell = shell;
    packages = new PackageInstaller(folder, shell);
    engine = new DemoEngine(folder, shell);
    cluster = new BackgroundProcess(folder, "cluster", "up --name demo");
  }

  /**
   * Starts whatever is not running yet, and returns the example's URL.
   */
  String start() throws IOException, InterruptedException {
    boolean resumed = cluster.started();
    boolean founded = Files.exists(folder.home().resolve("format"));
    DemoDockerClient host = runCluster();
    if (founded && !resumed && !services().isEmpty()) {
      // Stopping the demo removes all stacks, so someone has used this home for other work since.
      cluster.stop();
      engine.stop();
      throw DemoFolder.notTheDemos(folder.home());
    }

    int port = (resumed ? publishedPort() : Optional.<Integer>empty()).orElseGet(Demo::freePort);
    ProcessBuilder deploy = muster("deploy", "-f", folder.unpack("compose.yaml").toString(), STACK);
    deploy.environment().put("HELLO_PORT", Integer.toString(port));
    if (provideImage(host)) {
      deploy.environment().put("HELLO_IMAGE", BusyboxImage.NAME);
      deploy.command().addAll(List.of("--resolve-image", "never"));
    }
    run(deploy, "the example did not start. `muster demo --stop` stops the demo's cluster");
    shell.tell(
        "Try `muster ls`, `muster logs hello` or `muster scale hello_web=3`. End with `muster demo --stop`.");
    return "http://" + LOOPBACK + ":" + port + "/";
  }

  void stop() throws IOException, InterruptedException {
    boolean started = cluster.started();
    if (started) {
      // Containers outlive the cluster's process, so restart it if it died, to remove them.
      var unused = runCluster();
      for (String stack : services().stream().map(Service::getStack).distinct().toList()) {
        run(
            muster("rm", stack),
            "the stack " + stack + " was not removed, so the demo's cluster still runs");
      }
      for (Network network :
          ask(ListNetworksResponse.newBuilder(), "network", "ls", "--json").getNetworksList()) {
        run(
            muster("network", "rm", network.getSpec().getName()),
            "a network was not removed, so the demo's cluster still runs");
      }
      cluster.stop();
      folder.forgetNode();
    }
    engine.stop();
    shell.tell(started ? "The demo is stopped." : "No demo is running.");
  }

  private DemoDockerClient runCluster() throws IOException, InterruptedException {
    Optional<DemoDockerClient> earlier =
        folder.read("docker-host").filter(address -> cluster.started()).map(DemoDockerClient::new);
    DemoDockerClient host = earlier.isPresent() ? engine.resume(earlier.get()) : engine.provide();
    folder.write("docker-host", host.address());
    if (cluster.running()) return host;

    if (PackageInstaller.installable() && !packages.install("iproute2", "nftables"))
      shell.tell("The demo goes on without them. Its networks will not reach other hosts.");
    shell.tell("Starting a cluster in " + folder.home());
    ProcessBuilder up =
        muster("up", "--name", "demo", "--advertise", LOOPBACK, "--listen", LOOPBACK);
    up.environment().put("DOCKER_HOST", host.address());
    cluster.start(up, () -> cluster.log().lines().anyMatch(line -> line.startsWith("ready")));
    return host;
  }

  /**
   * Returns whether the engine now has a local substitute for the example's public image.
   */
  private boolean provideImage(DemoDockerClient host) throws IOException, InterruptedException {
    if (BusyboxImage.provide(host)) return true;
    // busybox-static replaces the host's own busybox, so install it only as a last resort.
    return PackageInstaller.installable()
        && !publicImageRuns()
        && packages.install("busybox-static")
        && BusyboxImage.provide(host);
  }

  private boolean publicImageRuns() throws IOException, InterruptedException {
    shell.tell("Checking that the example's image can be pulled");
    ProcessBuilder plan = muster("plan", "-f", folder.file("compose.yaml").toString(), STACK);
    return Subprocesses.output(plan.redirectError(Redirect.DISCARD)).isPresent();
  }

  private List<Service> services() throws IOException, InterruptedException {
    return ask(ListServicesResponse.newBuilder(), "ls", "--json").getServicesList();
  }

  private <B extends Message.Builder> B ask(B answer, String... command)
      throws IOException, InterruptedException {
    String json =
        Subprocesses.output(muster(command).redirectError(Redirect.INHERIT))
            .orElseThrow(
                () ->
                    new CommandException(
                        ExitCode.UNREACHABLE,
                        "the demo's cluster does not answer; see " + folder.file("cluster.log")));
    JsonFormat.parser().merge(json, answer);
    return answer;
  }

  private Optional<Integer> publishedPort() throws IOException, InterruptedException {
    return services().stream()
        .filter(service -> service.getStack().equals(STACK))
        .flatMap(service -> service.getPortsList().stream())
        .map(Port::getPublished)
        .findFirst();
  }

  private static int freePort() {
    return tryPort(USUAL_PORT)
        .or(() -> tryPort(0))
        .orElseThrow(() -> new CommandException(ExitCode.FAILED, "no port is free on " + LOOPBACK));
  }

  private static Optional<Integer> tryPort(int port) {
    try (var socket = new ServerSocket(port, 0, InetAddress.getLoopbackAddress())) {
      return Optional.of(socket.getLocalPort());
    } catch (IOException taken) {
      return Optional.empty();
    }
  }

  private void run(ProcessBuilder command, String otherwise)
      throws IOException, InterruptedException {
    if (Subprocesses.run(command, shell) != 0)
      throw new CommandException(ExitCode.FAILED, otherwise);
  }

  private ProcessBuilder muster(String... arguments) {
    String launcher = System.getProperty("muster.launcher");
    if (launcher == null)
      throw new CommandException(
          ExitCode.USAGE, "run the demo with the muster script, not with java -jar");
    var command = new ProcessBuilder(launcher);
    command.command().addAll(List.of(arguments));
    command.environment().put("MUSTER_HOME", folder.home().toString());
    return command;
  }
}
