package dev.muster.system.dedicated;

import static dev.muster.api.v1.Cause.CAUSE_IMAGE_NOT_FOUND;
import static dev.muster.api.v1.Cause.CAUSE_STUCK;
import static dev.muster.api.v1.DesiredState.DESIRED_STATE_KILL;
import static dev.muster.api.v1.DesiredState.DESIRED_STATE_RUN;
import static dev.muster.api.v1.EventKind.EVENT_KIND_REAPER;
import static dev.muster.api.v1.TaskState.TASK_STATE_FAILED;
import static dev.muster.api.v1.TaskState.TASK_STATE_RUNNING;
import static dev.muster.api.v1.TaskState.TASK_STATE_STOPPING;
import static dev.muster.lab.Eventually.eventually;
import static dev.muster.lab.ServiceEntry.service;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.muster.api.v1.Event;
import dev.muster.api.v1.ServiceProblem;
import dev.muster.api.v1.Task;
import dev.muster.lab.Cluster;
import dev.muster.lab.Engine;
import dev.muster.lab.Engine.Container;
import dev.muster.lab.Eventually;
import dev.muster.lab.KeepsPromise;
import dev.muster.lab.Lab;
import dev.muster.lab.LabRegistry;
import dev.muster.lab.Rest;
import dev.muster.lab.ServiceEntry;
import dev.muster.lab.SystemTest;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Nothing outlives its owner, on a cluster with short deadlines and a short memory. */
@SystemTest
class ReaperIT {
  private static Lab lab;
  private static Cluster cluster;
  private static Engine engine;
  private static Rest rest;

  @BeforeAll
  static void startACluster(Lab theLab) {
    lab = theLab;
    cluster = Cluster.up(lab.newHost(), "--stuck-after", "5s", "--task-history", "1");
    engine = cluster.engine();
    rest = cluster.rest();
  }

  @Test
  @KeepsPromise("Nothing outlives its owner")
  void tasksThatNeverRanOrHaveFailedGoWithTheirServiceAndReturnTheirPorts() {
    int waiting = lab.newPort();
    int failed = lab.newPort();
    ServiceEntry neverRan =
        service("waiting", LabRegistry.OPEN + "/never/pushed:1").on(waiting).replicas(2);
    ServiceEntry finished =
        service("failed", "busybox")
            .on(failed)
            .running("exit 1")
            .with("deploy.restart_policy.condition", "none");
    cluster
        .deployCommand("dead", neverRan, finished)
        .with("--wait-for-image", "--detach")
        .run()
        .succeeded();
    rest.awaitProblem("dead_waiting", CAUSE_IMAGE_NOT_FOUND);
    rest.awaitTask("dead_failed", TASK_STATE_FAILED);

    cluster.muster("rm", "dead").succeeded();

    assertThat(rest.allTasks()).noneMatch(task -> task.getService().startsWith("dead_"));
    assertThat(actions("dead")).filteredOn("task-collected"::equals).hasSize(3);
    assertThat(cluster.host().get(7380, "/metrics"))
        .containsPattern("muster_reaper_actions_total\\{action=\"port-freed\".*} [1-9]");
    rest.deploy(
        "heir", service("web", "busybox").with("ports", List.of(waiting + ":80", failed + ":80")));
  }

  @Test
  void historyIsBoundedButTheErrorsAndAttemptsOutlastIt() {
    ServiceEntry app = service("app", "busybox");
    rest.deploy("past", app);
    engine.docker("kill", engine.container("past_app.").id());
    Task crashed =
        Eventually.first(
            "a second attempt",
            () -> rest.tasks("past"),
            task -> task.getAttempts() == 2 && task.getState() == TASK_STATE_RUNNING);

    for (int revision = 2; revision <= 4; revision++)
      rest.deploy("past", app.with("environment.REVISION", "" + revision));

    eventually(
        () ->
            assertThat(rest.allTasks())
                .filteredOn(task -> task.getService().equals("past_app"))
                .extracting(Task::getId)
                .hasSize(2)
                .doesNotContain(crashed.getId()));
    assertThat(rest.service("past_app").getAttempts()).isEqualTo(5);
    assertThat(rest.problems("past"))
        .extracting(ServiceProblem::getCurrent, found -> found.getProblem().getExitCode())
        .containsExactly(tuple(false, 137));
  }

  @Test
  void theClustersStraysAreSweptAndNobodyElsesAreTouched() {
    String ours = "muster.cluster=" + rest.cluster().getId();
    String theirs = "muster.cluster=another";
    engine.docker(
        "run",
        "-d",
        "--name",
        "bystander.plain",
        "--label",
        "com.docker.swarm.service.name=stray_web",
        "busybox");
    engine.docker("run", "-d", "--name", "bystander.theirs", "--label", theirs, "busybox");
    engine.docker("network", "create", "--label", theirs, "bystander_net");

    // As after an engine's start, the bridge is neither marked as Muster's nor the engine's to
    // delete.
    cluster.host().shell("ip link add mub0fffff type bridge");
    engine.docker(
        "network",
        "create",
        "--label",
        ours,
        "-o",
        "com.docker.network.bridge.name=mub0fffff",
        "stray_net");
    engine.docker(
        "create",
        "--name",
        "stray_web.1.orphan",
        "--label",
        ours,
        "--label",
        "com.docker.swarm.task.id=orphan",
        "busybox");

    eventually(() -> assertThat(engine.containers("stray_")).isEmpty());
    eventually(() -> assertThat(engine.networks("stray_")).isEmpty());
    eventually(() -> assertThat(cluster.host().shell("ip link")).doesNotContain("mub0fffff"));
    assertThat(engine.containers("bystander"))
        .extracting(Container::state)
        .containsExactly("running", "running");
    assertThat(engine.networks("bystander")).hasSize(1);
    assertThat(actions("")).contains("container-swept", "network-swept");
  }

  @Test
  void aTaskStuckOnAHungEngineMeetsItsDeadlineButItsDataGetsNoSecondWriter() {
    Path data = cluster.host().newFolder();
    rest.deploy(
        "hung",
        service("db", "busybox")
            .with("volumes", List.of(data + ":/data"))
            .with("stop_grace_period", "1s")
            .with("deploy.labels", Map.of("muster.drain", "3s")));
    Task old = rest.tasks("hung").get(0);
    rest.curl("/v1/services/hung_db/restart", "-X", "POST").run().succeeded();
    rest.awaitTask("hung_db", TASK_STATE_STOPPING);

    engine.daemon().freeze();
    try {
      Task stuck =
          Eventually.first(
              "a kill",
              rest::allTasks,
              task -> task.getId().equals(old.getId()) && task.getDesired() == DESIRED_STATE_KILL);

      assertThat(stuck.getState()).isEqualTo(TASK_STATE_STOPPING);
      assertThat(actions("hung")).contains("task-killed");
      assertThat(rest.tasks("hung")).extracting(Task::getDesired).doesNotContain(DESIRED_STATE_RUN);
    } finally {
      engine.daemon().thaw();
    }

    Task successor = rest.awaitTask("hung_db", TASK_STATE_RUNNING);
    assertThat(engine.container("hung_db.").name())
        .isEqualTo(successor.getName())
        .isNotEqualTo(old.getName());
    assertThat(rest.problems("hung"))
        .anyMatch(found -> found.getProblem().getCause() == CAUSE_STUCK);
  }

  @Test
  void aTaskThatAHungEngineNeverStartsIsReplaced() {
    rest.deploy("frozen", service("web", "busybox"));

    engine.daemon().freeze();
    Event killed;
    try {
      rest.curl("/v1/services/frozen_web/scale?replicas=2", "-X", "POST").run().succeeded();
      killed =
          Eventually.first(
              "a kill",
              rest::events,
              event ->
                  event.getStack().equals("frozen") && event.getAction().equals("task-killed"));
    } finally {
      engine.daemon().thaw();
    }

    assertThat(killed.getMessage()).contains("still");
    eventually(
        () ->
            assertThat(engine.containers("frozen_"))
                .hasSize(2)
                .allMatch(
                    found ->
                        found.state().equals("running") && !found.name().equals(killed.getTask())));
  }

  private static List<String> actions(String stack) {
    return rest.events().stream()
        .filter(event -> event.getKind() == EVENT_KIND_REAPER && event.getStack().equals(stack))
        .map(Event::getAction)
        .toList();
  }
}
