package dev.muster.rules;

import java.nio.file.Path;

/** The paths in a home of the sockets that serve Docker's API. */
public final class DockerSocketPaths {
  public static final String NAME = "docker.sock";

  private DockerSocketPaths() {}

  public static Path ownerSocket(Path home) {
    return home.resolve(NAME);
  }

  /**
   * A private folder in which sockets are created before they are moved into place. Its name is
   * short, because a socket's path has a length limit.
   */
  public static Path stagingFolder(Path home) {
    return home.resolve("run");
  }

  /**
   * The folder with the tasks' socket. Tasks mount the folder, because the gateway replaces the
   * socket at each start.
   */
  public static Path taskSocketFolder(Path home) {
    return stagingFolder(home).resolve("api");
  }

  /** The folder that a task gets in place of that one if its mount is read-only. */
  public static Path readOnlyFolder(Path taskSocketFolder) {
    return taskSocketFolder.resolve("ro");
  }

  /** The folder with the socket of the agent, which every node has. */
  public static Path nodeSocketFolder(Path home) {
    return nodeSocketFolderBeside(taskSocketFolder(home));
  }

  public static Path nodeSocketFolderBeside(Path taskSocketFolder) {
    return taskSocketFolder.resolveSibling("node");
  }
}
