package dev.muster.swarm;

import static dev.muster.lab.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.Task;
import dev.muster.lab.Cluster;
import dev.muster.lab.CommandResult;
import dev.muster.lab.DockerCli;
import dev.muster.lab.Engine;
import dev.muster.lab.Host;
import dev.muster.lab.Image;
import dev.muster.lab.Lab;
import dev.muster.lab.Load;
import dev.muster.lab.RunningCommand;
import dev.muster.lab.SystemTest;
import io.vertx.core.json.JsonObject;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;

/**
 * Imports from a real Swarm on two hosts, with Muster beside it. Swarm's ingress does not run in
 * the lab, so a plain container stands in for its hold on a port.
 */
@SystemTest
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class ImportIT {
  /** Notes each start and stop in its volume. It stops slowly, so that an overlap would show. */
  private static final String WRITER =
      "echo start >> /data/log; hostname >> /cache/hosts;"
          + " trap 'sleep 1; echo stop >> /data/log; exit' TERM; httpd -f -p 80 -h /www & wait";

  private static Cluster cluster;
  private static Host manager;
  private static Host worker;
  private static String webImage;
  private static String dbImage;

  @BeforeAll
  static void runBothClusters(Lab lab) {
    webImage = lab.registry().push("import/web:1", Image.web("web"));
    dbImage =
        lab.registry()
            .push(
                "import/db:1",
                Image.web("db")
                    .withSetting("Cmd", List.of("sh", "-c", WRITER))
                    .withSetting("Volumes", JsonObject.of("/cache", new JsonObject())));
    manager = lab.newHost();
    worker = lab.newHost();
    swarm("swarm init --advertise-addr " + manager.address());
    worker
        .engine()
        .docker("swarm", "join", "--token", swarm("swarm join-token -q worker"), manager.address());
    cluster = Cluster.up(manager);
    cluster.join(worker);
    swarm("node update --label-add disk=ssd " + worker.name());
  }

  /** Runs last, since it ends the swarm. */
  @Test
  @Order(Integer.MAX_VALUE)
  void aStackMovesWithItsDataThroughAKillAndItsFileThenRestartsNothing(Lab lab) {
    int port = lab.newPort();
    Path runs = manager.newFolder();
    manager.write("password.txt", "s3cret-of-the-shop");
    manager.write("site.conf", "listen 80");
    manager.shell("printf 'a\\000\\377b' | docker secret create licence -");
    Path file =
        manager.write(
            "shop.yaml",
            """
            version: "3.8"
            services:
              web:
                image: %1$s
                command: sh -c 'sleep 2; %6$s'
                environment: {MODE: live}
                cap_add: [NET_ADMIN]
                extra_hosts: ["old:192.0.2.9", "older:192.0.2.8"]
                ports: [{target: 80, published: %3$d, mode: host}]
                secrets: [licence, {source: password, target: pw, uid: "7", mode: 0400}]
                configs: [site]
                deploy:
                  labels: {tier: front}
                  placement: {constraints: [node.id==%5$s]}
              db:
                image: %2$s
                volumes: ["data:/data"]
                networks: {default: {aliases: [database]}, back: {}}
                deploy:
                  placement: {constraints: [node.labels.disk==ssd]}
                  update_config: {order: start-first}
              migrate:
                image: %1$s
                command: sh -c 'echo ran >> /runs/log'
                volumes: ["%4$s:/runs"]
                deploy:
                  restart_policy: {condition: none}
              agent:
                image: %1$s
                hostname: "agent-{{.Node.Hostname}}"
                entrypoint: [sh, -c]
                command: ["%6$s"]
                user: "0:0"
                working_dir: /www
                init: false
                labels: {role: agent}
                dns: [192.0.2.53]
                sysctls: {net.ipv4.ip_default_ttl: 63}
                ulimits: {nofile: {soft: 512, hard: 1024}}
                logging: {driver: json-file, options: {max-size: 1m}}
                stop_grace_period: 3s
                healthcheck: {test: "true", interval: 1s}
                volumes: [{type: tmpfs, target: /scratch, tmpfs: {size: 1000000}}]
                deploy:
                  mode: global
                  resources: {limits: {memory: 64M}, reservations: {memory: 8M}}
                  restart_policy: {delay: 2s}
                  rollback_config: {parallelism: 2}
              seed:
                image: %1$s
                command: sh -c 'echo ran >> /runs/log'
                volumes: ["%4$s:/runs"]
                deploy: {mode: replicated-job}
              spare:
                image: %1$s
                deploy: {replicas: 0}
            networks:
              back: {ipam: {config: [{subnet: 10.33.0.0/24}]}}
            volumes:
              data: {labels: {backup: daily}}
            secrets:
              licence: {external: true}
              password: {file: ./password.txt}
            configs:
              site: {file: ./site.conf}
            """
                .formatted(
                    webImage,
                    dbImage,
                    port,
                    runs,
                    swarm("info -f {{.Swarm.NodeID}}"),
                    Image.SERVE));
    swarm("stack deploy -c " + file + " shop");
    awaitInSwarm("shop", "Running", 4);
    awaitInSwarm("shop", "Complete", 2);

    CommandResult unconfirmed = cluster.muster("import", "swarm", "shop").exited(2);
    assertThat(unconfirmed.stdout())
        .containsPattern(
            "shop_db +stops, then starts +%s +shop_data, unnamed at /cache"
                .formatted(worker.name()))
        .containsPattern("shop_web +swaps on its host ports")
        .containsPattern("shop_migrate +is not run again")
        .contains("secret licence", "network shop_back");
    assertThat(cluster.rest().services()).noneMatch(service -> service.getStack().equals("shop"));

    Load load = worker.load(Load.Kind.HTTP, manager.address(), port, "/", 1);
    manager
        .muster("import", "swarm", "--yes", "shop")
        .start()
        .awaitOutput("Swarm has not stopped")
        .kill();
    CommandResult resumed = cluster.muster("import", "swarm", "--yes", "shop").succeeded();
    List<Load.Reply> replies = load.stop();

    assertThat(resumed.stdout()).contains("shop resumes", "shop moved");
    assertThat(replies.get(replies.size() - 1).ok()).isTrue();
    assertThat(replies).noneMatch(reply -> reply.text().contains("refused"));
    System.out.printf(
        "On the host port, %d of %d requests failed, and the longest took %d ms%n",
        replies.stream().filter(reply -> !reply.ok()).count(),
        replies.size(),
        replies.stream()
            .mapToLong(reply -> Duration.between(reply.began(), reply.ended()).toMillis())
            .max()
            .orElseThrow());
    assertThat(cluster.rest().tasks("shop_web"))
        .singleElement()
        .extracting(Task::getAttempts)
        .isEqualTo(1);
    assertThat(swarm("service ls -q --filter name=shop --filter name=muster")).isEmpty();
    assertThat(swarm("images -q muster-import-reader")).isEmpty();
    eventually(() -> assertThat(worker.engine().containers("shop_db")).hasSize(1));
    assertThat(exec(worker, "shop_db", "cat /data/log")).isEqualTo("start\nstop\nstart");
    assertThat(exec(worker, "shop_db", "wc -l < /cache/hosts")).isEqualTo("2");
    assertThat(exec(worker, "shop_db", "ip -o address")).contains("10.33.0.");
    assertThat(
            exec(
                manager, "shop_web", "cat /run/secrets/pw /site; od -An -tx1 /run/secrets/licence"))
        .isEqualTo("s3cret-of-the-shoplisten 80 61 00 ff 62");
    assertThat(exec(manager, "shop_web", "wget -qO- database")).isEqualTo("db");
    assertThat(
            manager
                .command("grep", "-rl", "s3cret-of-the-shop", manager.home().toString())
                .run()
                .stdout())
        .isEmpty();

    assertThat(cluster.muster("history", "shop").succeeded().stdout())
        .containsPattern("(?m)^1 .* import ")
        .doesNotContainPattern("(?m)^2 ");
    assertThat(cluster.muster("rollback", "shop").exited(1).stderr()).contains("no deploy to undo");

    assertThat(cluster.muster("doctor").stdout())
        .contains("the managers have a quorum")
        .doesNotContain("is taken by");

    List<Task> imported = cluster.rest().tasks("shop");
    new DockerCli(manager).run("stack deploy -c " + file + " shop");
    assertThat(cluster.rest().services())
        .filteredOn(service -> service.getStack().equals("shop"))
        .allMatch(service -> service.getRevision() == 1);
    cluster.muster("deploy", "-f", file.toString(), "shop").succeeded();
    assertThat(containers(cluster.rest().tasks("shop"))).isEqualTo(containers(imported));
    assertThat(manager.shell("cat " + runs + "/log")).isEqualTo("ran\nran");

    worker.engine().docker("swarm", "leave", "--force");
    swarm("swarm leave --force");
    cluster.muster("restart", "--detach", "shop_db").succeeded();
    eventually(
        () ->
            assertThat(
                    worker.shell(
                        "docker exec $(docker ps -qf name=shop_db) sh -c 'wc -l < /cache/hosts'"))
                .isEqualTo("3"));
    eventually(
        () ->
            assertThat(manager.shell("docker exec $(docker ps -qf name=shop_web) wget -qO- db"))
                .isEqualTo("db"));
  }

  @Test
  void aStackThatFailsInMusterGoesBackToItsNodeAndItsVolumes() {
    // Swarm's networks are in 10.0.0.0/16, and Muster's are not.
    Path file =
        manager.write(
            "blog.yaml",
            """
            version: "3.8"
            services:
              db:
                image: %s
                volumes: ["data:/data"]
                deploy:
                  update_config: {order: start-first, failure_action: rollback}
              picky:
                image: %s
                command: sh -c 'ip -o address | grep -q " 10[.]0[.]" || { sleep 2; exit 3; }; %s'
                deploy:
                  restart_policy: {condition: none}
            networks:
              default: {attachable: true}
            volumes:
              data:
            """
                .formatted(dbImage, webImage, Image.SERVE));
    swarm("stack deploy -c " + file + " blog");
    awaitInSwarm("blog", "Running", 2);
    swarm("run -d --name guest --network blog_default busybox");
    assertThat(cluster.muster("import", "swarm", "--dry-run", "blog").exited(1).stdout())
        .contains("blog stays in Swarm", "a container that is no task");
    swarm("rm -f guest");
    eventually(() -> cluster.muster("import", "swarm", "--dry-run", "blog").succeeded());
    Host home = worker.engine().containers("blog_db").isEmpty() ? manager : worker;
    String policies =
        "service inspect blog_db -f '{{json .Spec.Labels}} {{json .Spec.UpdateConfig}} {{json .Spec.TaskTemplate.Placement}}'";
    String before = swarm(policies);

    CommandResult result = cluster.muster("import", "swarm", "--yes", "--json", "blog").exited(1);

    JsonObject group = new JsonObject(result.stdout()).getJsonArray("groups").getJsonObject(0);
    assertThat(group.getString("outcome")).isEqualTo("returned");
    assertThat(group.getString("reason")).contains("blog_picky", "code 3");
    assertThat(cluster.rest().services()).noneMatch(service -> service.getStack().equals("blog"));
    assertThat(swarm(policies)).isEqualTo(before);
    assertThat(swarm("service ls --format {{.Replicas}} --filter name=blog")).isEqualTo("1/1\n1/1");
    assertThat(exec(home, "blog_db", "cat /data/log")).isEqualTo("start\nstop\nstart\nstop\nstart");
    assertThat(exec(home, "blog_db", "wc -l < /cache/hosts")).isEqualTo("3");
  }

  @Test
  void anIngressPortKeepsItsNumberAndIsServedBeforeItsHolderLetsGo() {
    swarm("service create -d --name lone -p 80 " + webImage);
    eventually(
        () ->
            assertThat(swarm("service ps --format {{.CurrentState}} lone")).startsWith("Running"));
    int port =
        Integer.parseInt(
            swarm("service inspect lone -f '{{(index .Endpoint.Ports 0).PublishedPort}}'"));
    swarm("run -d --name holder -p %d:80 busybox".formatted(port));
    eventually(() -> assertThat(worker.get(manager, port, "/")).isEqualTo("busybox"));
    Load load = worker.load(Load.Kind.HTTP, manager.address(), port, "/", 1);

    RunningCommand running = manager.muster("import", "swarm", "--yes", "lone").start();
    running.awaitOutput("another program still holds");
    assertThat(worker.get(manager, port, "/")).isEqualTo("web");
    swarm("rm -f holder");
    running.finish().succeeded();

    assertThat(load.stop()).allMatch(Load.Reply::ok);
    assertThat(manager.get(port)).isEqualTo("web");
    assertThat(cluster.rest().service("lone").getSpec().getPorts(0).getPublished()).isZero();
  }

  private static String swarm(String line) {
    return manager.shell("docker " + line);
  }

  private static void awaitInSwarm(String stack, String state, int tasks) {
    eventually(
        () ->
            assertThat(
                    swarm(
                            "stack ps --no-trunc --format '{{.CurrentState}} {{.Name}} {{.Error}}' "
                                + stack)
                        .lines())
                .filteredOn(line -> line.startsWith(state))
                .hasSize(tasks));
  }

  private static String exec(Host host, String service, String line) {
    List<Engine.Container> running =
        host.engine().containers(service).stream()
            .filter(one -> one.state().equals("running"))
            .toList();
    assertThat(running).hasSize(1);
    return host.engine().exec(running.get(0), line);
  }

  private static List<String> containers(List<Task> tasks) {
    return tasks.stream().map(task -> task.getName() + " " + task.getContainerId()).toList();
  }
}
