package dev.muster.lab;

import java.nio.file.Path;
import java.time.Duration;
import java.util.List;

/**
 * The checkout's compose stack on a lab host, with stand-ins for its images and without Grafana.
 */
public final class ComposeStack {
  private static final List<String> SERVICES =
      List.of("gateway", "scheduler", "reaper", "node-agent", "console", "prometheus");

  // Each step of the build copies a whole JRE, on cores that other labs are using.
  private static final Duration BUILD_TIME = Duration.ofMinutes(3);

  // Compose itself gives up on a container that is not healthy after the file's start_period.
  private static final Duration START_TIME = Duration.ofMinutes(3).plus(Eventually.PATIENCE);

  private final Host host;

  /** Copies the checkout, so that the stack writes nothing to it. */
  public ComposeStack(Host host) {
    this.host = host;
    host.command(
            NamespaceSandbox.script("stand-ins.sh", System.getProperty("java.home"))
                .toArray(String[]::new))
        .run()
        .succeeded();
    String copy =
        "tar -c --exclude=compose/admin/[a-z]* --exclude=compose/.env"
            + " .dockerignore pom.xml */pom.xml */src/main scripts examples compose \"cli/target/$1\" | tar -x -C \"$2\"";
    host.command(
            "sh",
            "-ec",
            copy,
            "sh",
            DocExamples.tarball().getFileName().toString(),
            host.folder().toString())
        .in(Lab.checkout())
        .run()
        .succeeded();
  }

  /** As {@link #up}, with the image built by the same command. */
  public void buildAndUp() {
    up(BUILD_TIME.plus(START_TIME), "--build");
  }

  /** Returns when every container is healthy. */
  public void up(String... flags) {
    up(START_TIME, flags);
  }

  private void up(Duration patience, String... flags) {
    try (RunningCommand up =
        compose("--progress", "quiet", "up", "--wait")
            .with(flags)
            .with(SERVICES.toArray(String[]::new))
            .start()) {
      up.finishWithin(patience).succeeded();
    } catch (AssertionError failure) {
      throw new AssertionError(compose("logs", "--tail", "30").run().text(), failure);
    }
  }

  public Command compose(String... arguments) {
    return host.command("docker-compose", "-f", "compose/compose.yaml")
        .with(arguments)
        .env("MAVEN_IMAGE", "lab/jre")
        .env("JRE_IMAGE", "lab/jre")
        .env("PROMETHEUS_IMAGE", "lab/prometheus")
        // The classic builder needs no plugin.
        .env("DOCKER_BUILDKIT", 0);
  }

  /** The home that the stack makes for clients. */
  public Path admin() {
    return host.folder().resolve("compose/admin");
  }

  public Rest rest() {
    return new Rest(host, admin());
  }
}
