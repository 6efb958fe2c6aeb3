package dev.muster.system.onenode;

import static dev.muster.lab.Eventually.eventually;
import static dev.muster.lab.ServiceEntry.service;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.ListTasksResponse;
import dev.muster.api.v1.Task;
import dev.muster.lab.Cluster;
import dev.muster.lab.Command;
import dev.muster.lab.CommandResult;
import dev.muster.lab.Engine.Container;
import dev.muster.lab.Gate;
import dev.muster.lab.Host;
import dev.muster.lab.Image;
import dev.muster.lab.KeepsPromise;
import dev.muster.lab.Lab;
import dev.muster.lab.RunningCommand;
import dev.muster.lab.ServiceEntry;
import dev.muster.lab.SystemTest;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The whole path from a stack file to containers that answer. */
@SystemTest
class DeployIT extends OneNodeFixture {

  DeployIT(Lab lab, Cluster cluster) {
    super(lab, cluster);
  }

  @Test
  void aServerStartsAndRestartsInALocaleWithDigitsOfItsOwn(Lab lab) {
    Host host = lab.newHost();
    for (String run : List.of("first", "second")) {
      Command up =
          host.muster("up").env("MUSTER_JAVA_OPTS", "-Duser.language=ar -Duser.country=EG");
      RunningCommand server = host.serve(run, up).awaitOutput("ready");
      host.muster("ls").run().succeeded();
      server.kill();
    }
  }

  @Test
  @KeepsPromise("Exit 0 means done")
  void aStackAnswersWhenDeployReturnsAndIsGoneWhenRmDoes() {
    String image = lab.registry().push("first/web:1", Image.web("first"));
    int port = lab.newPort();

    CommandResult deploy = cluster.deploy("first", service("web", image).on(port).replicas(2));

    assertThat(deploy.stderr()).contains("first_web");
    assertThat(host.get(port)).isEqualTo("first");
    assertThat(Stream.generate(() -> host.get(port, "/cgi-bin/host")).limit(20).distinct())
        .hasSize(2);
    assertThat(cluster.muster("ls").succeeded().stdout()).contains("first_web", "2/2");
    List<Task> tasks =
        cluster
            .muster("ps", "first", "--json")
            .succeeded()
            .json(ListTasksResponse.newBuilder())
            .getTasksList();
    assertThat(engine.containers("first_"))
        .extracting(Container::name)
        .containsExactlyInAnyOrderElementsOf(
            tasks.stream()
                .map(task -> "first_web." + task.getSlot() + "." + task.getId())
                .toList());
    assertThat(cluster.muster("inspect", "first_web").succeeded().stdout())
        .contains(lab.registry().digest("first/web:1"));

    cluster.muster("rm", "first").succeeded();

    assertThat(engine.containers("first_")).isEmpty();
    assertThat(engine.networks("first_")).isEmpty();
    assertThat(host.refuses("127.0.0.1", port)).isTrue();
  }

  @Test
  void theEverydayKeysReachTheContainerAndTheOthersAreNamed() {
    host.write("site/page.txt", "from the host");
    Command deploy =
        cluster.deployCommand(
            "keys",
            """
            services:
              app:
                image: busybox
                entrypoint: [sh, -c]
                command: ['echo "$$GREETING" >/tmp/said; trap exit TERM; sleep 600 & wait']
                environment: {GREETING: 'hello ${WHO}; $$(not run)'}
                labels: {com.example.team: '${TEAM:-blue}'}
                volumes: ['./site:/site:ro']
                networks: [back]
                cpu_percent: 50
                deploy: {update_config: {monitor: 100ms}}
            networks:
              back: {internal: true}
            """);

    assertThat(deploy.env("WHO", "world").run().succeeded().stderr()).contains("cpu_percent");

    Container app = engine.container("keys_app.");
    assertThat(engine.exec(app, "cat /tmp/said")).isEqualTo("hello world; $(not run)");
    assertThat(engine.exec(app, "cat /site/page.txt")).isEqualTo("from the host");
    assertThat(engine.networks("keys_")).containsExactly("keys_back");
    assertThat(engine.inspect(app).getJsonObject("Config").getJsonObject("Labels").getMap())
        .containsEntry("com.example.team", "blue")
        .containsEntry("com.docker.stack.namespace", "keys")
        .containsEntry("com.docker.swarm.service.name", "keys_app")
        .containsEntry("muster.cluster", rest.cluster().getId());
  }

  @Test
  void deployWaitsUntilEveryReplicaIsHealthy() {
    Gate gate = host.newGate();

    RunningCommand deploy =
        cluster.deployCommand("gated", service("web", "busybox").replicas(2).behind(gate)).start();

    eventually(
        () ->
            assertThat(engine.containers("gated_"))
                .extracting(Container::state)
                .containsExactly("running", "running"));
    assertThat(cluster.muster("ls").succeeded().stdout()).contains("0/2");
    assertThat(deploy.alive()).isTrue();
    gate.open();
    deploy.finish().succeeded();
    assertThat(rest.service("gated_web").getRunning()).isEqualTo(2);
  }

  @Test
  void deployFailsWithTheCauseWhenAContainerWillNotStayUp() {
    ServiceEntry broken = service("app", "busybox").crashingWith("echo no config found; exit 42");

    CommandResult deploy = cluster.deployCommand("broken", broken).run();

    assertThat(deploy.exited(1).stderr()).contains("broken_app", "42", "no config found");
  }

  @Test
  void aStackWithOneBadServiceIsRefusedWhole() {
    ServiceEntry bad = service("bad", "busybox").with("ports", List.of("99999:80"));

    CommandResult deploy = cluster.deployCommand("half", service("good", "busybox"), bad).run();

    assertThat(deploy.exited(2).stderr()).contains("99999");
    assertThat(rest.services()).isEmpty();
  }

  @Test
  void logsFollowThroughScaleAndRestartUntilTheStackIsRemoved() {
    cluster.deploy(
        "talk", service("app", "busybox").running("echo I am $(hostname); " + Image.SERVE));
    String first = engine.exec(engine.container("talk_app."), "hostname");
    assertThat(cluster.muster("logs", "talk_app").succeeded().stdout()).contains("I am " + first);
    RunningCommand logs =
        host.muster("logs", "--follow", "talk").start().awaitOutput("I am " + first);

    cluster.muster("scale", "talk_app=2").succeeded();
    List<Container> scaled = engine.containers("talk_app.");
    cluster.muster("restart", "talk_app").succeeded();

    assertThat(scaled).hasSize(2);
    assertThat(engine.containers("talk_app.")).hasSize(2).doesNotContainAnyElementsOf(scaled);
    eventually(
        () -> assertThat(logs.stdout().lines().filter(line -> line.contains("I am "))).hasSize(4));
    rest.remove("talk");
    logs.finish().succeeded();
  }
}
