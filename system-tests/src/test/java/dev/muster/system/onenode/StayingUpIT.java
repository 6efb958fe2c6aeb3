package dev.muster.system.onenode;

import static dev.muster.api.v1.Cause.CAUSE_OUT_OF_MEMORY;
import static dev.muster.api.v1.Outcome.OUTCOME_DONE;
import static dev.muster.api.v1.TaskState.TASK_STATE_RUNNING;
import static dev.muster.lab.Eventually.eventually;
import static dev.muster.lab.ServiceEntry.service;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.Problem;
import dev.muster.api.v1.Task;
import dev.muster.lab.Cluster;
import dev.muster.lab.CommandResult;
import dev.muster.lab.Engine.Container;
import dev.muster.lab.Eventually;
import dev.muster.lab.Gate;
import dev.muster.lab.KeepsPromise;
import dev.muster.lab.Lab;
import dev.muster.lab.RunningCommand;
import dev.muster.lab.ServiceEntry;
import dev.muster.lab.SystemTest;
import dev.muster.rules.OverlayConstants;
import dev.muster.rules.ProtoTimes;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Crashes of containers, of Muster and of the engine. */
@SystemTest
class StayingUpIT extends OneNodeFixture {

  StayingUpIT(Lab lab, Cluster cluster) {
    super(lab, cluster);
  }

  @Test
  void aContainerThatDiesIsReplacedAtOnceThenWithBackOffAndWhySaysHowItEnded() {
    Gate poison = host.newGate();
    String crashOnDemand =
        "trap exit TERM; until test -e /gate/open; do sleep 0.1; done; echo last words; exit 7";
    rest.deploy(
        "crash",
        service("app", "busybox")
            .running(crashOnDemand)
            .with("volumes", List.of(poison.folder() + ":/gate:ro")));
    Container first = engine.container("crash_app.");
    String task = rest.tasks("crash").get(0).getId();

    engine.docker("kill", first.id());

    Task replaced =
        Eventually.first(
            "a second attempt",
            rest::allTasks,
            found -> found.getAttempts() == 2 && found.getState() == TASK_STATE_RUNNING);
    assertThat(replaced.getId()).isEqualTo(task);
    assertThat(engine.container("crash_app.").id()).isNotEqualTo(first.id());

    poison.open();

    Problem problem =
        Eventually.first(
                "a back-off",
                rest::allTasks,
                found ->
                    found.getProblem().getExitCode() == 7
                        && found.getProblem().hasNextAttemptTime())
            .getProblem();
    assertThat(ProtoTimes.instant(problem.getNextAttemptTime()))
        .isAfter(ProtoTimes.instant(problem.getLastTime()));
    assertThat(cluster.muster("why", "crash").stdout())
        .containsPattern("code:? 7")
        .contains("last words");
  }

  @Test
  void whyNamesAnOutOfMemoryKill() {
    rest.deploy(
        "greedy",
        service("app", "busybox")
            .running("trap exit TERM; trap 'exec tail /dev/zero' USR1; sleep 600 & wait"));
    Container container = engine.container("greedy_app.");
    engine.docker("update", "--memory", "16m", "--memory-swap", "16m", container.id());

    engine.docker("kill", "--signal", "USR1", container.id());

    Eventually.first(
        "the kill",
        () -> rest.problems("greedy"),
        found -> found.getProblem().getCause() == CAUSE_OUT_OF_MEMORY);
    assertThat(cluster.muster("why", "greedy").stdout()).containsIgnoringCase("out of memory");
  }

  @Test
  @KeepsPromise("Acknowledged means durable")
  void afterKillNineNothingAcknowledgedIsLostAndContainersAreAdopted() {
    int port = lab.newPort();
    rest.deploy("kept", service("web", "busybox").on(port).replicas(2));
    List<Container> containers = engine.containers("kept_");
    List<Instant> started = containers.stream().map(engine::startTime).toList();

    rest.curl("/v1/stacks/last/deploy", "--data-binary", "services: {web: {image: busybox}}")
        .run()
        .succeeded();
    cluster.kill();
    assertThat(engine.containers("kept_")).isEqualTo(containers);
    cluster.resume();

    rest.awaitTask("last_web", TASK_STATE_RUNNING);
    assertThat(rest.outcome("kept").getOutcome()).isEqualTo(OUTCOME_DONE);
    assertThat(host.get(port)).isEqualTo("busybox");
    assertThat(engine.containers("kept_"))
        .isEqualTo(containers)
        .map(engine::startTime)
        .isEqualTo(started);
    assertThat(engine.containers("last_")).hasSize(1);
  }

  @Test
  @KeepsPromise("Containers do not notice a restart")
  void namesResolveThroughoutARestartAndTheirServerEndsWithTheLastNetwork() {
    rest.deploy("named", service("web", "busybox"), service("db", "busybox").serving("rows"));
    // The agent's socket, and that of the process which outlives it.
    eventually(() -> assertThat(nameServers()).hasSize(2));
    String ask = "wget -qO- db && wget -qO- tasks.db || echo failed; sleep 0.02";
    RunningCommand asking =
        host.command("docker", "exec", engine.container("named_web.").id())
            .with("sh", "-c", "until test -e /tmp/enough; do " + ask + "; done")
            .start();

    awaitMoreAnswers(asking);
    cluster.kill();
    awaitMoreAnswers(asking);
    cluster.resume();
    cluster.server().terminate().succeeded();
    awaitMoreAnswers(asking);
    cluster.resume();

    engine.exec(engine.container("named_web."), "touch /tmp/enough");
    assertThat(asking.finish().succeeded().stdout().lines()).containsOnly("rows");
    eventually(() -> assertThat(nameServers()).hasSize(2));
    rest.remove("named");
    eventually(
        () -> assertThat(host.shell("busybox ps -o args")).doesNotContain("DnsServerProcess"));
  }

  @Test
  void servicesAndReplicasWhoseHealthChecksWaitForEachOtherStart() {
    String finds = "nslookup -type=a tasks.%s | grep -c '^Address: ' | grep -qx %d";

    ServiceEntry first = service("first", "busybox");
    rest.deploy("peers", first);
    // These checks allow no failure, and a name server that takes over has forgotten who asked.
    eventually(() -> assertThat(nameServers()).hasSize(2));

    rest.deploy(
        "peers",
        first,
        service("one", "busybox").healthyIf(finds.formatted("other", 1)),
        service("other", "busybox").healthyIf(finds.formatted("one", 1)),
        service("db", "busybox").replicas(2).healthyIf(finds.formatted("db", 2)));

    assertThat(rest.tasks("peers")).extracting(Task::getAttempts).hasSize(5).containsOnly(1);
  }

  private List<String> nameServers() {
    return host.shell("ss -Hlun sport = :" + OverlayConstants.DNS_SERVER_PORT).lines().toList();
  }

  private static void awaitMoreAnswers(RunningCommand asking) {
    long before = asking.stdout().lines().count();
    eventually(() -> assertThat(asking.stdout().lines()).hasSizeGreaterThan((int) before + 10));
  }

  @Test
  void aRestartOfTheEngineIsReportedAndRiddenOut() {
    int port = lab.newPort();
    rest.deploy("rider", service("web", "busybox").on(port).replicas(2));

    engine.stop();
    eventually(() -> assertThat(rest.cluster().getNodes(0).getReady()).isFalse());
    assertThat(rest.service("rider_web").getReason()).isNotEmpty();
    engine.start();

    eventually(
        () -> {
          assertThat(engine.containers("rider_"))
              .extracting(Container::state)
              .containsExactly("running", "running");
          assertThat(rest.service("rider_web").getRunning()).isEqualTo(2);
        });
    assertThat(host.get(port)).isEqualTo("busybox");
  }

  @Test
  void aSecondUpOnTheSameHomeIsRefused() {
    String id = rest.cluster().getId();

    CommandResult second =
        cluster.muster(
            "up",
            "--port",
            "7477",
            "--ledger-port",
            "7478",
            "--state-port",
            "7479",
            "--metrics-port",
            "0");

    assertThat(second.exited(1).stderr()).contains(host.home().toString());
    assertThat(rest.cluster().getId()).isEqualTo(id);
  }
}
