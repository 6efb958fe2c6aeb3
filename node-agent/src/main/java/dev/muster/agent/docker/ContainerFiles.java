package dev.muster.agent.docker;

import static dev.muster.agent.engine.EngineException.refused;
import static dev.muster.api.v1.FileType.FILE_TYPE_FILE;
import static dev.muster.api.v1.FileType.FILE_TYPE_FOLDER;
import static dev.muster.api.v1.FileType.FILE_TYPE_LINK;
import static dev.muster.api.v1.FileType.FILE_TYPE_SPECIAL;
import static dev.muster.api.v1.FileType.FILE_TYPE_UNSPECIFIED;

import com.github.dockerjava.transport.DockerHttpClient;
import com.github.dockerjava.transport.DockerHttpClient.Request.Method;
import dev.muster.api.v1.CopyPath;
import dev.muster.api.v1.ExecResponse;
import dev.muster.api.v1.FileType;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.io.InputStream;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** One container's files, through the engine's archive calls. Every method blocks. */
record ContainerFiles(EngineConnection docker, String containerId) {
  // The engine gives a file's mode with Go's type bits.
  private static final long MODE_FOLDER = 1L << 31;
  private static final long MODE_LINK = 1L << 27;
  private static final long MODE_SPECIAL = (1L << 26) | (1L << 25) | (1L << 24);

  /** What lies at a path that has no link among its parents. */
  record Found(ContainerPath path, FileType type) {
    ExecResponse toResponse() {
      return ExecResponse.newBuilder()
          .setCopyPath(CopyPath.newBuilder().setType(type).setName(path.name()))
          .build();
    }
  }

  /**
   * Looks up a path as a user wrote it. Links among its parents are resolved, since only the real
   * path tells which mount it is on. Throws if the engine cannot reach that mount.
   */
  Found find(String written, boolean followLink, ContainerMounts mounts) {
    List<String> names = ContainerPath.ROOT.resolve(written).names();
    boolean follow = followLink || namesFolder(written);
    var found = new Found(ContainerPath.ROOT, FILE_TYPE_FOLDER);
    int remaining = names.size();
    for (String name : names) {
      if (found.type() != FILE_TYPE_FOLDER) {
        mounts.requireReadable(found.path().resolve(name));
        throw refused("there is no folder " + found.path());
      }
      remaining--;
      found = stat(found.path().resolve(name), remaining > 0 || follow);
    }
    mounts.requireReadable(found.path());
    return found;
  }

  static boolean namesFolder(String written) {
    return written.endsWith("/") || written.endsWith("/.");
  }

  ContainerMounts mounts() {
    Map<ContainerPath, ContainerPath> known = new HashMap<>();
    return ContainerMounts.of(
        docker.get("/containers/" + containerId + "/json"),
        target -> {
          ContainerPath real = ContainerPath.ROOT;
          for (String name : ContainerPath.ROOT.resolve(target).names())
            real = known.computeIfAbsent(real.resolve(name), path -> stat(path, true).path());
          return real;
        });
  }

  /** The request for an archive of the path. */
  DockerHttpClient.Request.Builder archiveRequest(String path) {
    return EngineConnection.request(Method.GET, url(path));
  }

  void unpack(ContainerPath folder, InputStream archive) {
    docker.send(
        EngineConnection.request(Method.PUT, url(folder.toString()) + "&noOverwriteDirNonDir=true")
            .putHeader("Content-Type", "application/x-tar")
            .body(archive));
  }

  private Found stat(ContainerPath path, boolean followLink) {
    Optional<String> header;
    try {
      header = docker.head(url(path.toString()), "X-Docker-Container-Path-Stat");
    } catch (IOException e) {
      throw docker.translate(e);
    }
    if (header.isEmpty()) return new Found(path, FILE_TYPE_UNSPECIFIED);
    var stat = new JsonObject(Buffer.buffer(Base64.getDecoder().decode(header.get())));
    long mode = stat.getLong("mode");
    if ((mode & MODE_FOLDER) != 0) return new Found(path, FILE_TYPE_FOLDER);
    if ((mode & MODE_SPECIAL) != 0) return new Found(path, FILE_TYPE_SPECIAL);
    if ((mode & MODE_LINK) == 0) return new Found(path, FILE_TYPE_FILE);
    // The engine has followed the whole chain of links, within the container.
    return followLink
        ? stat(ContainerPath.ROOT.resolve(stat.getString("linkTarget")), false)
        : new Found(path, FILE_TYPE_LINK);
  }

  private String url(String path) {
    return "/containers/" + containerId + "/archive?path=" + EngineConnection.escape(path);
  }
}
