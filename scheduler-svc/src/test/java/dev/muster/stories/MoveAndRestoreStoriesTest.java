package dev.muster.stories;

import static dev.muster.api.v1.Outcome.OUTCOME_FAILED;
import static dev.muster.api.v1.VolumeMoveStage.VOLUME_MOVE_STAGE_INSTALLING;
import static dev.muster.api.v1.VolumeState.VOLUME_STATE_KEPT;
import static dev.muster.api.v1.VolumeState.VOLUME_STATE_STALE;
import static dev.muster.stories.ModelCluster.done;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.AbandonSlotRequest;
import dev.muster.api.v1.VolumeState;
import dev.muster.model.assignment.AssignmentInvalidator;
import dev.muster.model.assignment.NodeAssignments;
import dev.muster.model.assignment.ServiceDirectory;
import dev.muster.model.command.StopAndStart;
import dev.muster.model.query.ClusterQueries;
import dev.muster.model.restore.RestoreReconciler;
import dev.muster.model.view.RecordKind;
import dev.muster.model.volume.VolumeCatalog;
import dev.muster.model.volume.VolumeLocks;
import dev.muster.model.volume.VolumeMoveReconciler;
import dev.muster.model.volume.VolumeTombstones;
import dev.muster.model.volume.VolumesView;
import dev.muster.protocol.v1.Assignments;
import dev.muster.protocol.v1.EngineVolume;
import dev.muster.protocol.v1.NodeInventory;
import dev.muster.rules.TombstoneLabel;
import dev.muster.store.v1.VolumeLock;
import dev.muster.store.v1.VolumeTombstone;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A backup is taken, a slot's data is moved, and then the backup is restored. */
class MoveAndRestoreStoriesTest {
  private static final String DB = "shop_db";
  private static final String FILE =
      "{services: {db: {image: app, volumes: ['%s']%s}}, volumes: {data: {}}}";

  private final ModelCluster cluster = new ModelCluster(1, 3);
  private final ModelVolumeMover mover = new ModelVolumeMover(cluster);
  private final ModelNode home = cluster.nodes.get(0);
  private final ModelNode target = cluster.nodes.get(2);
  private final ModelNode bystander = cluster.nodes.get(1);

  @ParameterizedTest
  @CsvSource({"data:/data, true", "data:/data, false", "/data, true", "/data, false"})
  void aSlotWithNoRunningTaskStartsOnTheTarget(String mount, boolean stoppedInBackup) {
    deploy(mount, "");
    if (stoppedInBackup) stop();
    int backup = cluster.ledger.log.size();
    move(target);
    stop();

    restore(backup, home, bystander, target);
    if (stoppedInBackup)
      cluster.commit(proposal -> StopAndStart.start(proposal, List.of(proposal.service(DB))));
    passAvoiding(home);

    assertThat(cluster.places(DB)).containsExactly(target.id);
  }

  @Test
  void aScheduledServiceRunsOnTheLastTargetAndTheOtherCopiesAreStale() {
    deploy("data:/data", ", deploy: {labels: {muster.schedule: '@every 10m'}}");
    cluster.pass(Duration.ofSeconds(610));
    mover.step();
    cluster.containersOf(DB).get(0).complete(cluster.now);
    cluster.pass(Duration.ofSeconds(5));
    int backup = cluster.ledger.log.size();
    move(bystander);
    cluster.tick();
    cluster.cutOff(home);
    move(target);

    restore(backup, target, bystander, home);

    assertThat(Stream.of(home, bystander, target).map(this::state))
        .containsExactly(VOLUME_STATE_STALE, VOLUME_STATE_STALE, VOLUME_STATE_KEPT);
    cluster.pass(Duration.ofMinutes(10));
    assertThat(cluster.places(DB)).containsExactly(target.id);
  }

  @ParameterizedTest
  @ValueSource(strings = {"data:/data", "/data"})
  void aSlotWaitsForATargetThatIsDownAndDoesNotNeedTheSource(String mount) {
    deploy(mount, "");
    int backup = cluster.ledger.log.size();
    move(target);
    stop();

    restore(backup, bystander);
    passAvoiding(bystander);
    assertThat(cluster.places(DB)).isEmpty();
    assertThat(why()).contains("is on node3", "muster abandon shop_db.1");

    readmit(target);
    passAvoiding(bystander);
    assertThat(cluster.places(DB)).containsExactly(target.id);
  }

  @Test
  void aTargetThatTheBackupLacksIsNamedAndAnAbandonOutlastsItsReturn() {
    deploy("data:/data", "");
    int backup = cluster.ledger.log.size();
    ModelNode newer = cluster.join(facts -> {});
    move(newer);
    stop();
    cluster.nodes.remove(newer);

    restore(backup, home, bystander, target);
    passAvoiding(home);
    assertThat(why()).contains("node4 (it joined after the backup", "muster abandon shop_db.1");

    abandon();
    cluster.pass(Duration.ofSeconds(30));
    List<ModelTask> running = cluster.containersOf(DB);
    assertThat(running).hasSize(1);
    readmit(newer);
    cluster.pass(Duration.ofSeconds(30));
    assertThat(cluster.containersOf(DB)).isEqualTo(running);
  }

  @Test
  void aSlotThatHasLeftTheTargetSinceDoesNotGoBackToIt() {
    deploy("data:/data", "");
    int backup = cluster.ledger.log.size();
    move(target);
    cluster.cutOff(target);
    cluster.pass(Duration.ofMinutes(1));
    abandon();
    cluster.pass(Duration.ofSeconds(30));
    ModelNode latest = cluster.nodeOf(DB);
    cluster.reconnect(target);
    cluster.pass(Duration.ofSeconds(30));
    stop();

    restore(backup, target, bystander, home);
    passAvoiding(target);

    assertThat(cluster.places(DB)).containsExactly(latest.id);
  }

  @Test
  void aTaskThatRunsOnTheTargetIsKept() {
    deploy("data:/data", "");
    int backup = cluster.ledger.log.size();
    move(target);
    List<ModelTask> running = cluster.containersOf(DB);

    restore(backup, target, home, bystander);
    passAvoiding(home);

    assertThat(cluster.containersOf(DB)).isEqualTo(running);
    assertThat(state(home)).isEqualTo(VOLUME_STATE_STALE);
  }

  @Test
  void aMoveThatFailedInItsLastStepCountsForNothing() {
    deploy("data:/data", "");
    int backup = cluster.ledger.log.size();
    mover.failing.add(VOLUME_MOVE_STAGE_INSTALLING);
    assertThat(mover.await(mover.move(DB, 1, target)).getOutcome()).isEqualTo(OUTCOME_FAILED);
    stop();

    restore(backup, target, home, bystander);
    passAvoiding(target);

    assertThat(cluster.places(DB)).containsExactly(home.id);
  }

  @ParameterizedTest
  @CsvSource({"data:/data, true", "data:/data, false", "/data, true", "/data, false"})
  void aSourceThatNeverHeardOfTheCommitOrLostItsHomeDoesNotStartOnItsCopy(
      String mount, boolean lostHome) {
    deploy(mount, "");
    int backup = cluster.ledger.log.size();
    mover.move(DB, 1, target);
    mover.runUntil(VOLUME_MOVE_STAGE_INSTALLING);
    mover.step();
    home.cutOff = true;
    cluster.pass(Duration.ofSeconds(30));
    assertThat(cluster.places(DB)).containsExactly(target.id);
    stop();
    if (lostHome) loseHome(home);

    restore(backup, home);
    passAvoiding(home);
    assertThat(why()).contains("is on node3", "muster abandon shop_db.1");

    readmit(target);
    passAvoiding(home);
    assertThat(cluster.places(DB)).containsExactly(target.id);
  }

  @Test
  void tombstonesAloneLeadThroughSeveralMovesAndStopAtNoneThatWasUndone() {
    deploy("data:/data", "");
    stop();
    int backup = cluster.ledger.log.size();
    for (ModelNode next : List.of(target, home, bystander, target)) {
      move(next);
      pass(5);
    }
    assertThat(cluster.nodes).map(node -> node.tombstones.size()).containsExactly(1, 1, 0);
    cluster.nodes.forEach(MoveAndRestoreStoriesTest::loseHome);

    restore(backup, bystander, target);
    pass(5);
    readmit(home);
    cluster.commit(proposal -> StopAndStart.start(proposal, List.of(proposal.service(DB))));
    passAvoiding(home, bystander);

    assertThat(cluster.places(DB)).containsExactly(target.id);
    assertThat(Stream.of(home, bystander).map(this::state)).containsOnly(VOLUME_STATE_STALE);
  }

  @Test
  void aServiceThatTheBackupLacksIsNotDeployedOnItsStaleCopy() {
    int backup = cluster.ledger.log.size();
    deploy("data:/data", "");
    move(target);
    stop();
    loseHome(home);

    restore(backup, home);
    cluster.deploy("shop", FILE.formatted("data:/data", ""));
    passAvoiding(home);

    assertThat(why()).contains("is on node3");
  }

  @Test
  void aTombstoneThatIsWrittenAsItsMoveIsCancelledIsGoneBeforeTheTaskRunsAgain() {
    deploy("data:/data", "");
    int backup = cluster.ledger.log.size();
    mover.move(DB, 1, target);
    String staging = VolumesView.of(cluster.view).stagingName(mover.last().getId());
    home.volumes.add(staging);
    mover.runUntil(VOLUME_MOVE_STAGE_INSTALLING);
    VolumeTombstone late = VolumeTombstones.of(cluster.view, mover.last());
    mover.cancel(DB);
    cluster.pass(Duration.ofSeconds(30));
    assertThat(cluster.places(DB)).isEmpty();

    home.tombstones.add(late);
    home.volumes.remove(staging);
    cluster.pass(Duration.ofSeconds(30));
    assertThat(cluster.places(DB)).isEmpty();
    assertThat(why()).contains(TombstoneLabel.volumeName(late), "docker volume rm");
    pass(30);
    assertThat(cluster.places(DB)).containsExactly(home.id);
    stop();

    restore(backup, home);
    passAvoiding(target);
    assertThat(cluster.places(DB)).containsExactly(home.id);
  }

  @Test
  void aSlotWaitsIfTheTargetOfATombstoneLacksTheCopyUntilItIsAbandoned() {
    deploy("data:/data", "");
    int backup = cluster.ledger.log.size();
    mover.move(DB, 1, target);
    mover.runUntil(VOLUME_MOVE_STAGE_INSTALLING);
    mover.leaveTombstone(mover.last());

    restore(backup, home, bystander, target);
    passAvoiding(home, bystander, target);
    assertThat(why()).contains("it lacks shop_data", "muster abandon shop_db.1");

    abandon();
    pass(30);
    assertThat(cluster.places(DB)).containsExactly(home.id);
    assertThat(home.tombstones).isEmpty();
  }

  @Test
  void aTombstoneCountsAlsoIfTheBackupHasTheSlotOnANodeThatWasAbandoned() {
    restoreToAnAbandonedNodeAfterAMoveOffTheBystander();
    abandon();
    passAvoiding(bystander);

    assertThat(why()).contains("is on node3");
  }

  @Test
  void aTombstoneDoesNotMakeALaterImportStale() {
    restoreToAnAbandonedNodeAfterAMoveOffTheBystander();
    var lock =
        VolumeLock.newBuilder()
            .setId("import")
            .setVolume("shop_data")
            .setNodeId(bystander.id)
            .setPurpose(VolumeLocks.IMPORTED)
            .build();

    cluster.edit(proposal -> VolumeLocks.acquire(proposal, lock));
    cluster.edit(proposal -> VolumeLocks.complete(proposal, lock));
    pass(30);

    assertThat(state(bystander)).isNotEqualTo(VOLUME_STATE_STALE);
    assertThat(bystander.tombstones).isEmpty();
  }

  @Test
  void tombstonesThatLeadBackToTheBackupsNodeMarkTheOtherCopies() {
    deploy("data:/data", "");
    stop();
    int backup = cluster.ledger.log.size();
    for (ModelNode next : List.of(bystander, target, home)) {
      move(next);
      pass(5);
    }
    cluster.nodes.forEach(MoveAndRestoreStoriesTest::loseHome);

    restore(backup, home, target);
    pass(5);
    readmit(bystander);
    pass(5);

    assertThat(cluster.nodes)
        .map(this::state)
        .containsExactly(VOLUME_STATE_KEPT, VOLUME_STATE_STALE, VOLUME_STATE_STALE);
  }

  @Test
  void aMoveThatTheBackupKnowsToHaveFailedStaysFailed() {
    deploy("data:/data", "");
    mover.move(DB, 1, target);
    mover.runUntil(VOLUME_MOVE_STAGE_INSTALLING);
    mover.leaveTombstone(mover.last());
    target.volumes.add("shop_data");
    cluster.cutOff(home);
    pass(5);

    restore(cluster.ledger.log.size(), home, bystander, target);
    passAvoiding(target);

    assertThat(cluster.places(DB)).containsExactly(home.id);
  }

  @Test
  void everyNodeIsToldOfAMoveAtOnce() {
    deploy("data:/data", "");
    stop();
    mover.move(DB, 1, target);
    mover.runUntil(VOLUME_MOVE_STAGE_INSTALLING);
    var invalidator = new AssignmentInvalidator(cluster.view);
    cluster
        .view
        .nodes()
        .forEach(node -> invalidator.assignments(new ServiceDirectory(cluster.view), node));
    cluster.view.takeChanges();

    mover.step();
    invalidator.onChanged(cluster.view.takeChanges());

    assertThat(invalidator.nonUrgentBacklog()).isEqualTo(cluster.nodes.size());
  }

  private void restoreToAnAbandonedNodeAfterAMoveOffTheBystander() {
    deploy("data:/data", "");
    int backup = cluster.ledger.log.size();
    cluster.cutOff(home);
    cluster.pass(Duration.ofMinutes(1));
    abandon();
    pass(60);
    cluster.reconnect(home);
    pass(60);
    assertThat(cluster.places(DB)).containsExactly(bystander.id);
    move(target);
    stop();
    loseHome(bystander);

    restore(backup, bystander);
    passAvoiding(bystander);
    assertThat(state(bystander)).isEqualTo(VOLUME_STATE_STALE);
  }

  /** The nodes that are named report in that order. The others are down. */
  private void restore(int backup, ModelNode... up) {
    cluster.tick();
    cluster.ledger.rewind(backup);
    cluster.edit(VolumeMoveReconciler::failAll);
    cluster.edit(
        proposal ->
            proposal.put(
                RecordKind.CLUSTER,
                proposal.get(RecordKind.CLUSTER, "").toBuilder().setGeneration(1).build()));
    cluster.nodes.forEach(cluster::cutOff);
    Stream.of(up).forEach(this::readmit);
    cluster.scheduler.crash();
    cluster.reaper.crash();
  }

  private void readmit(ModelNode node) {
    var inventory = NodeInventory.newBuilder();
    // A node that has lost its home has no assignments.
    if (node.assignments.getSerializedSize() > 0)
      inventory.setAssignments(
          node.assignments.toBuilder().setPosition(NodeAssignments.position(cluster.view)));
    cluster.reconnect(node);
    cluster.edit(proposal -> RestoreReconciler.reconcile(proposal, node.id, inventory.build()));
  }

  private void passAvoiding(ModelNode... avoided) {
    for (int ticks = 0; ticks < 120; ticks++) {
      pass(1);
      for (ModelNode node : avoided) assertThat(cluster.places(DB)).doesNotContain(node.id);
    }
  }

  /** The scheduler goes first, so it meets each tombstone before the leader has. */
  private void pass(int ticks) {
    for (int tick = 0; tick < ticks; tick++) {
      cluster.tick();
      mover.step();
    }
  }

  private VolumeState state(ModelNode node) {
    return new VolumeCatalog(cluster.view, cluster.view.node(node.id).orElseThrow())
        .describe(EngineVolume.newBuilder().setName("shop_data").build())
        .orElseThrow()
        .getState();
  }

  private String why() {
    return new ClusterQueries(cluster.view).problems(DB, cluster.now).toString();
  }

  private void move(ModelNode node) {
    done(mover.await(mover.move(DB, 1, node)));
  }

  private static void loseHome(ModelNode node) {
    node.cutOff = true;
    node.assignments = Assignments.getDefaultInstance();
  }

  private void abandon() {
    var request = AbandonSlotRequest.newBuilder().setService(DB).setSlot(1).build();
    cluster.change(changes -> changes.abandon(request));
  }

  private void stop() {
    done(
        mover.await(
            cluster.commit(
                proposal -> StopAndStart.stop(proposal, List.of(proposal.service(DB))))));
  }

  private void deploy(String mount, String more) {
    done(mover.await(cluster.deploy("shop", FILE.formatted(mount, more))));
  }
}
