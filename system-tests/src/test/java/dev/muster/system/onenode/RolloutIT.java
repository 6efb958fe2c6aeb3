package dev.muster.system.onenode;

import static dev.muster.api.v1.DesiredState.DESIRED_STATE_RUN;
import static dev.muster.api.v1.TaskState.TASK_STATE_RUNNING;
import static dev.muster.api.v1.TaskState.TASK_STATE_STARTING;
import static dev.muster.lab.Eventually.eventually;
import static dev.muster.lab.ServiceEntry.service;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.Task;
import dev.muster.lab.Cluster;
import dev.muster.lab.CommandResult;
import dev.muster.lab.Engine.Container;
import dev.muster.lab.Eventually;
import dev.muster.lab.Gate;
import dev.muster.lab.Image;
import dev.muster.lab.Lab;
import dev.muster.lab.RegistryFront;
import dev.muster.lab.RegistryFront.Behaviour;
import dev.muster.lab.RunningCommand;
import dev.muster.lab.ServiceEntry;
import dev.muster.lab.SystemTest;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Updates that go well, in the order that was asked for. */
@SystemTest
class RolloutIT extends OneNodeFixture {
  private static final ServiceEntry WEB = service("web", "busybox");

  RolloutIT(Lab lab, Cluster cluster) {
    super(lab, cluster);
  }

  @Test
  void nothingStopsUntilTheNewImageIsPulled() {
    RegistryFront front = lab.newFront();
    lab.registry().push("prepull/web:2", Image.web("new").withBallast(4 << 20));
    front.behave(Behaviour.SLOW_LAYERS);
    rest.deploy("prepull", WEB);
    Container old = engine.container("prepull_");

    RunningCommand deploy =
        cluster.deployCommand("prepull", WEB.with("image", front.image("prepull/web:2"))).start();

    Eventually.first("progress", rest::allTasks, task -> task.getPull().getDoneBytes() > 100_000);
    assertThat(rest.awaitTask("prepull_web", TASK_STATE_RUNNING).getDesired())
        .isEqualTo(DESIRED_STATE_RUN);
    assertThat(engine.container("prepull_")).isEqualTo(old);
    front.behave(Behaviour.HONEST);
    deploy.finish().succeeded();
    assertThat(engine.exec(engine.container("prepull_"), "cat /www/index.html")).isEqualTo("new");
  }

  @Test
  void theFirstBatchOutlastsMonitorAndLaterOnesWaitTheDelay() {
    rest.deploy("paced", WEB.replicas(3));

    rest.deploy(
        "paced",
        WEB.replicas(3)
            .serving("2")
            .with("deploy.update_config", Map.of("monitor", "3s", "delay", "1500ms")));

    List<Instant> starts =
        engine.containers("paced_").stream().map(engine::startTime).sorted().toList();
    assertThat(starts.get(1)).isAfter(starts.get(0).plusSeconds(3));
    assertThat(starts.get(2)).isAfter(starts.get(1).plusMillis(1500));
  }

  @Test
  void aBatchIsAsLargeAsParallelismAndGetsTrafficOnlyWhenHealthy() {
    int port = lab.newPort();
    Gate gate = host.newGate();
    ServiceEntry web =
        WEB.on(port)
            .replicas(3)
            .with("deploy.update_config.order", "start-first")
            .with("deploy.update_config.parallelism", 2);
    rest.deploy("batch", web.serving("1"));

    RunningCommand deploy = cluster.deployCommand("batch", web.serving("2").behind(gate)).start();

    eventually(
        () ->
            assertThat(engine.containers("batch_"))
                .filteredOn(found -> found.state().equals("running"))
                .hasSize(5));
    assertThat(Stream.generate(() -> host.get(port)).limit(15)).containsOnly("1");
    assertThat(engine.containers("batch_")).hasSize(5);
    gate.open();
    deploy.finish().succeeded();
    assertThat(Stream.generate(() -> host.get(port)).limit(15)).containsOnly("2");
  }

  @Test
  void startFirstFallsBackToStopFirstForAHostPortAndSaysSo() {
    int port = lab.newPort();
    ServiceEntry web =
        WEB.with("ports", List.of(Map.of("target", 80, "published", port, "mode", "host")))
            .with("deploy.update_config.order", "start-first");
    rest.deploy("direct", web.serving("1"));

    CommandResult deploy = cluster.deploy("direct", web.serving("2"));

    assertThat(deploy.text()).contains("stop-first", "" + port);
    assertThat(host.get(port)).isEqualTo("2");
  }

  @Test
  void aRolloutGoesOnAfterKillNineAndItsDeployWaitsThroughIt() {
    Gate gate = host.newGate();
    rest.deploy("resumed", WEB.replicas(3).serving("1"));
    RunningCommand deploy =
        cluster.deployCommand("resumed", WEB.replicas(3).serving("2").behind(gate)).start();
    Task begun =
        Eventually.first(
            "a new container",
            rest::allTasks,
            task -> task.getRevision() == 2 && !task.getContainerId().isEmpty());

    cluster.kill();
    gate.open();
    cluster.resume();

    deploy.finish().succeeded();
    assertThat(versions("resumed_")).containsExactly("2", "2", "2");
    assertThat(engine.containers("resumed_"))
        .extracting(Container::id)
        .contains(begun.getContainerId());
  }

  @Test
  void aSecondDeploySupersedesTheOneUnderWay() {
    ServiceEntry web = WEB.replicas(2);
    rest.deploy("overtaken", web.serving("1"));
    RunningCommand first =
        cluster.deployCommand("overtaken", web.serving("2").behind(host.newGate())).start();
    rest.awaitTask("overtaken_web", TASK_STATE_STARTING);

    cluster.deploy("overtaken", web.serving("3"));

    assertThat(versions("overtaken_")).containsExactly("3", "3");
    assertThat(first.finish().exited(1).stderr()).contains("superseded");
  }

  private List<String> versions(String prefix) {
    return engine.containers(prefix).stream()
        .map(container -> engine.exec(container, "cat /www/index.html"))
        .toList();
  }
}
