package dev.muster.lab;

import io.vertx.core.Vertx;
import io.vertx.core.VertxOptions;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Assumptions;

/**
 * A switch with registries on it, and any number of hosts. There is one lab for a whole run. What a
 * test adds to it is taken down when that test ends; what a {@code @BeforeAll} adds, with its
 * class.
 */
public final class Lab implements AutoCloseable {
  /** The switch's own address, where the registries listen. */
  static final String ADDRESS = "10.77.0.1";

  static final String SUBNET = "10.77.0.0/24";

  private final CleanupScopes scopes = new CleanupScopes();
  private final Path folder = Unchecked.call(() -> Files.createTempDirectory("muster-lab-"));
  private final ServerLogs logs =
      new ServerLogs(checkout().resolve("system-tests/target").resolve(folder.getFileName()));
  private final NamespaceSandbox network;
  private final LabRegistry registry;
  private final Vertx vertx = Vertx.vertx(new VertxOptions().setEventLoopPoolSize(1));
  private @Nullable Cluster sharedCluster;
  private @Nullable Fleet sharedFleet;
  private int hosts;
  private int fronts;
  private int ports;

  Lab() {
    scopes.begin();
    Process janitor =
        Unchecked.call(
            new ProcessBuilder(NamespaceSandbox.script("janitor.sh", folder.toString()))::start);
    scopes.own(
        () -> {
          janitor.getOutputStream().close();
          janitor.waitFor();
        });
    shareProcessors();
    scopes.own(() -> vertx.close().await());
    network = scopes.own(new NamespaceSandbox(scopes, folder, "switch"));
    network.shell(
        // Left to itself, a bridge takes a port's hardware address, and changes it when that host
        // is cut.
        "ip link add switch address 02:00:00:00:00:01 up type bridge; ip address add "
            + ADDRESS
            + "/24 dev switch");
    registry = new LabRegistry(network, logs);
    registry.push("library/busybox:latest", Image.web("busybox"));
    if (Boolean.getBoolean("muster.archive")) {
      scopes.begin();
      newHost().archiveClasses();
      scopes.end();
    }
  }

  private void shareProcessors() {
    RunningCommand share =
        new Command(scopes, List.of(), folder, NamespaceSandbox.script("fair-share.sh", name()))
            .with(Long.toString(ProcessHandle.current().pid()))
            .converse()
            .awaitReady();
    scopes.own(share::hangUp);
  }

  /** A lab for a program that is no test, which must close it. */
  public static Lab open() {
    Optional<String> unmet = Prerequisites.unmet();
    if (unmet.isPresent()) throw new IllegalStateException("the lab " + unmet.get());
    return new Lab();
  }

  /** The working copy under test. */
  public static Path checkout() {
    return Path.of(System.getProperty("muster.checkout", "..")).toAbsolutePath().normalize();
  }

  /** Skips a test that needs a program which this machine lacks. Under CI it fails instead. */
  public void require(String... programs) {
    for (String program : programs) {
      if (Prerequisites.find(program).isEmpty())
        skip("needs " + program + ", which scripts/test installs");
    }
  }

  static void skip(String reason) {
    if (!System.getenv().getOrDefault("CI", "").isEmpty()) throw new IllegalStateException(reason);
    Assumptions.abort(reason);
  }

  public LabRegistry registry() {
    return registry;
  }

  /** A further way into the registry, at an address of its own, that misbehaves on demand. */
  public RegistryFront newFront() {
    return scopes.own(new RegistryFront(vertx, network, ++fronts));
  }

  /** A host with a running engine that holds no images. */
  public Host newHost() {
    Host host = newHostWithoutEngine();
    host.engine().start();
    return host;
  }

  public Host newHostWithoutEngine() {
    int number = ++hosts;
    return new Host(
        this, scopes.own(new NamespaceSandbox(scopes, folder, "node" + number)), number);
  }

  /**
   * A host with an engine, systemd and sshd. Its /etc, /opt, /usr and /var are its own, so a test
   * may install packages there.
   */
  public Host newServer() {
    String sshd = System.getProperty("muster.sshd", "");
    if (sshd.isEmpty()) skip("needs an unpacked sshd, which scripts/test provides");
    require("systemctl", "ssh", "dpkg-deb");
    int number = ++hosts;
    var machine = scopes.own(new NamespaceSandbox(scopes, folder, "node" + number));
    machine.boot(name(), sshd, logs.kept("node" + number + "-boot"));
    var host = new Host(this, machine, number);
    host.engine().start();
    return host;
  }

  /** A port that no other test has used, outside the kernel's ephemeral range. */
  public int newPort() {
    return 8000 + ++ports;
  }

  Cluster sharedCluster() {
    if (sharedCluster == null) sharedCluster = scopes.forTheRun(() -> Cluster.up(newHost()));
    return sharedCluster;
  }

  /** Empties the shared cluster. One that will not be emptied is not handed to another test. */
  void resetSharedCluster() {
    Cluster cluster = sharedCluster();
    sharedCluster = null;
    cluster.reset();
    sharedCluster = cluster;
  }

  Fleet sharedFleet() {
    if (sharedFleet == null) sharedFleet = scopes.forTheRun(() -> Fleet.up(this));
    return sharedFleet;
  }

  void resetSharedFleet() {
    Fleet fleet = sharedFleet();
    sharedFleet = null;
    fleet.reset();
    sharedFleet = fleet;
  }

  CleanupScopes scopes() {
    return scopes;
  }

  ServerLogs logs() {
    return logs;
  }

  NamespaceSandbox network() {
    return network;
  }

  String name() {
    return folder.getFileName().toString();
  }

  @Override
  public void close() {
    scopes.end();
  }
}
