package dev.muster.system.onenode;

import static dev.muster.api.v1.Cause.CAUSE_EXITED;
import static dev.muster.api.v1.TaskState.TASK_STATE_COMPLETED;
import static dev.muster.api.v1.TaskState.TASK_STATE_FAILED;
import static dev.muster.api.v1.TaskState.TASK_STATE_RUNNING;
import static dev.muster.lab.Eventually.eventually;
import static dev.muster.lab.ServiceEntry.service;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.muster.api.v1.Problem;
import dev.muster.api.v1.Task;
import dev.muster.lab.Cluster;
import dev.muster.lab.Engine;
import dev.muster.lab.Engine.Container;
import dev.muster.lab.Eventually;
import dev.muster.lab.Rest;
import dev.muster.lab.ServiceEntry;
import dev.muster.lab.SystemTest;
import dev.muster.rules.ProtoTimes;
import java.time.Duration;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** What becomes of a container that ends or turns unhealthy. */
@SystemTest
class RestartPolicyIT {
  private final Cluster cluster;
  private final Engine engine;
  private final Rest rest;

  RestartPolicyIT(Cluster cluster) {
    this.cluster = cluster;
    engine = cluster.engine();
    rest = cluster.rest();
  }

  @Test
  void conditionAndMaxAttemptsDecideHowOftenATaskIsTried() {
    ServiceEntry done =
        service("done", "busybox")
            .running("exit 0")
            .with("deploy.restart_policy.condition", "on-failure");
    ServiceEntry once =
        service("once", "busybox")
            .running("exit 1")
            .with("deploy.restart_policy.condition", "none");
    ServiceEntry thrice =
        service("thrice", "busybox")
            .running("exit 1")
            .with("deploy.restart_policy", Map.of("max_attempts", 2, "delay", "100ms"));

    cluster.deployCommand("policy", done, once, thrice).with("--detach").run().succeeded();

    eventually(
        () ->
            assertThat(rest.allTasks())
                .extracting(Task::getService, Task::getState, Task::getAttempts)
                .containsExactlyInAnyOrder(
                    tuple("policy_done", TASK_STATE_COMPLETED, 1),
                    tuple("policy_once", TASK_STATE_FAILED, 1),
                    tuple("policy_thrice", TASK_STATE_FAILED, 3)));
    assertThat(engine.containers("policy_")).isEmpty();
  }

  @Test
  void aDelayHoldsBackEvenTheFirstRestart() {
    rest.deploy("delayed", service("app", "busybox").with("deploy.restart_policy.delay", "10m"));

    engine.docker("kill", engine.container("delayed_").id());

    Problem problem = rest.awaitProblem("delayed_app", CAUSE_EXITED).getProblem();
    assertThat(
            Duration.between(
                ProtoTimes.instant(problem.getLastTime()),
                ProtoTimes.instant(problem.getNextAttemptTime())))
        .isBetween(Duration.ofMinutes(9), Duration.ofMinutes(11));
  }

  @Test
  void aTaskThatTurnsUnhealthyIsReplacedAndWhyShowsTheChecksWords() {
    rest.deploy("sick", service("web", "busybox").healthyIf("! cat /tmp/complaint"));
    Container sick = engine.container("sick_web.");

    engine.exec(sick, "echo out of connections >/tmp/complaint");

    Eventually.first(
        "a healthy successor",
        rest::allTasks,
        task -> task.getState() == TASK_STATE_RUNNING && !task.getContainerId().equals(sick.id()));
    assertThat(engine.container("sick_web.")).isNotEqualTo(sick);
    assertThat(cluster.muster("why", "sick").stdout()).contains("unhealthy", "out of connections");
  }
}
