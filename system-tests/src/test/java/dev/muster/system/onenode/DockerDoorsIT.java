package dev.muster.system.onenode;

import static dev.muster.lab.ServiceEntry.service;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.lab.Cluster;
import dev.muster.lab.CommandResult;
import dev.muster.lab.DockerCli;
import dev.muster.lab.Engine.Container;
import dev.muster.lab.Host;
import dev.muster.lab.Image;
import dev.muster.lab.Lab;
import dev.muster.lab.OnBothEngines;
import dev.muster.lab.RunningCommand;
import dev.muster.lab.ServiceEntry;
import dev.muster.lab.SystemTest;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The ways in: the owner's socket with the engine behind it, a task's socket, and the TLS port. */
@SystemTest
class DockerDoorsIT {
  private final Lab lab;
  private final Cluster cluster;
  private final Host host;
  private final DockerCli docker;

  DockerDoorsIT(Lab lab, Cluster cluster) {
    this.lab = lab;
    this.cluster = cluster;
    host = cluster.host();
    docker = new DockerCli(host);
  }

  @Test
  @OnBothEngines
  void theOwnersSocketPassesOtherCallsToTheEngine() throws IOException {
    assertThat(Files.getPosixFilePermissions(docker.socket()))
        .isEqualTo(PosixFilePermissions.fromString("rw-------"));
    String image = lab.registry().push("passed/web:1", Image.web("passed"));
    docker.run("pull " + image);
    host.write("passed/Dockerfile", "FROM " + image + "\nCOPY word /word\n");
    host.write("passed/word", "built");
    docker.command("build -t passed passed").env("DOCKER_BUILDKIT", 0).run().succeeded();
    docker.run("run -d --name passed --network none passed");
    try {
      assertThat(docker.run("ps -f name=passed --format {{.Image}}")).isEqualTo("passed");
      assertThat(docker.run("cp passed:/word - | tar -xO")).isEqualTo("built");

      // The answer comes only after the input has ended.
      String bulk = "0123456789abcde\n".repeat(200_000);
      CommandResult sorted =
          docker.command("exec -i passed sh -c 'sort; echo aside >&2; exit 3'").input(bulk).run();
      assertThat(sorted.stderr()).isEqualTo("aside\n");
      assertThat(sorted.exitCode()).isEqualTo(3);
      assertThat(sorted.stdout().equals(bulk)).as("whether all of it came back").isTrue();
      assertThat(docker.run("exec -t passed tty")).startsWith("/dev/pts/");

      RunningCommand logs = docker.command("logs -f passed").start();
      docker.run("exec passed sh -c 'echo later >/proc/1/fd/1'");
      logs.awaitOutput("later");
    } finally {
      docker.run("rm -f passed");
    }
    assertThat(docker.command("run --rm -i --network none passed cat").input("in").run().text())
        .isEqualTo("in");
    assertThat(docker.refusal("exec passed true")).contains("No such container");
  }

  @Test
  void aPlainContainerIsToldThatOnlyServicesJoinANetworkThatIsNotAttachable() {
    docker.run("network create -d overlay closed");
    assertThat(docker.command("run --rm --network closed busybox true").run().stderr())
        .contains("network closed", "only services can join");
    assertThat(docker.refusal("network connect closed any")).contains("only services can join");
    docker.run("network rm closed");
  }

  @Test
  @OnBothEngines
  void eventsOfTheClusterAndOfTheEngineComeInOneStream() {
    String format = " --format '{{.Type}} {{.Action}} {{.Actor.Attributes.name}}'";
    RunningCommand events = docker.command("events --since " + Instant.now() + format).start();

    docker.run("service create --update-monitor 100ms --name told busybox");
    docker.run("service scale told=0");
    docker.run("service rm told");
    docker.run("node update --label-add told=yes " + host.name());
    docker.run("node update --label-rm told " + host.name());

    events.awaitOutput("node update " + host.name()).awaitOutput("container start told.1.");
    assertThat(events.stdout().lines().filter(line -> line.startsWith("service")))
        .containsExactly("service create told", "service update told", "service remove told");
  }

  @Test
  void swarmCommandsNameMustersOwn() {
    assertThat(docker.refusal("swarm init")).contains("muster up");
    assertThat(docker.refusal("swarm join --token x " + host.address())).contains("muster join");
    assertThat(docker.refusal("swarm leave --force")).contains("muster node rm");
    assertThat(docker.run("swarm join-token -q worker")).contains("muster token");
    assertThat(docker.run("version")).contains("Muster");
    assertThat(host.engine().docker("info", "-f", "{{.Swarm.LocalNodeState}}").lines())
        .containsExactly("inactive");
  }

  @Test
  void aContextReachesTheTlsPortInItsCredentialsRole() {
    Host laptop = lab.newHostWithoutEngine();
    setUpContext(laptop, "owner", "admin");
    setUpContext(laptop, "onlooker", "read-only");

    String asAdmin = "docker --context owner ";
    laptop.shell("printf password | " + asAdmin + "config create remote -");
    laptop.shell(asAdmin + "service create --update-monitor 100ms --name remote busybox");
    assertThat(cluster.engine().container("remote.").state()).isEqualTo("running");
    assertThat(laptop.shell("! " + asAdmin + "ps 2>&1")).contains("docker.sock");

    String asViewer = "docker --context onlooker ";
    assertThat(laptop.shell(asViewer + "service ls --format '{{.Name}} {{.Replicas}}'"))
        .isEqualTo("remote 1/1");
    assertThat(laptop.shell(asViewer + "config inspect --pretty remote"))
        .contains("remote")
        .doesNotContain("password");
    for (String change : List.of("service rm remote", "service scale remote=2", "config rm remote"))
      assertThat(laptop.shell("! " + asViewer + change + " 2>&1")).contains("needs the role admin");

    laptop.shell(asAdmin + "config rm remote");
    cluster.rest().curl("/v1/credentials/onlooker", "-X", "DELETE").run().succeeded();
    assertThat(laptop.shell("! " + asViewer + "service ls 2>&1")).contains("was revoked");
    cluster.rest().curl("/v1/credentials/owner", "-X", "DELETE").run().succeeded();
  }

  @Test
  void aTaskKeepsItsSocketWhenMusterRestarts() {
    String image = lab.registry().push("plugged/web:1", Image.web("plugged").withProgram("socat"));
    ServiceEntry plain =
        service("plain", image)
            .with("volumes", List.of("/var/run/docker.sock:/var/run/docker.sock:ro"));
    ServiceEntry sealed =
        service("sealed", image)
            .with("volumes", List.of("/var/run/docker.sock:/var/run/docker.sock"))
            .with("read_only", true);
    cluster.rest().deploy("plugged", plain, sealed);
    List<Container> tasks = cluster.engine().containers("plugged_");
    assertThat(tasks).hasSize(2).allSatisfy(this::listsServices);
    Container reader = cluster.engine().container("plugged_plain");
    for (String write : List.of("DELETE /services/plugged_sealed", "POST /containers/create"))
      assertThat(call(reader, write)).contains("403", ":ro");
    assertThat(call(reader, "GET /containers/json")).contains("200 OK", "plugged_sealed");
    assertThat(call(cluster.engine().container("plugged_sealed"), "DELETE /services/none"))
        .contains("404");

    cluster.kill();
    cluster.resume();

    assertThat(tasks).allSatisfy(this::listsServices);
    assertThat(cluster.engine().containers("plugged_")).isEqualTo(tasks);
  }

  private void setUpContext(Host laptop, String name, String role) {
    Path folder = laptop.folder().resolve(name);
    cluster
        .muster("access", "create", name, "--role", role, "--out", folder.toString())
        .succeeded();
    laptop.muster("context", name).env("MUSTER_HOME", folder).run().succeeded();
  }

  private void listsServices(Container task) {
    assertThat(call(task, "GET /services")).contains("200 OK", "plugged_plain");
  }

  private String call(Container task, String line) {
    return cluster
        .engine()
        .exec(
            task,
            "printf '"
                + line
                + " HTTP/1.0\\r\\n\\r\\n' | socat -,ignoreeof UNIX:/var/run/docker.sock");
  }
}
