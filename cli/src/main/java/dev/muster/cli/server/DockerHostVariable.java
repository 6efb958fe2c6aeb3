package dev.muster.cli.server;

import dev.muster.cli.CommandEnvironment;
import dev.muster.cli.CommandException;
import dev.muster.cli.ExitCode;
import dev.muster.rules.DockerSocketPaths;
import java.nio.file.Path;

/** The engine that a server's DOCKER_HOST names. */
final class DockerHostVariable {
  private static final String DEFAULT = "unix:///var/run/docker.sock";

  private DockerHostVariable() {}

  static String of(CommandEnvironment shell, ServerHome home) {
    String given = shell.environment().getOrDefault("DOCKER_HOST", "");
    if (given.isEmpty()) return DEFAULT;
    // Those who have moved from Swarm have this in their shells, and each call would go in circles.
    if (given.startsWith("unix://")
        && Path.of(given.substring("unix://".length()))
            .normalize()
            .equals(DockerSocketPaths.ofOwner(home.folder()).normalize()))
      throw new CommandException(
          ExitCode.USAGE,
          "DOCKER_HOST is Muster's own socket. Unset it for this command, or set it to the engine's.");
    return given;
  }
}
