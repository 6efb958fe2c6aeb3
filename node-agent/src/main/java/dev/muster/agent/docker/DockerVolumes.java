package dev.muster.agent.docker;

import static dev.muster.agent.docker.DockerHttpRequests.escape;

import dev.muster.agent.engine.EngineException;
import dev.muster.agent.lifecycle.EngineError;
import dev.muster.api.v1.Mount;
import dev.muster.protocol.v1.Template;
import dev.muster.rules.VolumeDrivers;
import dev.muster.store.v1.VolumeDriver;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Lists and checks the engine's volumes. Every method blocks. */
record DockerVolumes(DockerHttpRequests requests) {
  /** The volumes by name, except anonymous ones. Passwords in driver options are masked. */
  Map<String, VolumeDriver> list() throws IOException {
    Map<String, VolumeDriver> volumes = new TreeMap<>();
    Stream.ofNullable(requests.get("/volumes").orElseThrow().getJsonArray("Volumes"))
        .flatMap(JsonArray::stream)
        .map(JsonObject.class::cast)
        .filter(volume -> !UnnamedVolumes.namedByEngine(volume.getString("Name")))
        .forEach(
            volume -> volumes.put(volume.getString("Name"), VolumeDrivers.masked(driver(volume))));
    return volumes;
  }

  /** The paths that the image declares as volumes. */
  Set<String> imageVolumePaths(String image) throws IOException {
    JsonObject found =
        requests
            .get("/images/" + escape(image) + "/json")
            .orElseThrow(
                () -> new EngineException(EngineError.Kind.IMAGE_GONE, "No such image: " + image));
    return ContainerInspectParser.objectOrEmpty(
            ContainerInspectParser.objectOrEmpty(found, "Config"), "Volumes")
        .fieldNames();
  }

  /**
   * Throws an {@link EngineException} if a named volume would not match the template. Left alone,
   * the engine would create a missing external volume empty, and ignore the options of an existing
   * volume.
   */
  void require(Template template) throws IOException {
    for (Mount mount : template.getTask().getMountsList()) {
      String name = mount.getSource();
      if (!mount.getVolume().getExternal()
          && !template.getDeclaredVolumesList().contains(mount.getTarget())) continue;
      Optional<VolumeDriver> found =
          requests.get("/volumes/" + escape(name)).map(DockerVolumes::driver);
      VolumeDriver wanted = VolumeDrivers.of(mount.getVolume());
      if (mount.getVolume().getExternal()) {
        if (found.isEmpty())
          throw volumeError(name, "is declared external, but does not exist on this node");
      } else if (found.isPresent() && !VolumeDrivers.satisfies(found.get(), wanted)) {
        throw volumeError(
            name,
            VolumeDrivers.describeMismatch(
                    VolumeDrivers.masked(found.get()), VolumeDrivers.masked(wanted))
                + ". "
                + VolumeDrivers.remedy(name));
      }
    }
  }

  private static EngineException volumeError(String volume, String reason) {
    return new EngineException(EngineError.Kind.REFUSED, "volume " + volume + " " + reason);
  }

  private static VolumeDriver driver(JsonObject volume) {
    Map<String, String> options = new TreeMap<>();
    ContainerInspectParser.objectOrEmpty(volume, "Options")
        .forEach(option -> options.put(option.getKey(), String.valueOf(option.getValue())));
    return VolumeDrivers.of(volume.getString("Driver", ""), options);
  }
}
