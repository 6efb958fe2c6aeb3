package dev.muster.agent.docker;

import static java.net.HttpURLConnection.HTTP_BAD_REQUEST;
import static java.net.HttpURLConnection.HTTP_NOT_FOUND;

import com.github.dockerjava.api.exception.DockerException;
import dev.muster.api.v1.PathKind;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.stream.Stream;

/**
 * Finds out what the engine's host has at a path. It asks the engine, because an agent that is in a
 * container or is not root sees different files. Every method blocks.
 */
record HostPathInspector(DockerHttpRequests requests) {
  private static final String NO_IMAGE = "sha256:" + "0".repeat(64);

  PathKind kind(String path) throws IOException {
    if (mountable(path + "/."))
      return isVisiblyEmpty(path)
          ? PathKind.PATH_KIND_EMPTY_FOLDER
          : PathKind.PATH_KIND_FILLED_FOLDER;
    return mountable(path) ? PathKind.PATH_KIND_FILE : PathKind.PATH_KIND_UNSPECIFIED;
  }

  /**
   * The API has no call for this. But a create checks mount sources before it looks for the image,
   * so a create with an impossible image answers through its status, and creates nothing.
   */
  private boolean mountable(String source) throws IOException {
    var mount = JsonObject.of("Type", "bind", "Source", source, "Target", "/source");
    try {
      requests.post(
          "/containers/create",
          JsonObject.of(
              "Image", NO_IMAGE, "HostConfig", JsonObject.of("Mounts", JsonArray.of(mount))));
    } catch (DockerException error) {
      if (error.getHttpStatus() == HTTP_NOT_FOUND) return true;
      if (error.getHttpStatus() == HTTP_BAD_REQUEST) return false;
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
}
