package dev.muster.stories;

import static dev.muster.api.v1.HandoverStage.HANDOVER_STAGE_MOVED;
import static dev.muster.api.v1.HandoverStage.HANDOVER_STAGE_PREPARING;
import static dev.muster.api.v1.HandoverStage.HANDOVER_STAGE_STARTING;
import static dev.muster.api.v1.TaskState.TASK_STATE_COMPLETED;
import static dev.muster.api.v1.TaskState.TASK_STATE_PREPARED;
import static dev.muster.stories.ModelCluster.done;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.Handover;
import dev.muster.api.v1.HandoverSlot;
import dev.muster.api.v1.HandoverStage;
import dev.muster.api.v1.UpdateHandoversRequest;
import dev.muster.model.command.HandoverChanges;
import dev.muster.model.status.ServiceStatus;
import dev.muster.model.view.TaskView;
import java.time.Duration;
import org.junit.jupiter.api.Test;

/** A service that is imported from Swarm runs only when, and where, its handover says. */
class HandoverStoriesTest {
  private static final String DB = "shop_db";
  private static final String FILE =
      "{services: {db: {image: 'app:v1', volumes: ['data:/data']}}, volumes: {data: {}}}";
  private static final Duration A_WHILE = Duration.ofMinutes(5);

  private final ModelCluster cluster = new ModelCluster(1, 3);
  private final HandoverSlot slot =
      HandoverSlot.newBuilder().setSlot(1).setNodeId(cluster.nodes.get(2).id).build();
  private final ChangeResponse deploy = cluster.deploy("shop", FILE);

  HandoverStoriesTest() {
    cluster.edit(proposal -> HandoverChanges.begin(proposal, DB, "source"));
  }

  @Test
  void aTaskWaitsForItsStageAndThenStaysWithItsData() {
    cluster.pass(A_WHILE);
    assertThat(cluster.view.tasksOf(DB)).isEmpty();
    advance(HANDOVER_STAGE_PREPARING, slot);
    cluster.pass(A_WHILE);
    assertThat(cluster.view.tasksOf(DB))
        .extracting(TaskView::state)
        .containsExactly(TASK_STATE_PREPARED);

    advance(HANDOVER_STAGE_MOVED, slot);
    update(UpdateHandoversRequest.newBuilder().addFinish(DB));
    done(cluster.await(deploy));
    done(cluster.await(cluster.change(changes -> changes.restart(DB))));

    assertThat(cluster.places(DB)).containsExactly(slot.getNodeId());
  }

  @Test
  void aCompletedSlotIsNeverRun() {
    advance(HANDOVER_STAGE_PREPARING, slot.toBuilder().setCompleted(true).build());
    cluster.pass(Duration.ofSeconds(5));
    advance(HANDOVER_STAGE_MOVED, slot);
    update(UpdateHandoversRequest.newBuilder().addFinish(DB));
    cluster.pass(A_WHILE);

    assertThat(cluster.view.tasksOf(DB))
        .extracting(TaskView::state)
        .containsExactly(TASK_STATE_COMPLETED);
  }

  @Test
  void aCancelledHandoverCannotMove() {
    advance(HANDOVER_STAGE_PREPARING, slot);
    update(UpdateHandoversRequest.newBuilder().addCancel(DB));

    assertThatThrownBy(() -> advance(HANDOVER_STAGE_MOVED, slot))
        .hasMessageContaining("being removed");
  }

  @Test
  void aMovedServiceCannotBeCancelledOrChangedUntilItIsFinished() {
    assertThatThrownBy(() -> advance(HANDOVER_STAGE_STARTING, slot))
        .hasMessageContaining("not been prepared");
    assertThatThrownBy(() -> advance(HANDOVER_STAGE_PREPARING, slot.toBuilder().setSlot(2).build()))
        .hasMessageContaining("no slot 2");
    advance(HANDOVER_STAGE_PREPARING, slot);
    advance(HANDOVER_STAGE_MOVED, slot);

    assertThatThrownBy(() -> update(UpdateHandoversRequest.newBuilder().addCancel(DB)))
        .hasMessageContaining("cannot go back");
    assertThatThrownBy(() -> advance(HANDOVER_STAGE_STARTING, slot))
        .hasMessageContaining("past that stage");
    assertThatThrownBy(() -> cluster.deploy("shop", FILE)).hasMessageContaining("being imported");
  }

  @Test
  void aScheduleBeginsWithTheFirstTimeAfterItsImport() {
    String labels = "swarm.cronjob.enable: 'true', swarm.cronjob.schedule: '0 * * * * *'";
    cluster.deploy("shop", "services: {db: {image: 'app:v1', deploy: {labels: {" + labels + "}}}}");
    advance(HANDOVER_STAGE_PREPARING, slot.toBuilder().setCompleted(true).build());
    advance(HANDOVER_STAGE_MOVED, slot);
    cluster.pass(A_WHILE.plusSeconds(10));
    // The import waits for as many tasks as the service wants.
    assertThat(
            ServiceStatus.of(cluster.view, cluster.view.service(DB).orElseThrow())
                .replicas()
                .wanted())
        .isZero();

    update(UpdateHandoversRequest.newBuilder().addFinish(DB));
    cluster.pass(Duration.ofSeconds(10));
    assertThat(cluster.view.tasksOf(DB)).isEmpty();

    cluster.pass(Duration.ofMinutes(1));
    assertThat(cluster.view.tasksOf(DB)).singleElement().matches(TaskView::isRun);
  }

  private void advance(HandoverStage stage, HandoverSlot given) {
    update(
        UpdateHandoversRequest.newBuilder()
            .putAdvance(
                DB,
                Handover.newBuilder().setSource("source").setStage(stage).addSlots(given).build()));
  }

  private void update(UpdateHandoversRequest.Builder request) {
    cluster.edit(proposal -> HandoverChanges.update(proposal, request.build()));
  }
}
