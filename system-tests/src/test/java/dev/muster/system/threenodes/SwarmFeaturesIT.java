package dev.muster.system.threenodes;

import static dev.muster.lab.Eventually.eventually;
import static dev.muster.lab.ServiceEntry.service;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.lab.Cluster;
import dev.muster.lab.Command;
import dev.muster.lab.DockerCli;
import dev.muster.lab.Engine;
import dev.muster.lab.Fleet;
import dev.muster.lab.Image;
import dev.muster.lab.Lab;
import dev.muster.lab.OnBothEngines;
import dev.muster.lab.SystemTest;
import io.vertx.core.json.JsonObject;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Function;
import org.junit.jupiter.api.Test;

/** The less common things that Swarm and Compose do, where only a real engine can show them. */
@SystemTest
class SwarmFeaturesIT {
  private final Lab lab;
  private final Fleet fleet;
  private final Cluster manager;
  private final Cluster worker;
  private final DockerCli docker;

  SwarmFeaturesIT(Lab lab, Fleet fleet) {
    this.lab = lab;
    this.fleet = fleet;
    manager = fleet.manager();
    worker = fleet.kernelWorker();
    docker = new DockerCli(manager.host());
  }

  @Test
  @OnBothEngines
  void plainContainersJoinAnAttachableNetworkOnAnyNode() {
    docker.run(
        "network create -d overlay --attachable --subnet 10.66.0.0/24 --ip-range 10.66.0.128/25 open");
    docker.run(
        "service create --update-monitor 100ms --name site --network open --constraint node.role==manager busybox");
    String image = lab.registry().push("attached/tool:1", Image.web("the tool"));
    String onWorker = "-H unix://" + worker.host().home().resolve("run/node/docker.sock") + " ";
    var workersDocker = new DockerCli(worker.host());
    try {
      // The first create fails for want of the image, and must not keep the fixed address.
      workersDocker.run(
          onWorker
              + "run -d --name tool --network open --network-alias helper --ip 10.66.0.9 "
              + image);
      assertThat(
              workersDocker.run(
                  onWorker + "exec tool sh -c 'wget -qO- site; nslookup -type=a tasks.site'"))
          .contains("Address: 10.66.0.1");
      eventually(() -> assertThat(fleet.exec("site.", "wget -qO- tool")).contains("the tool"));
      assertThat(docker.run("run --rm --network open busybox wget -qO- helper"))
          .contains("the tool");

      docker.run("network create -d overlay --attachable later");
      workersDocker.run(onWorker + "network connect --alias second later tool");
      docker.run("run -d --name peer --network open busybox");
      docker.run("network connect " + docker.run("network inspect -f {{.Id}} later") + " peer");
      eventually(() -> assertThat(docker.run("exec peer wget -qO- second")).contains("the tool"));
      assertThat(docker.refusal("network disconnect open peer")).contains("from later first");
      docker.run("network disconnect later peer");
      docker.run("create --name plain busybox");
      assertThat(docker.refusal("network connect later plain"))
          .contains("docker run --network later");
      docker.run("rm -f peer plain");
      workersDocker.run(onWorker + "network disconnect later tool");

      docker.run("service rm site");
      assertThat(docker.refusal("network rm open"))
          .contains("the container tool on " + worker.host().name());
    } finally {
      worker.engine().docker("rm", "-f", "tool");
      manager.engine().docker("rm", "-f", "peer", "plain");
    }
    eventually(() -> docker.run("network rm later"));
    eventually(() -> docker.run("network rm open"));
    assertThat(worker.engine().networks("open")).isEmpty();
  }

  @Test
  @OnBothEngines
  void composeUpIsWarnedAndItsContainersCanAttach() {
    lab.require("docker-compose");
    manager.muster("network", "create", "--attachable", "shared").succeeded();
    Path file =
        manager
            .host()
            .write(
                "project/compose.yaml",
                "{services: {app: {image: busybox, networks: {default: {}, shared: {priority: 1}}}}, networks: {shared: {external: true}}}");
    Function<String, Command> compose =
        line ->
            manager
                .host()
                .command("sh", "-c", "docker-compose -f " + file + " " + line)
                .env("DOCKER_HOST", "unix://" + docker.socket());
    try {
      assertThat(compose.apply("up -d").run().succeeded().text()).contains("muster deploy");
      eventually(() -> docker.run("run --rm --network shared busybox wget -qO- app"));
      Engine.Container app = manager.engine().container("project-app");
      compose.apply("up -d").run().succeeded();
      assertThat(manager.engine().container("project-app")).isEqualTo(app);
    } finally {
      compose.apply("down").run().succeeded();
    }
    eventually(() -> docker.run("network rm shared"));
  }

  /** These are the calls by which Portainer's agent finds its role, its address and its peers. */
  @Test
  void aWorkersTaskLearnsThatItIsInACluster() {
    String image = lab.registry().push("portainer/like:1", Image.web("agent").withProgram("socat"));
    fleet
        .rest()
        .deploy(
            "portainer",
            service("agent", image)
                .with("volumes", List.of("/var/run/docker.sock:/var/run/docker.sock"))
                .with(
                    "deploy.placement.constraints",
                    List.of("node.hostname==" + worker.host().name())));

    JsonObject info = fromTheAgentsSocket("/info");
    JsonObject container = fromTheAgentsSocket("/containers/$(hostname)/json");
    JsonObject endpoint =
        container
            .getJsonObject("NetworkSettings")
            .getJsonObject("Networks")
            .getJsonObject("portainer_default");

    assertThat(info.getJsonObject("Swarm").getMap())
        .containsEntry("NodeID", docker.run("node inspect -f {{.ID}} " + info.getString("Name")))
        .containsEntry("ControlAvailable", false);
    assertThat(fromTheAgentsSocket("/networks/" + endpoint.getString("NetworkID")).getMap())
        .containsEntry("Scope", "swarm")
        .containsEntry("Ingress", false);
    String service =
        container
            .getJsonObject("Config")
            .getJsonObject("Labels")
            .getString("com.docker.swarm.service.name");
    assertThat(fleet.exec("portainer_agent", "nslookup -type=a tasks." + service))
        .contains(endpoint.getString("IPAddress"));
  }

  @Test
  void aSidecarSharesItsPartnersNetworkAndVolumes() {
    String image =
        lab.registry()
            .push(
                "paired/main:1",
                Image.web("main")
                    .withFile("/data/part/seed", "sown")
                    .withSetting("Volumes", JsonObject.of("/scratch", JsonObject.of())));
    String file =
        """
        services:
          main:
            image: %s
            volumes: ['data:/data']
            deploy: {update_config: {monitor: 100ms}}
          side:
            image: busybox
            network_mode: service:main
            volumes_from: [main]
            command: sh -c 'trap exit TERM; httpd -f -p 81 -h /scratch & wait'
            environment: {WHO: side}
            volumes: [{type: volume, source: data, target: /part, volume: {subpath: part}}]
            secrets: [key]
            configs: [settings]
            deploy:
              update_config: {monitor: 100ms}
              resources: {reservations: {generic_resources: [{discrete_resource_spec: {kind: GPU, value: 1}}]}}
        volumes: {data: {}}
        secrets: {key: {content: hunter2}}
        configs: {settings: {template_driver: golang, content: '{{env "WHO"}}.{{.Task.Slot}}={{secret "key"}}'}}
        """;
    manager.deployCommand("paired", file.formatted(image)).run().succeeded();
    Cluster node = fleet.running("paired_main").get(0);

    assertThat(
            fleet
                .exec(
                    "paired_side",
                    "echo $(cat /settings) $(cat /part/seed) $(cat /data/part/seed) $DOCKER_RESOURCE_GPU")
                .strip())
        .isEqualTo("side.1=hunter2 sown sown first");
    assertThat(node.host().shell("grep -rl hunter2 " + node.host().home() + " || true")).isEmpty();
    String throughLoopback = "wget -qO- 127.0.0.1:81/note";
    assertThat(fleet.exec("paired_main", "echo kept >/scratch/note; " + throughLoopback))
        .contains("kept");

    node.engine().docker("kill", node.engine().container("paired_main").id());

    eventually(
        () -> {
          assertThat(fleet.running("paired_main")).containsExactly(node);
          assertThat(fleet.exec("paired_main", throughLoopback)).contains("kept");
        });
  }

  private JsonObject fromTheAgentsSocket(String path) {
    String response =
        fleet.exec(
            "portainer_agent",
            "printf \"GET "
                + path
                + " HTTP/1.0\\r\\n\\r\\n\" | socat -,ignoreeof UNIX:/var/run/docker.sock");
    return new JsonObject(response.substring(response.indexOf('{')));
  }
}
