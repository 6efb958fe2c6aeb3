package dev.muster.stories;

import static dev.muster.api.v1.VolumeMoveStage.VOLUME_MOVE_STAGE_INSTALLING;
import static dev.muster.api.v1.VolumeMoveStage.VOLUME_MOVE_STAGE_WAITING;
import static dev.muster.stories.ModelCluster.done;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.VolumeMoveStage;
import dev.muster.model.view.RecordKind;
import dev.muster.store.v1.HookImage;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class MoveAndPreStartStoriesTest {
  private static final String DB = "shop_db";

  private final ModelCluster cluster = new ModelCluster(1, 3);
  private final ModelVolumeMover mover = new ModelVolumeMover(cluster);
  private final ModelNode home = cluster.nodes.get(0);
  private final ModelNode target = cluster.nodes.get(2);

  @ParameterizedTest
  @ValueSource(strings = {"data:/data", "/data"})
  void aReplicasStepRunsOnTheTargetOnceTheDataIsThere(String mount) {
    done(mover.await(deploy(mount, "exit 0")));
    ChangeResponse move = mover.move(DB, 1, target);

    mover.runUntil(VOLUME_MOVE_STAGE_INSTALLING);
    cluster.pass(Duration.ofMinutes(1));
    assertThat(steps(target)).singleElement().matches(step -> step.status.getAttempts() == 0);
    ModelTask step = steps(target).get(0);
    ModelTask replica =
        target.tasks.values().stream()
            .filter(task -> !task.template.getRun())
            .findAny()
            .orElseThrow();
    replica
        .status
        .setSequence(replica.status.getSequence() + 1)
        .getImageBuilder()
        .setImageId("sha256:app");
    cluster.tick();
    done(mover.await(move));

    assertThat(step.status.getAttempts()).isOne();
    assertThat(step.assignment.getBindings().getReplicaImageId()).isEqualTo("sha256:app");
    assertThat(cluster.places(DB)).containsExactly(target.id);
  }

  @Test
  void aStepsImageThatTheTargetCannotPullEndsTheMoveBeforeAnythingStops() {
    done(mover.await(deploy("data:/data", "exit 0")));
    List<ModelTask> running = cluster.containersOf(DB);
    target.hung = true;
    ChangeResponse move = mover.move(DB, 1, target);
    cluster.tick();
    ModelTask step = steps(target).get(0);
    target.tasks.values().stream()
        .filter(task -> !task.template.getRun())
        .forEach(replica -> Stream.of(cluster.now, cluster.now).forEach(replica::advance));
    mover.runUntil(VOLUME_MOVE_STAGE_WAITING);
    mover.step();
    assertThat(mover.last().getMessage()).contains("the images of pre_start");

    var missing = step.template.toBuilder();
    missing.getTaskBuilder().setImage("tools:missing");
    step.template = missing.build();
    Stream.of(cluster.now, cluster.now).forEach(step::advance);
    cluster.tick();
    target.hung = false;

    assertThat(mover.await(move).getMessage()).contains("failed", "manifest unknown");
    assertThat(cluster.containersOf(DB)).isEqualTo(running);
    done(mover.await(cluster.change(changes -> changes.restart(DB))));
    assertThat(cluster.places(DB)).containsExactly(home.id);
  }

  @Test
  void aNodeThatLacksAStepsImageIsNoTarget() {
    done(mover.await(deploy("data:/data", "exit 0")));
    cluster.edit(
        proposal -> {
          var service = proposal.get(RecordKind.SERVICE, DB).toBuilder();
          var image = HookImage.newBuilder().addHolders(home.id).addHolders(target.id).build();
          service.getRevisionsBuilder(0).putHookImages("tools", image);
          proposal.put(RecordKind.SERVICE, service.build());
        });

    assertThatThrownBy(() -> mover.move(DB, 1, cluster.nodes.get(1)))
        .hasMessageContaining("it lacks tools");
    done(mover.await(mover.drain(home)));
    assertThat(cluster.places(DB)).containsExactly(target.id);
  }

  @Test
  void aMoveWaitsForAStepThatIsUnderWay() {
    deploy("data:/data", "work");
    cluster.pass(Duration.ofSeconds(10));
    ModelTask step = steps(home).get(0);
    mover.move(DB, 1, target);
    mover.runUntil(VOLUME_MOVE_STAGE_WAITING);
    cluster.pass(Duration.ofMinutes(1));
    mover.step();
    assertThat(mover.last().getMessage()).contains("must end first");
    assertThat(cluster.containers()).containsExactly(step);

    step.complete(cluster.now);
    mover.runUntil(VolumeMoveStage.VOLUME_MOVE_STAGE_DONE);
    cluster.pass(Duration.ofSeconds(10));
    steps(target).get(0).complete(cluster.now);
    cluster.pass(Duration.ofSeconds(10));

    assertThat(cluster.containers()).singleElement().matches(task -> !task.template.getRun());
    assertThat(cluster.places(DB)).containsExactly(target.id);
  }

  @Test
  void aMoveCreatesNoStepWhileOneHasFailed() {
    mover.await(deploy("data:/data", "exit 1"));

    mover.move(DB, 1, target);
    cluster.pass(Duration.ofSeconds(10));

    assertThat(cluster.view.runsOf(DB)).hasSize(1);
  }

  private static List<ModelTask> steps(ModelNode node) {
    return node.tasks.values().stream().filter(task -> task.template.getRun()).toList();
  }

  private ChangeResponse deploy(String mount, String command) {
    String file =
        "{services: {db: {image: app, volumes: ['%s'], pre_start: [{image: tools, command: %s, per_replica: true}]}}, volumes: {data: {}}}";
    return cluster.deploy("shop", file.formatted(mount, command));
  }
}
