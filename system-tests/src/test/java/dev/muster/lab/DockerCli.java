package dev.muster.lab;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.nio.file.Path;

/** The standard docker client on a manager, pointed at Muster's Docker API socket. */
public record DockerCli(Host host) {
  public Path socket() {
    return host.home().resolve("docker.sock");
  }

  /** The line is read by a shell. */
  public Command command(String line) {
    return host.command("sh", "-c", "exec docker " + line).env("DOCKER_HOST", "unix://" + socket());
  }

  /** Runs it, which must succeed, and returns what it printed. */
  @CanIgnoreReturnValue
  public String run(String line) {
    return command(line).run().succeeded().stdout().strip();
  }

  /** Runs it, which must fail, and returns both streams. */
  public String refusal(String line) {
    return command(line).run().exited(1).text();
  }

  /** Runs `docker stack deploy`, which may return before any task runs. */
  public void deploy(String stack, String yaml, String flags) {
    run("stack deploy -c " + host.write(stack + ".yaml", yaml) + " " + flags + " " + stack);
  }
}
