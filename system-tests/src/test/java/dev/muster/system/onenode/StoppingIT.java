package dev.muster.system.onenode;

import static dev.muster.api.v1.TaskState.TASK_STATE_RUNNING;
import static dev.muster.api.v1.TaskState.TASK_STATE_STOPPING;
import static dev.muster.lab.Eventually.eventually;
import static dev.muster.lab.ServiceEntry.service;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.Task;
import dev.muster.lab.Cluster;
import dev.muster.lab.Engine.Container;
import dev.muster.lab.Eventually;
import dev.muster.lab.Image;
import dev.muster.lab.KeepsPromise;
import dev.muster.lab.Lab;
import dev.muster.lab.RunningCommand;
import dev.muster.lab.ServiceEntry;
import dev.muster.lab.SystemTest;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Gone means gone. */
@SystemTest
class StoppingIT extends OneNodeFixture {
  private static final ServiceEntry STUBBORN =
      service("web", "busybox").running(Image.SERVE_STUBBORNLY);

  StoppingIT(Lab lab, Cluster cluster) {
    super(lab, cluster);
  }

  @Test
  @KeepsPromise("Stopped means seen stopped")
  void rmWaitsOutAContainerThatIgnoresSigtermAndPsShowsTheTimeLeft() {
    rest.deploy("stubborn", STUBBORN.with("stop_grace_period", "5m"));
    Container container = engine.container("stubborn_web.");

    RunningCommand rm = host.muster("rm", "stubborn").start();

    eventually(
        () -> assertThat(engine.docker("logs", container.id()).stdout()).contains("ignored TERM"));
    Eventually.first("a kill time", rest::allTasks, Task::hasKillTime);
    assertThat(cluster.muster("ps", "stubborn").succeeded().stdout())
        .containsPattern("stopping.*[45]m");
    assertThat(rm.alive()).isTrue();
    engine.docker("kill", container.id());
    rm.finish().succeeded();
    assertThat(engine.containers("stubborn_")).isEmpty();
  }

  @Test
  void scaleDeployAndRmEachReturnOnlyWhenTheSurplusIsGone() {
    ServiceEntry web = STUBBORN.with("stop_grace_period", "1s");
    rest.deploy("surplus", web.replicas(3), service("extra", "busybox"));

    cluster.muster("scale", "surplus_web=2").succeeded();
    assertThat(engine.containers("surplus_web.")).hasSize(2);

    cluster.deployCommand("surplus", web).with("--prune").run().succeeded();
    assertThat(engine.containers("surplus_")).hasSize(1);

    cluster.muster("rm", "--service", "surplus_web").succeeded();
    assertThat(engine.containers("surplus_")).isEmpty();
  }

  @Test
  void aTaskLeavesTheIngressAndDrainsAsLongAsItsLabelSaysBeforeItIsSignalled() {
    int port = lab.newPort();
    Path notes = host.newFolder();
    String noting = "trap 'touch /notes/signalled; exit' TERM; httpd -f -p 80 -h /www & wait";
    ServiceEntry web =
        service("web", "busybox")
            .on(port)
            .running(noting)
            .with("volumes", List.of(notes + ":/notes"));
    rest.deploy("drain", web.replicas(2).with("deploy.labels", Map.of("muster.drain", "3s")));
    Instant asked = Instant.now();

    RunningCommand scale = host.muster("scale", "drain_web=1").start();

    rest.awaitTask("drain_web", TASK_STATE_STOPPING);
    Task staying = rest.awaitTask("drain_web", TASK_STATE_RUNNING);
    String stayingHost = engine.exec(engine.container(staying.getName()), "hostname");
    assertThat(Stream.generate(() -> host.get(port, "/cgi-bin/host")).limit(10))
        .containsOnly(stayingHost);
    scale.finish().succeeded();
    assertThat(Instant.ofEpochMilli(notes.resolve("signalled").toFile().lastModified()))
        .isAfter(asked.plusSeconds(3));
  }

  @Test
  void theStopSignalIsTheServicesOwn() {
    Path notes = host.newFolder();
    rest.deploy(
        "polite",
        service("app", "busybox")
            .running("trap 'touch /notes/usr1; exit' USR1; sleep 600 & wait")
            .with("stop_signal", "SIGUSR1")
            .with("volumes", List.of(notes + ":/notes")));

    rest.remove("polite");

    assertThat(notes.resolve("usr1")).exists();
  }

  /** Through the API, since a client's start would give the cluster time to catch up. */
  @Test
  void rmThenDeployOfTheSameNamesAndPortsWorksTwentyTimesRunning() {
    int ingress = lab.newPort();
    int direct = lab.newPort();
    var ports = List.of(ingress + ":80", Map.of("target", 80, "published", direct, "mode", "host"));

    for (int round = 1; round <= 20; round++) {
      rest.deploy("again", service("web", "busybox").with("ports", ports).serving("" + round));
      assertThat(List.of(host.get(ingress), host.get(direct))).containsOnly("" + round);
      rest.remove("again");
    }

    assertThat(engine.containers("again_")).isEmpty();
    assertThat(engine.networks("again_")).isEmpty();
    assertThat(rest.allTasks()).isEmpty();
  }
}
