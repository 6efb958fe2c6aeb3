package dev.muster.lab;

import static java.util.Comparator.comparing;
import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A host's Docker engine. It takes the lab's registry for a mirror of Docker Hub. */
public final class Engine {
  public static final String DATA = "/run/docker-data";

  private final NamespaceSandbox machine;
  private final Path log;
  private final Path config;
  private @Nullable RunningCommand daemon;

  Engine(NamespaceSandbox machine, ServerLogs logs, String labName, String hostName) {
    this.machine = machine;
    log = logs.kept(hostName + "-dockerd");
    // In memory, the data is quick, can be made small, and goes with the machine.
    machine.shell("mkdir " + DATA + "; mount -t tmpfs data " + DATA);
    var settings =
        new JsonObject()
            .put("data-root", DATA)
            .put("exec-opts", List.of("native.cgroupdriver=cgroupfs"))
            .put("cgroup-parent", "/" + labName + "/" + hostName)
            .put("insecure-registries", List.of(Lab.SUBNET))
            .put("registry-mirrors", List.of("http://" + LabRegistry.OPEN))
            .put("node-generic-resources", List.of("GPU=first", "GPU=second"))
            .put("shutdown-timeout", 2);
    if (EngineRelease.current())
      settings.put("features", JsonObject.of("containerd-snapshotter", true));
    config = machine.write("daemon.json", settings.encode());
  }

  /** Returns when it answers. Does nothing if it runs. */
  public void start() {
    if (daemon != null && daemon.alive()) return;
    daemon = machine.command("dockerd", "--config-file", config.toString()).serve(log);
    daemon.await("an answer", () -> get("/_ping").exitCode() == 0);
  }

  /** Stops it as an upgrade would, which ends its containers. */
  public void stop() {
    daemon().terminate();
  }

  /** The dockerd process, to freeze or kill. */
  public RunningCommand daemon() {
    return requireNonNull(daemon, "the engine was never started");
  }

  /** Its socket, for a caller outside the host. */
  public Path socket() {
    return machine.reach(Path.of("/run/docker.sock"));
  }

  /** Runs the stock client, which must succeed. */
  @CanIgnoreReturnValue
  public CommandResult docker(String... arguments) {
    return machine.command("docker").with(arguments).run().succeeded();
  }

  /** Gives it an image that no registry has, as {@code docker build} would. */
  public void load(String name, Image image) {
    docker("load", "--input", machine.write("image.tar", image.archive(name)).toString());
  }

  /** The containers, running or not, whose names begin so. Sorted by name. */
  public List<Container> containers(String prefix) {
    return list("/containers/json?all=true")
        .map(
            json ->
                new Container(
                    json.getString("Id"),
                    json.getJsonArray("Names").getString(0).substring(1),
                    json.getString("State")))
        .filter(container -> container.name().startsWith(prefix))
        .sorted(comparing(Container::name))
        .toList();
  }

  /** Fails the test unless exactly one container's name begins so. */
  public Container container(String prefix) {
    List<Container> found = containers(prefix);
    if (found.size() != 1)
      throw new AssertionError("not one container of " + prefix + ": " + found);
    return found.get(0);
  }

  /** Runs a shell line in a container, and returns what it printed. */
  @CanIgnoreReturnValue
  public String exec(Container container, String shellLine) {
    return docker("exec", container.id(), "sh", "-c", shellLine).stdout().strip();
  }

  public Instant startTime(Container container) {
    return Instant.parse(inspect(container).getJsonObject("State").getString("StartedAt"));
  }

  /** The names of the networks that begin so. */
  public List<String> networks(String prefix) {
    return list("/networks")
        .map(json -> json.getString("Name"))
        .filter(name -> name.startsWith(prefix))
        .sorted()
        .toList();
  }

  public JsonObject inspect(Container container) {
    return new JsonObject(get("/containers/" + container.id() + "/json").succeeded().stdout());
  }

  /** Shrinks or grows its disk until this much is free. */
  public void leaveFree(long bytes) {
    leaveFree(DATA, bytes);
  }

  /** The same for the disk that is mounted at this folder. */
  public void leaveFree(String folder, long bytes) {
    machine.shell(
        "mount -o remount,size=$(($(df -B1 --output=used %1$s | tail -n 1) + %2$d)) %1$s"
            .formatted(folder, bytes));
  }

  private Stream<JsonObject> list(String path) {
    return new JsonArray(get(path).succeeded().stdout()).stream().map(JsonObject.class::cast);
  }

  private CommandResult get(String path) {
    return machine
        .command("curl", "-sSf", "--unix-socket", "/run/docker.sock", "http://localhost" + path)
        .run();
  }

  /** The state is the engine's word, as in "running" or "exited". */
  public record Container(String id, String name, String state) {}
}
