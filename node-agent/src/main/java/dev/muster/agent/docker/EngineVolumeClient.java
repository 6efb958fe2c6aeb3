package dev.muster.agent.docker;

import static dev.muster.agent.docker.EngineConnection.escape;
import static dev.muster.agent.docker.EngineJson.objectAt;
import static dev.muster.agent.docker.EngineJson.objectsAt;
import static dev.muster.agent.engine.EngineException.refused;
import static dev.muster.api.v1.MountType.MOUNT_TYPE_VOLUME;
import static dev.muster.api.v1.PathKind.PATH_KIND_EMPTY_FOLDER;
import static dev.muster.api.v1.PathKind.PATH_KIND_FILE;
import static dev.muster.api.v1.PathKind.PATH_KIND_FILLED_FOLDER;
import static dev.muster.api.v1.PathKind.PATH_KIND_UNSPECIFIED;
import static java.net.HttpURLConnection.HTTP_BAD_REQUEST;
import static java.net.HttpURLConnection.HTTP_NOT_FOUND;
import static java.util.stream.Collectors.toCollection;

import dev.muster.agent.engine.EngineException;
import dev.muster.agent.lifecycle.EngineError;
import dev.muster.api.v1.Mount;
import dev.muster.api.v1.PathKind;
import dev.muster.protocol.v1.Template;
import dev.muster.rules.TombstoneLabel;
import dev.muster.rules.VolumeDriverComparison;
import dev.muster.rules.VolumeDriverGrants;
import dev.muster.rules.VolumeSubpaths;
import dev.muster.store.v1.VolumeDriver;
import dev.muster.store.v1.VolumeTombstone;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Stream;

/**
 * Inspects what containers mount: the engine's volumes and its host's paths. Every method blocks.
 */
record EngineVolumeClient(EngineConnection docker) {
  private static final String NO_IMAGE = "sha256:" + "0".repeat(64);

  /**
   * The engine's volumes.
   *
   * @param named by name, without anonymous ones. Passwords in driver options are masked.
   */
  record Listing(Map<String, VolumeDriver> named, List<VolumeTombstone> tombstones) {}

  Listing list() {
    Map<String, VolumeDriver> named = new TreeMap<>();
    // The engine's order varies, and a report is sent whenever it differs from the last.
    Map<String, VolumeTombstone> tombstones = new TreeMap<>();
    for (JsonObject volume : objectsAt(docker.get("/volumes"), "Volumes").toList()) {
      String name = volume.getString("Name");
      if (UnnamedVolumeNamer.namedByEngine(name)) continue;
      named.put(name, VolumeDriverComparison.masked(driver(volume)));
      TombstoneLabel.decode(name, objectAt(volume, "Labels").getString(TombstoneLabel.KEY, ""))
          .ifPresent(tombstone -> tombstones.put(name, tombstone));
    }
    return new Listing(named, List.copyOf(tombstones.values()));
  }

  /**
   * The paths that the image declares as volumes, and that the slot keeps. Those that only a step's
   * image declares are left to the engine, which removes their volumes with the container.
   *
   * @param replicaImage for a step of pre_start, its replica's image; otherwise empty
   */
  Set<String> slotVolumePaths(String image, String replicaImage) {
    Set<String> paths =
        declaredPaths(image)
            .orElseThrow(
                () -> new EngineException(EngineError.Kind.IMAGE_GONE, "No such image: " + image));
    // If that image is gone, a volume too many is better than losing what the step writes.
    if (!replicaImage.isEmpty()) declaredPaths(replicaImage).ifPresent(paths::retainAll);
    return paths;
  }

  private Optional<Set<String>> declaredPaths(String image) {
    return docker
        .find("/images/" + escape(image) + "/json")
        .map(
            found ->
                objectAt(found, "Config", "Volumes").fieldNames().stream()
                    .map(path -> Path.of("/", path).normalize().toString())
                    .collect(toCollection(TreeSet::new)));
  }

  /**
   * Throws an {@link EngineException} if a named volume would not match the template. Left alone,
   * the engine would create a missing external volume empty, and ignore the options of an existing
   * volume.
   */
  void require(Template template) {
    // The scheduler has checked this too, but the engine may have been replaced since.
    if (VolumeSubpaths.usedBy(template.getTask())
        && !VolumeSubpaths.supportedBy(docker.get("/version").getString("Version", "")))
      throw refused("a volume's subpath needs Docker " + VolumeSubpaths.FIRST_ENGINE);
    for (Mount mount : template.getTask().getMountsList()) {
      String name = mount.getSource();
      boolean declared = template.getDeclaredVolumesList().contains(mount.getTarget());
      boolean limited =
          template.hasVolumeGrants() && mount.getType() == MOUNT_TYPE_VOLUME && !name.isEmpty();
      if (!mount.getVolume().getExternal() && !declared && !limited) continue;
      Optional<VolumeDriver> found =
          docker.find("/volumes/" + escape(name)).map(EngineVolumeClient::driver);
      if (limited && !declared) found.ifPresent(driver -> requireGrants(template, name, driver));
      VolumeDriver wanted = VolumeDriverComparison.of(mount.getVolume());
      if (mount.getVolume().getExternal()) {
        if (found.isEmpty())
          throw volumeError(name, "is declared external, but does not exist on this node");
      } else if (declared
          && found.isPresent()
          && !VolumeDriverComparison.satisfies(found.get(), wanted)) {
        throw volumeError(
            name,
            VolumeDriverComparison.describeMismatch(
                    VolumeDriverComparison.masked(found.get()),
                    VolumeDriverComparison.masked(wanted))
                + ". "
                + VolumeDriverComparison.remedy(name));
      }
    }
  }

  /** Left alone, the engine would create a missing volume empty. */
  void requireAdopted(String name) {
    if (docker.find("/volumes/" + escape(name)).isEmpty())
      throw volumeError(name, "of its task in Swarm no longer exists on this node");
  }

  /**
   * The managers judged a deployer's volumes by the last reports, which may have lacked this one.
   */
  private static void requireGrants(Template template, String volume, VolumeDriver found) {
    for (String grant : VolumeDriverGrants.needed(VolumeDriverComparison.masked(found))) {
      if (!VolumeDriverGrants.isCovered(grant, template.getVolumeGrants().getGrantsList()))
        throw volumeError(
            volume,
            "needs the grant %s on this node, which the service's deployer lacked. Once an admin has granted it, restart the service with that credential"
                .formatted(grant));
    }
  }

  /**
   * What the engine's host has at a path. Asks the engine, because an agent that is in a container
   * or is not root sees different files.
   */
  PathKind pathKind(String path) throws IOException {
    if (mountable(path + "/."))
      return isVisiblyEmpty(path) ? PATH_KIND_EMPTY_FOLDER : PATH_KIND_FILLED_FOLDER;
    return mountable(path) ? PATH_KIND_FILE : PATH_KIND_UNSPECIFIED;
  }

  boolean exists(Path path) {
    try {
      return mountable(path.toString());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /**
   * The API has no call for this. But a create checks mount sources before it looks for the image,
   * so a create with an impossible image answers through its status, and creates nothing.
   */
  private boolean mountable(String source) throws IOException {
    var mount = JsonObject.of("Type", "bind", "Source", source, "Target", "/source");
    try {
      docker.post(
          "/containers/create",
          JsonObject.of(
              "Image", NO_IMAGE, "HostConfig", JsonObject.of("Mounts", JsonArray.of(mount))));
    } catch (EngineException error) {
      if (error.status() == HTTP_NOT_FOUND) return true;
      if (error.status() == HTTP_BAD_REQUEST) return false;
      throw error;
    }
    throw new IOException("the engine made a container of the image " + NO_IMAGE);
  }

  private static boolean isVisiblyEmpty(String folder) {
    try (Stream<Path> entries = Files.list(Path.of(folder))) {
      return entries.findAny().isEmpty();
    } catch (IOException | InvalidPathException unreadable) {
      return false;
    }
  }

  private static EngineException volumeError(String volume, String reason) {
    return refused("volume " + volume + " " + reason);
  }

  static VolumeDriver driver(JsonObject volume) {
    Map<String, String> options = new TreeMap<>();
    objectAt(volume, "Options")
        .forEach(option -> options.put(option.getKey(), String.valueOf(option.getValue())));
    return VolumeDriverComparison.of(volume.getString("Driver", ""), options);
  }
}
