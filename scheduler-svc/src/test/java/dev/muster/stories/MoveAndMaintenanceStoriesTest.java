package dev.muster.stories;

import static dev.muster.api.v1.Outcome.OUTCOME_FAILED;
import static dev.muster.api.v1.Outcome.OUTCOME_UNSPECIFIED;
import static dev.muster.api.v1.VolumeMoveStage.VOLUME_MOVE_STAGE_INSTALLING;
import static dev.muster.stories.ModelCluster.done;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.Progress;
import dev.muster.api.v1.StartMaintenanceRequest;
import dev.muster.api.v1.VolumeMoveStage;
import dev.muster.model.command.MaintenanceChanges;
import dev.muster.model.status.RolloutWaiter;
import dev.muster.model.volume.VolumeLocks;
import dev.muster.store.v1.VolumeLock;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class MoveAndMaintenanceStoriesTest {
  private static final String DB = "shop_db";

  private final ModelCluster cluster = new ModelCluster(1, 3);
  private final ModelVolumeMover mover = new ModelVolumeMover(cluster);
  private final ModelNode home = cluster.nodes.get(0);
  private final ModelNode target = cluster.nodes.get(2);

  @Test
  void aNodeInMaintenanceIsNoTarget() {
    deploy("data:/data");
    ModelNode next = cluster.nodes.get(1);
    done(cluster.await(maintain(next)));

    assertThatThrownBy(() -> mover.move(DB, 1, next)).hasMessageContaining("is in maintenance");
    done(mover.await(mover.drain(home)));
    assertThat(cluster.places(DB)).containsExactly(target.id);
  }

  @ParameterizedTest
  @EnumSource(names = {"VOLUME_MOVE_STAGE_COPYING", "VOLUME_MOVE_STAGE_INSTALLING"})
  void aMaintenanceOfTheTargetEndsTheMove(VolumeMoveStage stage) {
    deploy("data:/data");
    ChangeResponse move = mover.move(DB, 1, target);
    mover.runUntil(stage);

    ChangeResponse maintenance = maintain(target);

    assertThat(mover.await(move).getMessage()).contains("node3 went into maintenance");
    done(mover.await(maintenance));
    assertThat(cluster.places(DB)).containsExactly(home.id);
  }

  @ParameterizedTest
  @EnumSource(names = {"VOLUME_MOVE_STAGE_COPYING", "VOLUME_MOVE_STAGE_VERIFYING"})
  void aMaintenanceOfTheSourceWaitsForTheMove(VolumeMoveStage stage) {
    deploy("data:/data");
    ChangeResponse move = mover.move(DB, 1, target);
    mover.runUntil(stage);

    ChangeResponse maintenance = maintain(home);

    assertThat(afterALongWait(maintenance)).contains("a volume is being moved");
    done(mover.await(maintenance));
    assertThat(mover.last().getStage()).isEqualTo(VolumeMoveStage.VOLUME_MOVE_STAGE_DONE);
    done(mover.await(move));
    assertThat(cluster.places(DB)).containsExactly(target.id);
  }

  @ParameterizedTest
  @ValueSource(strings = {"data:/data", "/data"})
  void aSlotThatAMaintenanceHasStoppedCanBeMoved(String mount) {
    deploy(mount);
    ChangeResponse maintenance = maintain(home);
    done(mover.await(maintenance));

    mover.failing.add(VOLUME_MOVE_STAGE_INSTALLING);
    assertThat(mover.await(mover.move(DB, 1, target)).getOutcome()).isEqualTo(OUTCOME_FAILED);
    cluster.pass(Duration.ofMinutes(1));
    assertThat(cluster.places(DB)).isEmpty();

    ChangeResponse move = mover.move(DB, 1, target);
    assertThat(afterALongWait(maintenance)).contains("a volume is being moved");
    done(mover.await(move));
    assertThat(cluster.places(DB)).containsExactly(target.id);
    done(mover.await(maintenance));
  }

  @Test
  void aMoveDoesNotWaitForASlotThatAMaintenanceHolds() {
    String file = "services: {db: {image: app, volumes: [/data], deploy: {replicas: 2}}}";
    done(mover.await(cluster.deploy("shop", file)));
    ModelNode first = cluster.join(facts -> {});
    ModelNode second = cluster.join(facts -> {});
    mover.move(DB, 1, first);
    mover.runUntil(VolumeMoveStage.VOLUME_MOVE_STAGE_INSTALLING);
    mover.move(DB, 2, second);
    cluster.tick();
    mover.step();

    maintain(first);

    mover.runUntil(VolumeMoveStage.VOLUME_MOVE_STAGE_DONE);
    cluster.pass(Duration.ofSeconds(10));
    assertThat(cluster.places(DB)).containsExactly(second.id);
  }

  @Test
  void aLiveExportHoldsUpARebootAndNoTask() {
    deploy("data:/data");
    var export =
        VolumeLock.newBuilder()
            .setId("export")
            .setVolume("shop_data")
            .setNodeId(home.id)
            .setPurpose(VolumeLocks.EXPORTED)
            .setLive(true)
            .build();
    cluster.edit(proposal -> VolumeLocks.acquire(proposal, export));
    done(cluster.await(cluster.change(changes -> changes.restart(DB))));

    ChangeResponse maintenance = maintain(home);

    assertThat(afterALongWait(maintenance)).contains("a volume is being exported");
    cluster.edit(proposal -> VolumeLocks.complete(proposal, export));
    done(cluster.await(maintenance));
  }

  /** What a client shows that has waited past its default timeout, while no transfer ends. */
  private String afterALongWait(ChangeResponse change) {
    var waiter = new RolloutWaiter(cluster.view, change.getWait(), cluster.now);
    Progress progress = Progress.getDefaultInstance();
    for (int minutes = 0; minutes < 12; minutes++) {
      cluster.pass(Duration.ofMinutes(1));
      progress = waiter.poll(cluster.view, cluster.now);
      assertThat(progress.getOutcome()).as("%s", progress).isEqualTo(OUTCOME_UNSPECIFIED);
    }
    return progress.toString();
  }

  private ChangeResponse maintain(ModelNode node) {
    var request = StartMaintenanceRequest.newBuilder().setNode(node.id).build();
    return cluster.commit(proposal -> MaintenanceChanges.start(proposal, request));
  }

  private void deploy(String mount) {
    String file = "{services: {db: {image: app, volumes: ['%s']}}, volumes: {data: {}}}";
    done(mover.await(cluster.deploy("shop", file.formatted(mount))));
  }
}
