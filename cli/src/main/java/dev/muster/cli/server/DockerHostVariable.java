package dev.muster.cli.server;

import dev.muster.cli.CommandEnvironment;
import dev.muster.cli.CommandException;
import dev.muster.cli.ExitCode;
import dev.muster.rules.DockerSocketPaths;
import java.nio.file.Path;

/** Reads the address of the node's engine from $DOCKER_HOST. */
final class DockerHostVariable {
  private static final String DEFAULT = "unix:///var/run/docker.sock";

  private DockerHostVariable() {}

  static String read(CommandEnvironment environment, ServerHome home) {
    String given = environment.variables().getOrDefault("DOCKER_HOST", "");
    if (given.isEmpty()) return DEFAULT;
    // Users who came from Swarm point DOCKER_HOST at Muster's socket. Muster would then call
    // itself.
    if (given.startsWith("unix://")
        && Path.of(given.substring("unix://".length()))
            .normalize()
            .equals(DockerSocketPaths.ownerSocket(home.folder()).normalize()))
      throw new CommandException(
          ExitCode.USAGE,
          "DOCKER_HOST is Muster's own socket. Unset it for this command, or set it to the engine's.");
    return given;
  }
}
