package dev.muster.cli.demo;

import static dev.muster.cli.CommandException.failure;
import static dev.muster.cli.CommandException.unreachable;
import static dev.muster.cli.CommandException.usageError;

import com.google.protobuf.Message;
import com.google.protobuf.util.JsonFormat;
import dev.muster.api.v1.ListNetworksResponse;
import dev.muster.api.v1.ListServicesResponse;
import dev.muster.api.v1.Network;
import dev.muster.api.v1.Port;
import dev.muster.api.v1.Service;
import dev.muster.cli.CommandEnvironment;
import dev.muster.cli.HomeLocator;
import dev.muster.cli.client.CredentialVariable;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.util.List;
import java.util.Optional;

/** Starts and stops the demo, by running the same commands that a user would type. */
final class Demo {
  private static final String STACK = "hello";
  private static final String LOOPBACK = "127.0.0.1";
  private static final int PREFERRED_PORT = 8080;

  private final DemoFolder folder;
  private final CommandEnvironment environment;
  private final DemoEngine engine;
  private final BackgroundProcess cluster;
  private final BackgroundProcess console;

  Demo(DemoFolder folder, CommandEnvironment environment) {
    this.folder = folder;
    this.environment = environment;
    engine = new DemoEngine(folder, environment);
    cluster = new BackgroundProcess(folder, "cluster", "up --name demo");
    console = new BackgroundProcess(folder, "console", "console --no-browser");
  }

  /** Starts whatever is not running yet, and returns the example's URL. */
  String start() throws IOException, InterruptedException {
    boolean resumed = cluster.started();
    boolean clusterExists = Files.exists(folder.home().resolve("format"));
    DemoDockerClient docker = ensureClusterRunning();
    if (clusterExists && !resumed && !services().isEmpty()) {
      // Stopping the demo removes all stacks, so someone has used this home for other work since.
      cluster.stop();
      engine.stop();
      throw DemoFolder.foreignClusterError(folder.home());
    }

    int port = (resumed ? publishedPort() : Optional.<Integer>empty()).orElseGet(Demo::freePort);
    ProcessBuilder deploy =
        musterCommand("deploy", "-f", folder.unpack("compose.yaml").toString(), STACK);
    deploy.environment().put("HELLO_PORT", Integer.toString(port));
    if (ensureLocalImage(docker)) {
      deploy.environment().put("HELLO_IMAGE", BusyboxImage.NAME);
      deploy.command().addAll(List.of("--resolve-image", "never"));
    }
    run(deploy, "the example did not start. `muster demo --stop` stops the demo's cluster");
    environment.printErr("The console, by a link that works once: " + startConsole());
    environment.printErr(
        "Try `muster ls`, `muster logs hello` or `muster scale hello_web=3`. End with `muster demo --stop`.");
    return "http://" + LOOPBACK + ":" + port + "/";
  }

  void stop() throws IOException, InterruptedException {
    console.stop();
    boolean started = cluster.started();
    if (started) {
      // Containers outlive the cluster's process, so restart it if it died, to remove them.
      var unused = ensureClusterRunning();
      for (List<String> removal : removals(services())) {
        String error =
            "`muster " + String.join(" ", removal) + "` failed, so the demo's cluster still runs";
        run(musterCommand(removal.toArray(String[]::new)), error);
      }
      var networks = query(ListNetworksResponse.newBuilder(), "network", "ls", "--json");
      for (Network network : networks.getNetworksList()) {
        ProcessBuilder removal = musterCommand("network", "rm", network.getSpec().getName());
        run(removal, "a network was not removed, so the demo's cluster still runs");
      }
      cluster.stop();
      folder.clearNodeSettings();
      folder.markStopped();
    }
    engine.stop();
    environment.printErr(started ? "The demo is stopped." : "No demo is running.");
  }

  /** Returns the link of a new console. An earlier one's link may have been used. */
  private String startConsole() throws IOException, InterruptedException {
    console.stop();
    console.start(musterCommand("console", "--no-browser"), () -> consoleLink().isPresent());
    return consoleLink().orElseThrow();
  }

  private Optional<String> consoleLink() throws IOException {
    return console.log().lines().filter(line -> line.startsWith("http://")).findFirst();
  }

  /** The commands that remove these services. One from `docker service create` has no stack. */
  static List<List<String>> removals(List<Service> services) {
    return services.stream()
        .map(
            service ->
                service.getStack().isEmpty()
                    ? List.of("rm", "--service", service.getName())
                    : List.of("rm", service.getStack()))
        .distinct()
        .toList();
  }

  private DemoDockerClient ensureClusterRunning() throws IOException, InterruptedException {
    Optional<DemoDockerClient> previous =
        folder.read("docker-host").filter(address -> cluster.started()).map(DemoDockerClient::new);
    DemoDockerClient docker =
        previous.isPresent() ? engine.resume(previous.get()) : engine.findOrStart();
    folder.write("docker-host", docker.address());
    if (cluster.running()) return docker;

    if (Subprocesses.canInstallPackages()
        && !Subprocesses.installPackages(folder, environment, "iproute2", "nftables"))
      environment.printErr(
          "The demo goes on without them. Its networks will not reach other hosts.");
    environment.printErr("Starting a cluster in " + folder.home());
    ProcessBuilder up =
        musterCommand("up", "--name", "demo", "--advertise", LOOPBACK, "--listen", LOOPBACK);
    up.environment().put("DOCKER_HOST", docker.address());
    cluster.start(up, () -> cluster.log().lines().anyMatch(line -> line.startsWith("ready")));
    return docker;
  }

  /** Returns whether the engine now has a local substitute for the example's public image. */
  private boolean ensureLocalImage(DemoDockerClient docker)
      throws IOException, InterruptedException {
    if (BusyboxImage.ensureImported(docker)) return true;
    // busybox-static replaces the host's own busybox, so install it only as a last resort.
    return Subprocesses.canInstallPackages()
        && !publicImageRuns()
        && Subprocesses.installPackages(folder, environment, "busybox-static")
        && BusyboxImage.ensureImported(docker);
  }

  private boolean publicImageRuns() throws IOException, InterruptedException {
    environment.printErr("Checking that the example's image can be pulled");
    ProcessBuilder plan =
        musterCommand("plan", "-f", folder.file("compose.yaml").toString(), STACK);
    return Subprocesses.output(plan.redirectError(Redirect.DISCARD)).isPresent();
  }

  private List<Service> services() throws IOException, InterruptedException {
    return query(ListServicesResponse.newBuilder(), "ls", "--json").getServicesList();
  }

  private <B extends Message.Builder> B query(B response, String... command)
      throws IOException, InterruptedException {
    Optional<String> json =
        Subprocesses.output(musterCommand(command).redirectError(Redirect.INHERIT));
    if (json.isEmpty())
      throw unreachable("the demo's cluster does not answer; see " + folder.file("cluster.log"));
    JsonFormat.parser().merge(json.get(), response);
    return response;
  }

  private Optional<Integer> publishedPort() throws IOException, InterruptedException {
    return services().stream()
        .filter(service -> service.getStack().equals(STACK))
        .flatMap(service -> service.getPortsList().stream())
        .map(Port::getPublished)
        .findFirst();
  }

  private static int freePort() {
    return tryPort(PREFERRED_PORT)
        .or(() -> tryPort(0))
        .orElseThrow(() -> failure("no port is free on " + LOOPBACK));
  }

  private static Optional<Integer> tryPort(int port) {
    try (var socket = new ServerSocket(port, 0, InetAddress.getLoopbackAddress())) {
      return Optional.of(socket.getLocalPort());
    } catch (IOException taken) {
      return Optional.empty();
    }
  }

  private void run(ProcessBuilder command, String errorMessage)
      throws IOException, InterruptedException {
    if (Subprocesses.run(command, environment) != 0) throw failure(errorMessage);
  }

  private ProcessBuilder musterCommand(String... arguments) {
    String launcher = System.getProperty("muster.launcher");
    if (launcher == null)
      throw usageError("run the demo with the muster script, not with java -jar");
    var command = new ProcessBuilder(launcher);
    command.command().addAll(List.of(arguments));
    command.environment().put("MUSTER_HOME", folder.home().toString());
    // With either, the demo would deploy to another cluster, and remove that one's stacks.
    command.environment().remove(CredentialVariable.NAME);
    command.environment().remove(HomeLocator.CLUSTER_VARIABLE);
    return command;
  }
}
