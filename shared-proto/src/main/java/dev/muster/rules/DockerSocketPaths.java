package dev.muster.rules;

import java.nio.file.Path;

/** Where a manager's home has the sockets for Docker's API. */
public final class DockerSocketPaths {
  public static final String NAME = "docker.sock";

  private DockerSocketPaths() {}

  public static Path ofOwner(Path home) {
    return home.resolve(NAME);
  }

  /** For the owner alone. Its name is short, since a socket's whole path must be. */
  public static Path workshop(Path home) {
    return home.resolve("run");
  }

  /**
   * Tasks mount this folder, and not the socket in it, which each start of the gateway replaces.
   */
  public static Path folderOfTasks(Path home) {
    return workshop(home).resolve("api");
  }
}
