package dev.muster.stories;

import static dev.muster.api.v1.TaskState.TASK_STATE_RUNNING;
import static dev.muster.stories.ModelCluster.done;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.api.v1.ChangeResponse;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

/** A job with more tasks than may run at once. */
class JobStoriesTest {
  private static final String BATCH =
      """
      services:
        batch:
          image: app:%s
          deploy:
            mode: replicated-job
            replicas: 5
            labels: {muster.max-concurrent: 2}
            resources: {reservations: {memory: 1536m}}
      """;

  private final ModelCluster cluster = new ModelCluster(1, 1);

  @Test
  void tasksTakeTurnsAndReserveNothingWhileTheyWait() {
    ChangeResponse change = cluster.deploy("shop", BATCH.formatted("v1"));

    for (int expected : List.of(2, 2, 2, 2, 1)) {
      cluster.pass(Duration.ofSeconds(20));
      assertThat(cluster.containers()).hasSize(expected);
      assertThat(cluster.view.blockedTasks()).isEmpty();
      assertThat(cluster.view.unfitServices()).isEmpty();
      cluster.containers().get(0).complete(cluster.now);
    }

    done(cluster.await(change));
    assertThat(cluster.view.tasksOf("shop_batch")).hasSize(5);
  }

  @Test
  void theLimitHoldsThroughAnUpdateThatRunsEverySlotAgain() {
    cluster.join(facts -> {});
    cluster.deploy("shop", BATCH.formatted("v1"));
    cluster.pass(Duration.ofSeconds(10));
    cluster.containers().get(0).complete(cluster.now);
    cluster.pass(Duration.ofSeconds(10));
    List<Integer> completed = new ArrayList<>();

    Runnable completeNewTasks =
        () -> {
          assertThat(cluster.containers()).hasSizeLessThanOrEqualTo(2);
          for (ModelTask task : cluster.containers()) {
            if (task.template.getRevision() != 2 || task.status.getState() != TASK_STATE_RUNNING)
              continue;
            task.complete(cluster.now);
            completed.add(task.assignment.getSlot());
          }
        };
    done(cluster.await(cluster.deploy("shop", BATCH.formatted("v2")), completeNewTasks));

    assertThat(completed).containsExactlyInAnyOrder(1, 2, 3, 4, 5);
  }

  @Test
  void onlyAReplicatedJobHasTheLimit() {
    String file = BATCH.formatted("v1").replace("replicated-job", "replicated");

    assertThatThrownBy(() -> cluster.deploy("shop", file))
        .hasMessageContaining("only for a replicated-job");
  }
}
