package dev.muster.agent.docker;

import static dev.muster.agent.docker.EngineJson.objectAt;
import static dev.muster.agent.docker.EngineJson.objectsAt;

import com.github.dockerjava.transport.DockerHttpClient.Request.Method;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.muster.agent.engine.EventLoopCalls;
import dev.muster.protocol.v1.EngineVolume;
import dev.muster.store.v1.VolumeDriver;
import io.vertx.core.Context;
import io.vertx.core.json.JsonObject;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Callable;

/**
 * Lists, creates and removes the engine's volumes for a worker thread. Every method blocks until
 * its deadline at most, and fails with the engine's words.
 */
public final class EngineVolumeAdmin {
  /**
   * One volume.
   *
   * @param folder present if its files lie in the engine's own folder, on this host
   */
  public record Inspected(EngineVolume listed, Optional<Path> folder) {}

  private final Context context;
  private final EngineConnection docker;
  private final BlockingCallExecutor.Lane lane;

  EngineVolumeAdmin(Context context, EngineConnection docker, BlockingCallExecutor.Lane lane) {
    this.context = context;
    this.docker = docker;
    this.lane = lane;
  }

  public List<Inspected> list() {
    return call(
        "list its volumes",
        () -> {
          List<JsonObject> containers = containers();
          return objectsAt(docker.get("/volumes"), "Volumes")
              .map(volume -> parse(volume, containers))
              .toList();
        });
  }

  public Optional<Inspected> find(String name) {
    return call(
        "describe " + name,
        () -> docker.find(path(name)).map(volume -> parse(volume, containers())));
  }

  /** Does nothing if the volume exists. */
  public void create(String name, Map<String, String> labels) {
    call(
        "create " + name,
        () -> docker.post("/volumes/create", JsonObject.of("Name", name, "Labels", labels)));
  }

  /** The engine refuses while any container mounts the volume. */
  public void remove(String name) {
    call("remove " + name, () -> docker.send(EngineConnection.request(Method.DELETE, path(name))));
  }

  private List<JsonObject> containers() {
    return docker.list("/containers/json?all=1").toList();
  }

  private Inspected parse(JsonObject volume, List<JsonObject> containers) {
    String name = volume.getString("Name");
    VolumeDriver driver = EngineVolumeClient.driver(volume);
    EngineVolume.Builder listed =
        EngineVolume.newBuilder().setName(name).setDriver(driver.getName());
    objectAt(volume, "Labels")
        .forEach(label -> listed.putLabels(label.getKey(), String.valueOf(label.getValue())));
    for (JsonObject container : containers) {
      List<JsonObject> mounts =
          objectsAt(container, "Mounts")
              .filter(mount -> name.equals(mount.getString("Name")))
              .toList();
      if (mounts.isEmpty()) continue;
      String user =
          EngineJson.stringsAt(container, "Names").findFirst().orElse("").replaceFirst("^/", "");
      listed.addContainers(user);
      boolean runs =
          !Set.of("created", "exited", "dead").contains(container.getString("State", ""));
      if (runs && mounts.stream().anyMatch(mount -> mount.getBoolean("RW", true)))
        listed.addWriters(user);
    }
    boolean plain = docker.isLocal() && driver.equals(VolumeDriver.getDefaultInstance());
    return new Inspected(
        listed.build(),
        plain ? Optional.of(Path.of(volume.getString("Mountpoint"))) : Optional.empty());
  }

  private static String path(String name) {
    return "/volumes/" + EngineConnection.escape(name);
  }

  @CanIgnoreReturnValue
  private <T> T call(String what, Callable<T> request) {
    return EventLoopCalls.await(context, () -> lane.call(what, request));
  }
}
