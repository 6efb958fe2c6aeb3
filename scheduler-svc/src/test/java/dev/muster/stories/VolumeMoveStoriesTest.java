package dev.muster.stories;

import static dev.muster.api.v1.Availability.AVAILABILITY_DRAIN;
import static dev.muster.api.v1.ChangeKind.CHANGE_KIND_UNCHANGED;
import static dev.muster.api.v1.Outcome.OUTCOME_FAILED;
import static dev.muster.api.v1.VolumeMoveStage.VOLUME_MOVE_STAGE_COPYING;
import static dev.muster.api.v1.VolumeMoveStage.VOLUME_MOVE_STAGE_INSTALLING;
import static dev.muster.api.v1.VolumeMoveStage.VOLUME_MOVE_STAGE_RECOPYING;
import static dev.muster.api.v1.VolumeMoveStage.VOLUME_MOVE_STAGE_SYNCING;
import static dev.muster.api.v1.VolumeMoveStage.VOLUME_MOVE_STAGE_VERIFYING;
import static dev.muster.api.v1.VolumeMoveStage.VOLUME_MOVE_STAGE_WAITING;
import static dev.muster.api.v1.VolumeState.VOLUME_STATE_KEPT;
import static dev.muster.api.v1.VolumeState.VOLUME_STATE_ORPHAN;
import static dev.muster.api.v1.VolumeState.VOLUME_STATE_STALE;
import static dev.muster.api.v1.VolumeState.VOLUME_STATE_USED;
import static dev.muster.stories.ModelCluster.done;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.api.v1.AbandonSlotRequest;
import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.Progress;
import dev.muster.api.v1.Volume;
import dev.muster.api.v1.VolumeMoveStage;
import dev.muster.model.command.StopAndStart;
import dev.muster.model.query.ClusterQueries;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.RecordKind;
import dev.muster.model.volume.VolumeCatalog;
import dev.muster.model.volume.VolumeLocks;
import dev.muster.protocol.v1.EngineVolume;
import dev.muster.rules.MusterLabels;
import dev.muster.store.v1.VolumeLock;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class VolumeMoveStoriesTest {
  private static final String DB = "shop_db";
  private static final String NAMED = "db: {image: app, volumes: ['data:/data']}";
  private static final String UNNAMED = "db: {image: app, volumes: ['/data']}";

  private final ModelCluster cluster = new ModelCluster(1, 3);
  private final ModelVolumeMover mover = new ModelVolumeMover(cluster);
  private final ModelNode home = cluster.nodes.get(0);
  private final ModelNode target = cluster.nodes.get(2);

  @ParameterizedTest
  @ValueSource(strings = {NAMED, UNNAMED})
  void aSlotRunsThroughTheFirstCopyAndThenStaysWithItsDataOnTheTarget(String service) {
    deploy(service);
    ChangeResponse move = mover.move(DB, 1, target);
    cluster.pass(Duration.ofMinutes(20));
    assertThat(cluster.places(DB)).containsExactly(home.id);
    assertThat(why()).contains("making the first copy");
    assertThat(mover.move(DB, 1, target).getWait().getGoals(0).getVolumeMove())
        .isEqualTo(mover.last().getId());

    done(mover.await(move));

    assertThat(cluster.places(DB)).containsExactly(target.id);
    assertThat(mover.worked)
        .containsExactly(
            VOLUME_MOVE_STAGE_COPYING,
            VOLUME_MOVE_STAGE_SYNCING,
            VOLUME_MOVE_STAGE_VERIFYING,
            VOLUME_MOVE_STAGE_INSTALLING);
    done(mover.await(cluster.change(changes -> changes.restart(DB))));
    assertThat(cluster.places(DB)).containsExactly(target.id);
    assertThat(mover.move(DB, 1, target).getChanges(0).getKind()).isEqualTo(CHANGE_KIND_UNCHANGED);
  }

  @ParameterizedTest
  @EnumSource(
      names = {
        "VOLUME_MOVE_STAGE_COPYING",
        "VOLUME_MOVE_STAGE_STOPPING",
        "VOLUME_MOVE_STAGE_SYNCING",
        "VOLUME_MOVE_STAGE_VERIFYING",
        "VOLUME_MOVE_STAGE_INSTALLING"
      })
  void aCancelOrALostTargetLeavesItRunningOnTheSource(VolumeMoveStage stage) {
    deploy(NAMED);
    ChangeResponse cancelled = mover.move(DB, 1, target);
    mover.runUntil(stage);
    done(mover.await(mover.cancel(DB)));
    assertThat(cluster.places(DB)).containsExactly(home.id);
    assertThat(mover.await(cancelled).getMessage()).contains("was cancelled");

    ChangeResponse lost = mover.move(DB, 1, target);
    mover.runUntil(stage);
    cluster.cutOff(target);

    assertThat(mover.await(lost).getMessage())
        .contains("node3 was lost", "the data stays on node1");
    assertThat(cluster.places(DB)).containsExactly(home.id);
  }

  @Test
  void aCopyThatDiffersIsMadeAgainOnceAndNeverUsed() {
    deploy(NAMED);
    mover.failing.addAll(List.of(VOLUME_MOVE_STAGE_VERIFYING, VOLUME_MOVE_STAGE_VERIFYING));
    assertThat(mover.await(mover.move(DB, 1, target)).getOutcome()).isEqualTo(OUTCOME_FAILED);
    assertThat(mover.worked)
        .contains(VOLUME_MOVE_STAGE_RECOPYING)
        .doesNotContain(VOLUME_MOVE_STAGE_INSTALLING);
    assertThat(cluster.places(DB)).containsExactly(home.id);
    assertThat(why()).contains("its disk is full");

    mover.failing.add(VOLUME_MOVE_STAGE_SYNCING);
    done(mover.await(mover.move(DB, 1, target)));
    assertThat(cluster.places(DB)).containsExactly(target.id);
  }

  @Test
  void nothingStartsOnTheCopyThatIsLeftAndAMoveBackReplacesIt() {
    deploy(NAMED);
    done(mover.await(mover.move(DB, 1, target)));
    assertThat(volume(home).getState()).isEqualTo(VOLUME_STATE_STALE);

    String pinned =
        "copy: {image: app, volumes: ['data:/data'], deploy: {mode: global, placement: {constraints: [node.hostname==node1]}}}";
    assertThat(mover.await(start(NAMED + ", " + pinned)).getMessage())
        .contains("stale copy (moved to node3");
    deploy(NAMED);

    done(mover.await(mover.move(DB, 1, home)));
    assertThat(cluster.places(DB)).containsExactly(home.id);
    assertThat(volume(home).getState()).isEqualTo(VOLUME_STATE_USED);
    assertThat(volume(target).getState()).isEqualTo(VOLUME_STATE_STALE);
  }

  @Test
  void aSlotDoesNotFallBackOnItsOldUnnamedVolumes() {
    deploy(UNNAMED);
    done(mover.await(mover.move(DB, 1, target)));

    cluster.cutOff(target);
    cluster.pass(Duration.ofMinutes(1));

    assertThat(cluster.places(DB)).contains("node2").doesNotContain(home.id);
  }

  @Test
  void servicesThatShareAVolumeMoveTogetherAndAFinishedJobDoesNotPullItBack() {
    String others =
        ", backup: {image: app, volumes: ['data:/data:ro']}, init: {image: app, command: exit 0, restart: 'no', volumes: ['data:/data']}";
    deploy(NAMED + others);

    done(mover.await(mover.move(DB, 1, target)));
    cluster.pass(Duration.ofMinutes(1));

    assertThat(cluster.places("shop_backup")).containsExactly(target.id);
    assertThat(cluster.view.find(RecordKind.DATA, "shop_data").orElseThrow().getClaimsList())
        .hasSize(3)
        .allMatch(claim -> claim.getNodeId().equals(target.id));
    assertThat(cluster.view.tasksOf("shop_init")).hasSize(1);
  }

  @Test
  void aStoppedServiceMovesAndStartsThere() {
    deploy(NAMED);
    done(
        mover.await(
            cluster.commit(
                proposal -> StopAndStart.stop(proposal, List.of(proposal.service(DB))))));
    assertThatThrownBy(() -> VolumeLocks.requireRemovable(volume(home), false))
        .hasMessageContaining("data of shop_db.1");

    done(mover.await(mover.move(DB, 1, target)));
    assertThat(cluster.places(DB)).isEmpty();
    done(
        mover.await(
            cluster.commit(
                proposal -> StopAndStart.start(proposal, List.of(proposal.service(DB))))));

    assertThat(cluster.places(DB)).containsExactly(target.id);
  }

  @Test
  void aDeployEndsTheMoveAndRunsOnTheSource() {
    deploy(NAMED);
    ChangeResponse move = mover.move(DB, 1, target);
    mover.runUntil(VOLUME_MOVE_STAGE_INSTALLING);

    ChangeResponse update = start(NAMED.replace("app", "'app:2'"));
    assertThat(update.getWarningsList())
        .contains("shop_db: this ends the move of shop_data from node1 to node3");
    done(mover.await(update));

    assertThat(cluster.places(DB)).containsExactly(home.id);
    assertThat(mover.await(move).getMessage())
        .contains("was updated, restarted or removed meanwhile");
  }

  @Test
  void aScheduledRunEndsBeforeTheSecondCopyAndTheNextStartsOnTheTarget() {
    deploy(
        "db: {image: app, volumes: ['data:/data'], deploy: {labels: {muster.schedule: '@every 1m'}}}");
    cluster.pass(Duration.ofSeconds(70));
    ChangeResponse move = mover.move(DB, 1, target);
    mover.runUntil(VOLUME_MOVE_STAGE_WAITING);
    mover.step();
    assertThat(mover.last().getMessage()).contains("must end first");

    cluster.containersOf(DB).get(0).complete(cluster.now);
    done(mover.await(move));
    cluster.pass(Duration.ofSeconds(70));

    assertThat(cluster.places(DB)).containsExactly(target.id);
  }

  @Test
  void aMoveWaitsForEveryManagerToBeUpgraded() {
    deploy(NAMED);
    ModelNode old = cluster.join(facts -> facts.setProtocol(1));
    assertThatThrownBy(() -> mover.move(DB, 1, old))
        .hasMessageContaining("its agent must be upgraded");

    cluster.edit(
        proposal ->
            proposal.put(
                RecordKind.NODE,
                proposal.get(RecordKind.NODE, old.id).toBuilder().setManager(true).build()));

    assertThatThrownBy(() -> mover.move(DB, 1, target))
        .hasMessageContaining("every manager must be upgraded");
  }

  @Test
  void afterTheTargetIsLostTheOldCopyIsGuardedAndAnImportWinsOverIt() {
    deploy(NAMED);
    done(mover.await(mover.move(DB, 1, target)));
    VolumeLocks.requireRemovable(volume(home), false);
    cluster.cutOff(target);
    cluster.pass(Duration.ofMinutes(1));
    assertThatThrownBy(() -> VolumeLocks.requireRemovable(volume(home), false))
        .hasMessageContaining("newer copy");

    cluster.nodes.get(1).volumes.add("shop_data");
    cluster.tick();
    cluster.change(
        changes ->
            changes.abandon(AbandonSlotRequest.newBuilder().setService(DB).setSlot(1).build()));
    cluster.pass(Duration.ofMinutes(1));

    assertThat(cluster.places(DB)).contains("node2").doesNotContain(home.id);
  }

  @Test
  void aStoppedGlobalServiceKeepsItsUnnamedVolumesAndADrainNamesThem() {
    deploy("db: {image: app, volumes: ['/data'], deploy: {mode: global}}");
    done(
        mover.await(
            cluster.commit(
                proposal -> StopAndStart.stop(proposal, List.of(proposal.service(DB))))));
    String name = "shop_db.1.data.3f2a9c1b7e40";
    home.volumes.add(name);
    cluster.tick();

    var catalog = new VolumeCatalog(cluster.view, cluster.view.node(home.id).orElseThrow());
    assertThat(
            catalog
                .describe(EngineVolume.newBuilder().setName(name).build())
                .orElseThrow()
                .getState())
        .isEqualTo(VOLUME_STATE_KEPT);
    assertThat(mover.drain(home).getWarningsList()).anyMatch(warning -> warning.contains(name));
  }

  @Test
  void aTargetWithoutRoomEndsTheMoveBeforeAnythingStops() {
    deploy(
        "db: {image: app, volumes: ['data:/data'], deploy: {resources: {reservations: {memory: 2g}}}}");
    ModelNode small = cluster.join(facts -> facts.getCapacityBuilder().setMemoryBytes(1 << 30));
    ModelTask running = cluster.containersOf(DB).get(0);

    assertThat(mover.await(mover.move(DB, 1, small)).getMessage())
        .contains("node4 cannot take shop_db: 1 GiB short");

    assertThat(cluster.containersOf(DB)).containsExactly(running);
  }

  @Test
  void aDrainOffersToKeepTheDataFirstAndThenMovesIt() {
    deploy(NAMED);

    Progress end = mover.await(cluster.setAvailability(home, AVAILABILITY_DRAIN));
    assertThat(end.getServices(0).getActivity()).contains("is on node1").doesNotContain("muster");
    assertThat(end.getProblems(0).getProblem().getMessage())
        .containsSubsequence(
            "muster node drain --move-data node1",
            "muster node maintenance node1",
            "muster abandon shop_db.1");
    done(mover.await(mover.drain(home)));

    assertThat(cluster.places(DB)).containsExactly("node2");
  }

  @ParameterizedTest
  @ValueSource(strings = {NAMED, UNNAMED})
  void aFailedMoveRestartsTheTaskEvenOnADrainedNode(String service) {
    deploy(service);
    mover.failing.add(VOLUME_MOVE_STAGE_INSTALLING);

    assertThat(mover.await(mover.drain(home)).getOutcome()).isEqualTo(OUTCOME_FAILED);
    cluster.pass(Duration.ofMinutes(1));
    assertThat(cluster.places(DB)).containsExactly(home.id);

    done(mover.await(mover.drain(home)));
    assertThat(cluster.places(DB)).containsExactly("node2");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
      db: {image: app}                                                          | has no local volume
      db: {image: app, volumes: ['data:/data', '/srv/db:/db']}                  | writes the host path /srv/db
      db: {image: app, volumes: ['bound:/data']}                                | options of its own
      db: {image: app, volumes: ['share:/data']}                                | has no local volume
      db: {image: app, volumes: ['data:/data'], deploy: {mode: global}}         | a global service
      db: {image: app, volumes: ['data:/data']}, b: {image: app, volumes_from: [db]} | runs beside shop_db
      db: {image: app, volumes: ['data:/data'], deploy: {replicas: 3}}          | another slot uses
      db: {image: app, volumes: ['data:/data'], deploy: {placement: {constraints: [node.hostname==node1]}}} | node.hostname==node1
      """)
  void whatCannotWorkIsRefused(String services, String reason) {
    deploy(services);

    assertThatThrownBy(() -> mover.move(DB, 1, target)).hasMessageContaining(reason);
  }

  @Test
  void aSlotThatDoesNotExistIsNamedAsSuch() {
    deploy(NAMED);

    assertThatThrownBy(() -> mover.move(DB, 2, target)).hasMessageContaining("has no slot 2");
  }

  @Test
  void anotherVolumeOfThatNameOnTheTargetRefusesTheMoveAndTheDrain() {
    deploy(NAMED);
    cluster.nodes.forEach(node -> node.volumes.add("shop_data"));
    cluster.tick();

    assertThatThrownBy(() -> mover.move(DB, 1, target))
        .hasMessageContaining("another volume named shop_data");
    assertThatThrownBy(() -> mover.drain(home)).hasMessageContaining("nothing was changed");
    assertThat(cluster.view.hasNode(home.id, NodeView::drained)).isFalse();
  }

  @Test
  void aDeployWaitsForAnImportAndThenGoesToIt() {
    var lock =
        VolumeLock.newBuilder()
            .setId("import")
            .setVolume("shop_data")
            .setNodeId(target.id)
            .setPurpose(VolumeLocks.IMPORTED)
            .build();
    cluster.edit(proposal -> VolumeLocks.acquire(proposal, lock));
    ChangeResponse deploy = start(NAMED);
    cluster.pass(Duration.ofMinutes(1));
    assertThat(cluster.places(DB)).isEmpty();
    assertThat(why()).contains("shop_data on node3 is being imported");

    target.volumes.add("shop_data");
    cluster.tick();
    cluster.edit(proposal -> VolumeLocks.complete(proposal, lock));

    done(cluster.await(deploy));
    assertThat(cluster.places(DB)).containsExactly(target.id);
    assertThatThrownBy(() -> cluster.edit(proposal -> VolumeLocks.acquire(proposal, lock)))
        .hasMessageContaining("is in use");
  }

  @Test
  void onlyAnOrphanThatMusterMadeIsRemovedAndItsSlotIsThenFree() {
    deploy(NAMED);
    assertThatThrownBy(() -> VolumeLocks.requireRemovable(volume(home), true))
        .hasMessageContaining("is in use");
    done(mover.await(cluster.change(changes -> changes.removeStack("shop"))));
    var catalog = new VolumeCatalog(cluster.view, cluster.view.node(home.id).orElseThrow());
    assertThat(
            catalog.describe(
                EngineVolume.newBuilder()
                    .setName("other")
                    .putLabels(MusterLabels.STACK, "shop")
                    .build()))
        .isEmpty();
    assertThat(
            catalog
                .describe(EngineVolume.newBuilder().setName("shop_data").build())
                .orElseThrow()
                .getExternal())
        .isTrue();
    assertThat(volume(home).getState()).isEqualTo(VOLUME_STATE_ORPHAN);
    VolumeLocks.requireRemovable(volume(home), false);

    home.volumes.clear();
    var lock =
        VolumeLock.newBuilder()
            .setVolume("shop_data")
            .setNodeId(home.id)
            .setPurpose(VolumeLocks.REMOVED)
            .build();
    cluster.edit(proposal -> VolumeLocks.complete(proposal, lock));
    cluster.setAvailability(home, AVAILABILITY_DRAIN);
    cluster.tick();

    deploy(NAMED);
    assertThat(cluster.places(DB)).containsExactly("node2");
  }

  private Volume volume(ModelNode node) {
    return new VolumeCatalog(cluster.view, cluster.view.node(node.id).orElseThrow())
        .describe(
            EngineVolume.newBuilder()
                .setName("shop_data")
                .putLabels(MusterLabels.STACK, "shop")
                .build())
        .orElseThrow();
  }

  private String why() {
    return new ClusterQueries(cluster.view).problems(DB, cluster.now).toString();
  }

  private ChangeResponse start(String services) {
    String volumes =
        "data: {}, bound: {driver_opts: {type: none, o: bind, device: /a}}, share: {driver_opts: {type: nfs, device: ':/a'}}";
    String file = "{services: {%s}, volumes: {%s}}".formatted(services, volumes);
    return cluster.deploy(ModelCluster.request("shop", file).setPrune(true).build(), Map.of());
  }

  private void deploy(String services) {
    done(mover.await(start(services)));
  }
}
