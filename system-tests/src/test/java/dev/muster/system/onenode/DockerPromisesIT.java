package dev.muster.system.onenode;

import static dev.muster.api.v1.Outcome.OUTCOME_DONE;
import static dev.muster.lab.Eventually.eventually;
import static dev.muster.lab.ServiceEntry.file;
import static dev.muster.lab.ServiceEntry.service;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.lab.Cluster;
import dev.muster.lab.DockerCli;
import dev.muster.lab.Engine;
import dev.muster.lab.Engine.Container;
import dev.muster.lab.Image;
import dev.muster.lab.Lab;
import dev.muster.lab.LabRegistry;
import dev.muster.lab.OnBothEngines;
import dev.muster.lab.RegistryFront;
import dev.muster.lab.Rest;
import dev.muster.lab.RunningCommand;
import dev.muster.lab.ServiceEntry;
import dev.muster.lab.SystemTest;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Muster's promises, to someone who has only the {@code docker} client. */
@SystemTest
class DockerPromisesIT {
  private static final String CREATE = "service create --update-monitor 100ms --name ";

  private final Lab lab;
  private final DockerCli docker;
  private final Engine engine;
  private final Rest rest;

  DockerPromisesIT(Lab lab, Cluster cluster) {
    this.lab = lab;
    docker = new DockerCli(cluster.host());
    engine = cluster.engine();
    rest = cluster.rest();
  }

  @Test
  @OnBothEngines
  void aMissingImageFailsAtOnceUnlessALabelAcceptsIt() {
    String image = LabRegistry.OPEN + "/awaited/web:1";
    assertThat(docker.refusal(CREATE + "awaited " + image)).contains(image, "manifest unknown");
    assertThat(docker.run("service ls -q")).isEmpty();

    docker.run(CREATE + "awaited -d -l muster.wait-for-image=true " + image);
    eventually(
        () -> assertThat(docker.run("service ps --no-trunc awaited")).contains("image not found"));
    assertThat(docker.command("service logs awaited").run().succeeded().stderr())
        .contains("muster:", image, "image not found");

    docker.run(CREATE + "present -d --replicas 0 busybox");
    assertThat(docker.refusal("service update --image " + image + " present")).contains(image);
    assertThat(docker.run("service ls -f name=present --format {{.Image}}"))
        .isEqualTo("busybox:latest");
  }

  @Test
  @OnBothEngines
  void aRolloutThatCannotSucceedEndsTheClientWithTheReason() {
    assertThat(docker.refusal(CREATE + "nowhere --constraint node.labels.gpu==yes busybox"))
        .contains("node.labels.gpu");

    docker.run(CREATE + "fragile --rollback-monitor 100ms busybox");
    String crash = "service update --update-monitor 1m --args \"sh -c 'exit 7'\" ";
    assertThat(docker.refusal(crash + "fragile")).containsPattern("exited with( code)? 7");
    assertThat(updateState("fragile")).isEqualTo("paused");

    docker.run("service rollback fragile");
    assertThat(engine.container("fragile.").state()).isEqualTo("running");

    assertThat(docker.refusal(crash + "--update-failure-action rollback fragile"))
        .containsPattern("exited with( code)? 7");
    assertThat(updateState("fragile")).isEqualTo("rollback_completed");
    assertThat(engine.container("fragile.").state()).isEqualTo("running");
  }

  /** A client that is verifying exits 0 if the crash and the rollback fall between two polls. */
  @Test
  @OnBothEngines
  void aClientDoesNotBeginToVerifyAnUpdateThatMayYetRollBack() {
    docker.run(CREATE + "late --rollback-monitor 100ms busybox");
    String update = "service update --update-failure-action rollback --update-monitor ";

    assertThat(docker.refusal(update + "1m --args \"sh -c 'sleep 3; exit 7'\" late"))
        .containsPattern("exited with( code)? 7")
        .doesNotContain("verify:");

    docker.run(update + "2s --env-add A=1 late");
    assertThat(updateState("late")).isEqualTo("completed");
  }

  @Test
  void scalingDownAndRemovingReturnWhenTheContainersAreGone() {
    String stubborn = " busybox sh -c \"" + Image.SERVE_STUBBORNLY + "\"";
    docker.run(CREATE + "slow --replicas 2 --stop-grace-period 5m" + stubborn);

    endsWithItsContainer("service scale slow=1", "slow.2");
    assertThat(engine.containers("slow.")).hasSize(1);
    endsWithItsContainer("service rm slow", "slow.1");
    assertThat(engine.containers("slow.")).isEmpty();
    assertThat(docker.run("service ls -q")).isEmpty();
  }

  @Test
  @OnBothEngines
  void noWayOfResolvingRestartsAnUnchangedService() {
    RegistryFront front = lab.newFront();
    lab.registry().push("steady/web:1", Image.web("one"));
    String yaml = file("{'version': '3.9'}", service("web", front.image("steady/web:1")));
    deploy("steady", yaml, "");
    Container first = engine.container("steady_web.");

    for (String mode : List.of("changed", "never", "always", "never", "changed"))
      deploy("steady", yaml, "--resolve-image " + mode);
    front.goDown();
    deploy("steady", yaml, "");
    front.comeBack();
    deploy("steady", yaml, "");
    assertThat(engine.container("steady_web.")).isEqualTo(first);

    lab.registry().push("steady/web:1", Image.web("two"));
    deploy("steady", yaml, "");
    assertThat(engine.exec(engine.container("steady_web."), "cat /www/index.html"))
        .isEqualTo("two");
  }

  @Test
  void editedSecretAndConfigFilesRotate() {
    String yaml =
        file(
            "{'version': '3.9', 'secrets': {'key': {'file': 'key.txt'}},"
                + " 'configs': {'page': {'file': 'page.txt'}}}",
            service("web", "busybox")
                .with("secrets", List.of("key"))
                .with("configs", List.of("page")));
    for (String word : List.of("old", "new")) {
      docker.host().write("key.txt", word + " key, ");
      docker.host().write("page.txt", word + " page");
      deploy("turn", yaml, "");
      assertThat(engine.exec(engine.container("turn_web."), "cat /run/secrets/key /page"))
          .isEqualTo(word + " key, " + word + " page");
    }
    Container rotated = engine.container("turn_web.");
    deploy("turn", yaml, "");
    assertThat(engine.container("turn_web.")).isEqualTo(rotated);

    docker.run("stack rm turn");
    assertThat(engine.containers("turn_")).isEmpty();
    assertThat(engine.networks("turn_")).isEmpty();
    assertThat(docker.run("secret ls -qf name=turn_")).isEmpty();
  }

  @Test
  void aStackFromEitherClientIsManagedWithTheOther() {
    int port = lab.newPort();
    ServiceEntry web = service("web", "busybox").on(port);
    rest.deploy("native", web.with("shm_size", "8m"));
    assertThat(docker.run("stack services native --format '{{.Name}} {{.Replicas}} {{.Ports}}'"))
        .isEqualTo("native_web 1/1 *:" + port + "->80/tcp");
    docker.run("service update --env-add WORD=edited native_web");
    assertThat(engine.exec(engine.container("native_web."), "echo $WORD; df -k /dev/shm"))
        .contains("edited", " 8192 ");
    String bridge =
        docker.run(
            "inspect -f '{{range .NetworkSettings.Networks}}{{.NetworkID}}{{end}}' "
                + engine.container("native_web.").id());
    assertThat(docker.run("network inspect -f {{.Id}} " + bridge))
        .isEqualTo(docker.run("network ls -q --no-trunc -f name=native_default"));
    deploy("native", file("{'version': '3.9'}", web), "");
    assertThat(engine.exec(engine.container("native_web."), "echo $WORD; df -k /dev/shm"))
        .contains(" 8192 ")
        .doesNotContain("edited");
    docker.run("stack rm native");
    assertThat(rest.services()).isEmpty();

    deploy("stock", file("{'version': '3.9'}", web), "");
    Container first = engine.container("stock_web.");
    assertThat(docker.host().get(port)).isEqualTo("busybox");
    rest.deploy("stock", web.replicas(2));
    assertThat(engine.containers("stock_web.")).hasSize(2).contains(first);
    rest.remove("stock");
    assertThat(docker.run("stack ls --format {{.Name}}")).isEmpty();
    assertThat(docker.run("network ls -qf name=stock_")).isEmpty();
  }

  @Test
  void aLoginThatTheClientSendsPullsAPrivateImage() {
    lab.registry().accept("ada", "sesame");
    lab.registry().push("sent/web:1", Image.web("private"));
    String image = LabRegistry.GUARDED + "/sent/web:1";
    assertThat(docker.refusal(CREATE + "sent " + image)).contains(image, "no basic auth");

    String own = "--config " + docker.host().newFolder() + " ";
    docker.run(own + "login -u ada -p sesame " + LabRegistry.GUARDED);
    docker.run(own + CREATE + "sent --with-registry-auth " + image);
    assertThat(engine.exec(engine.container("sent."), "cat /www/index.html")).isEqualTo("private");
  }

  /** The container ignores its signal, so the client must wait until the test kills it. */
  private void endsWithItsContainer(String line, String slot) {
    RunningCommand client = docker.command(line).start();
    docker.command("logs -f " + engine.container(slot).id()).start().awaitOutput("ignored TERM");
    assertThat(
            docker.run("service ps slow --format '{{.Name}} {{.DesiredState}} {{.CurrentState}}'"))
        .contains(slot + " Shutdown Running");
    assertThat(client.alive()).isTrue();
    engine.docker("kill", engine.container(slot).id());
    client.finish().succeeded();
  }

  /** Clients before version 26 cannot wait for a stack. */
  private void deploy(String stack, String yaml, String flags) {
    docker.deploy(stack, yaml, flags);
    assertThat(rest.outcome(stack).getOutcome()).isEqualTo(OUTCOME_DONE);
  }

  private String updateState(String service) {
    return docker.run("service inspect -f {{.UpdateStatus.State}} " + service);
  }
}
