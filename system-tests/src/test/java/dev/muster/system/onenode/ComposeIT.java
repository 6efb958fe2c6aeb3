package dev.muster.system.onenode;

import static dev.muster.api.v1.TaskState.TASK_STATE_STARTING;
import static dev.muster.lab.ServiceEntry.file;
import static dev.muster.lab.ServiceEntry.service;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.Service;
import dev.muster.lab.Cluster;
import dev.muster.lab.CommandResult;
import dev.muster.lab.Engine;
import dev.muster.lab.Engine.Container;
import dev.muster.lab.Gate;
import dev.muster.lab.Lab;
import dev.muster.lab.LabRegistry;
import dev.muster.lab.Rest;
import dev.muster.lab.RunningCommand;
import dev.muster.lab.ServiceEntry;
import dev.muster.lab.SystemTest;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

/**
 * What Compose files ask for beyond a running container: order, jobs, finer settings, and a plan
 * first.
 */
@SystemTest
class ComposeIT {
  private final Cluster cluster;
  private final Engine engine;
  private final Rest rest;

  ComposeIT(Cluster cluster) {
    this.cluster = cluster;
    engine = cluster.engine();
    rest = cluster.rest();
  }

  @Test
  void dependenciesOrderTheStartAndJobsRunOnce() {
    Gate gate = cluster.host().newGate();
    Path runs = cluster.host().newFolder();
    ServiceEntry[] stack = {
      service("db", "busybox").behind(gate),
      service("migrate", "busybox")
          .running("wget -qO- db >>/runs/log")
          .with("volumes", List.of(runs + ":/runs"))
          .with("depends_on.db.condition", "service_healthy"),
      service("web", "busybox")
          .with("depends_on.migrate.condition", "service_completed_successfully"),
      service("job", "busybox").running("true").with("deploy.mode", "replicated-job").replicas(2),
      service("everywhere", "busybox").running("true").with("deploy.mode", "global-job")
    };
    RunningCommand deploy = cluster.deployCommand("ordered", stack).start();

    rest.awaitTask("ordered_db", TASK_STATE_STARTING);
    assertThat(cluster.muster("why", "ordered").stdout())
        .contains(
            "waiting for ordered_db to be healthy", "waiting for ordered_migrate to complete");
    assertThat(engine.containers("ordered_web.")).isEmpty();
    gate.open();
    deploy.finish().succeeded();

    assertThat(cluster.deploy("ordered", stack).lines())
        .allMatch(line -> line.endsWith("unchanged"));
    assertThat(runs.resolve("log")).hasContent("busybox");
    assertThat(rest.service("ordered_job").getCompleted()).isEqualTo(2);
    assertThat(rest.service("ordered_job").getAttempts()).isEqualTo(2);
  }

  @Test
  void aFileWhoseNameIsBeyondAsciiOpensWithNoLocale() {
    cluster
        .host()
        .shell("printf 'services: {web: {image: web}}' >\"$(printf 'caf\\303\\251.yaml')\"");

    CommandResult render =
        cluster
            .host()
            .command(
                "sh",
                "-c",
                "LANG= \"$0\" render -f caf*.yaml",
                Lab.checkout().resolve("cli/target/builds/current/bin/muster").toString())
            .run();

    assertThat(render.succeeded().stdout()).contains("image: web");
  }

  @Test
  void aJobThatFailsEndsTheDeployForThoseThatWaitForIt() {
    CommandResult deploy =
        cluster
            .deployCommand(
                "stuck",
                service("migrate", "busybox")
                    .running("echo no such table; exit 7")
                    .with("restart", "no"),
                service("web", "busybox")
                    .with("depends_on.migrate.condition", "service_completed_successfully"))
            .run();

    assertThat(deploy.exited(1).stderr())
        .contains("exited with code 7", "no such table", "waiting for stuck_migrate to complete");
  }

  @Test
  void theFinerSettingsReachTheContainer() {
    rest.deploy(
        "fine",
        service("app", "busybox")
            .running("echo on a terminal; trap exit TERM; sleep 600 & wait")
            .with("user", "12:34")
            .with("working_dir", "/www")
            .with("hostname", "{{.Service.Name}}-{{.Task.Slot}}")
            .with("tty", true)
            .with("read_only", true)
            .with("ulimits.nofile", 333)
            .with("sysctls", List.of("net.core.somaxconn=777"))
            .with("shm_size", "2m")
            .with("extra_hosts", List.of("old=192.0.2.9"))
            .with("devices", List.of("/dev/null:/dev/nothing"))
            .with("cap_drop", List.of("ALL")),
        service("bare", "busybox")
            .with("network_mode", "host")
            .running("trap exit TERM; sleep 600 & wait"));

    String seen =
        engine.exec(
            engine.container("fine_app."),
            "echo $(id -u):$(id -g) $PWD $(hostname) $(ulimit -n) $(cat /proc/sys/net/core/somaxconn) $(grep old /etc/hosts) /dev/noth*; grep CapBnd /proc/1/status; grep -e ' / ' -e shm /proc/mounts");
    assertThat(seen)
        .contains(
            "12:34 /www fine_app-1 333 777 192.0.2.9 old /dev/nothing",
            "0000000000000000",
            "size=2048k")
        .containsPattern(" / \\S+ ro,");
    assertThat(cluster.muster("logs", "fine_app").stdout()).endsWith("| on a terminal\n");
    assertThat(engine.exec(engine.container("fine_bare."), "ip address"))
        .contains(cluster.host().address());
  }

  @Test
  void aPlanShowsWhatADeployWouldDoAndChangesNothing() {
    ServiceEntry web = service("web", "busybox").with("environment.KEY", "old-value");
    rest.deploy("next", web, service("old", "busybox"));
    List<Container> before = engine.containers("next_");

    assertThat(plan(web, service("old", "busybox")).succeeded().lines())
        .containsExactly("next_web: unchanged", "next_old: unchanged");
    CommandResult changes = plan(web.with("environment.KEY", "new-value").replicas(2)).exited(5);
    assertThat(changes.stdout())
        .contains(
            "environment.KEY changed",
            "replicas: 1 -> 2",
            "replace 1 task",
            "create 1 task",
            "next_old: would be pruned",
            "stop 1 task")
        .doesNotContain("-value");
    CommandResult doomed =
        plan(
                web.with("image", LabRegistry.OPEN + "/nosuch"),
                service("big", "busybox").with("deploy.resources.reservations.memory", "900t"))
            .exited(1);
    assertThat(doomed.stdout())
        .contains("nosuch: image not found", "no node fits: 1 node: ", "TiB short");

    assertThat(engine.containers("next_")).isEqualTo(before);
    assertThat(rest.services()).extracting(Service::getRevision).containsExactly(1L, 1L);
  }

  private CommandResult plan(ServiceEntry... services) {
    return cluster
        .host()
        .muster("plan", "--prune", "--exit-code", "-f", "-", "next")
        .input(file("{}", services))
        .run();
  }
}
