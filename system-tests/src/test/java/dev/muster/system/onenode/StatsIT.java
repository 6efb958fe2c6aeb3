package dev.muster.system.onenode;

import static dev.muster.lab.Eventually.eventually;
import static dev.muster.lab.ServiceEntry.service;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.muster.agent.docker.DockerEngine;
import dev.muster.agent.docker.EngineConnection;
import dev.muster.agent.docker.GatewayApiSocket;
import dev.muster.agent.docker.UnnamedVolumeNamer;
import dev.muster.agent.engine.UsageReading;
import dev.muster.api.v1.Stats;
import dev.muster.api.v1.Usage;
import dev.muster.api.v1.UsageSummary;
import dev.muster.lab.Cluster;
import dev.muster.lab.Engine;
import dev.muster.lab.OnBothEngines;
import dev.muster.lab.SystemTest;
import io.vertx.core.Vertx;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@SystemTest
class StatsIT {
  private static final double MIB = 1 << 20;

  @Test
  @OnBothEngines
  void theFiguresAreThoseOfDockerStats(Cluster cluster, @TempDir Path folder) throws IOException {
    Path disk = Files.createDirectory(cluster.host().folder().resolve("cached"));
    String fill = "head -c 20971520 /dev/zero | tee /dev/shm/held >/cached/file; ";
    cluster
        .rest()
        .deploy(
            "used",
            service("busy", "busybox")
                .running("trap exit TERM; " + fill + "while :; do :; done")
                .with("volumes", List.of(disk + ":/cached"))
                .with("deploy.resources.limits", Map.of("cpus", "0.2", "memory", "128M")),
            service("follower", "busybox").with("network_mode", "service:busy"));
    Engine engine = cluster.engine();
    Engine.Container busy = engine.container("used_busy");

    eventually(
        () -> {
          String[] dockers =
              engine
                  .docker("stats", "--no-stream", "--format={{.CPUPerc}} {{.MemUsage}}", busy.id())
                  .text()
                  .split("% |MiB", -1);
          Stats stats = cluster.muster("stats", "used", "--json").json(Stats.newBuilder()).build();
          UsageReading enginesOwn = askEngine(engine, busy, folder);

          UsageSummary summary = stats.getServices(0).getSummary();
          Usage usage = summary.getUsage();
          assertThat(100 * usage.getCpus()).isCloseTo(Double.parseDouble(dockers[0]), within(5.0));
          assertThat(usage.getMemoryBytes() / MIB)
              .isGreaterThan(20)
              .isCloseTo(Double.parseDouble(dockers[1]), within(1.0))
              .isCloseTo(enginesOwn.memoryBytes() / MIB, within(1.0));
          assertThat(summary.getLimits().getMemoryBytes() / MIB).isEqualTo(128);
          assertThat(usage.getNetwork().getReceivedBytes())
              .isCloseTo(enginesOwn.traffic().orElseThrow().received(), within(300L));
          UsageSummary follower = stats.getServices(1).getSummary();
          assertThat(follower.getMeasuredTasks()).isEqualTo(1);
          assertThat(follower.getUsage().hasNetwork()).isFalse();
          // The figures would be the same if the agent had fallen back to the engine.
          assertThat(cluster.host().get(7380, "/metrics"))
              .containsPattern("muster_sampled_containers.*source=\"cgroup\".* [1-9]")
              .containsPattern("muster_sampled_containers.*source=\"engine\".* 0");
        });
  }

  /** This process sees none of the host's processes, as an agent does with a remote engine. */
  private static UsageReading askEngine(Engine engine, Engine.Container container, Path folder)
      throws IOException {
    Vertx vertx = Vertx.vertx();
    try (var connection = EngineConnection.to("unix://" + engine.socket())) {
      var remote =
          new DockerEngine(
              vertx.getOrCreateContext(),
              connection,
              "cluster",
              "node",
              new GatewayApiSocket(folder),
              UnnamedVolumeNamer.read(folder),
              folder,
              (bridge, network) -> {});
      return remote.readUsage(container.id()).andThen(done -> remote.close()).await();
    } finally {
      vertx.close().await();
    }
  }
}
