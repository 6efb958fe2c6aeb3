package dev.muster.stories;

import static dev.muster.api.v1.Availability.AVAILABILITY_ACTIVE;
import static dev.muster.api.v1.Availability.AVAILABILITY_DRAIN;
import static dev.muster.api.v1.Availability.AVAILABILITY_PAUSE;
import static dev.muster.api.v1.Cause.CAUSE_DATA_ELSEWHERE;
import static dev.muster.api.v1.DesiredState.DESIRED_STATE_RUN;
import static dev.muster.stories.ModelCluster.done;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.api.v1.AbandonSlotRequest;
import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.Progress;
import dev.muster.api.v1.RemoveNodeRequest;
import dev.muster.api.v1.RollbackServiceRequest;
import dev.muster.api.v1.ServiceProblem;
import dev.muster.model.query.ClusterQueries;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DataStoriesTest {
  private static final String DB = "shop_db";
  private static final String LOCAL = "{}";
  private static final String SHARED = "{driver_opts: {type: nfs, device: ':/data'}}";
  private static final Duration A_WHILE = Duration.ofMinutes(5);

  private final ModelCluster world = new ModelCluster(1, 3);

  @Test
  void aWriterOfSharedDataGetsNoTwinUntilItsNodeIsGivenUp() {
    deploy("db", SHARED, "");
    ModelNode home = world.nodeOf(DB);

    world.cutOff(home);
    world.pass(A_WHILE);
    assertThat(world.places(DB)).containsExactly(home.id);
    assertThat(reason()).contains("may still be writing", "muster abandon shop_db.1");

    remove(home);
    assertThat(world.places(DB)).hasSize(1);
  }

  @Test
  void aWriterOfSharedDataMovesInADrainButStopsFirst() {
    deploy("db", SHARED, "");
    ModelNode home = world.nodeOf(DB);

    done(
        world.await(
            world.setAvailability(home, AVAILABILITY_DRAIN), () -> ModelInvariants.always(world)));

    assertThat(world.places(DB)).hasSize(1).doesNotContain(home.id);
  }

  @Test
  void removingItsNodeDoesNotStartALocalDatabaseOnAnEmptyVolume() {
    deploy("db", LOCAL, "");
    ModelNode home = world.nodeOf(DB);
    world.cutOff(home);

    remove(home);
    assertThat(world.places(DB)).isEmpty();
    assertThat(reason()).contains("shop_data is on " + home.id + " (removed)");

    done(world.await(abandon()));
    assertThat(world.places(DB)).hasSize(1);
  }

  @Test
  void aLostWriterIsAdoptedAgain() {
    deploy("db", LOCAL, "");
    List<ModelTask> before = world.containers();
    ModelNode home = world.nodeOf(DB);

    world.cutOff(home);
    world.pass(A_WHILE);
    world.reconnect(home);
    world.pass(Duration.ofSeconds(5));

    assertThat(world.containers()).isEqualTo(before);
    assertThat(world.view.tasksOf(DB)).hasSize(1);
  }

  @Test
  void aLabelLetsDisposableDataMoveAtOnce() {
    deploy("db", LOCAL, "labels: {muster.data: disposable}");

    world.cutOff(world.nodeOf(DB));
    world.pass(Duration.ofSeconds(5));

    assertThat(world.places(DB)).hasSize(2);
  }

  @Test
  void aRenamedServiceFindsTheVolumeAndWaitsForItsLastWriter() {
    deploy("db", LOCAL, "placement: {constraints: [node.id==node3]}");

    done(
        world.await(
            start("store", LOCAL, ""), () -> assertThat(world.containers()).hasSizeLessThan(2)));

    assertThat(world.places("shop_store")).containsExactly("node3");
  }

  @Test
  void aVolumeFromBeforeMusterIsFound() {
    world.nodes.get(2).volumes.add("shop_data");
    world.tick();

    deploy("db", LOCAL, "");

    assertThat(world.places(DB)).containsExactly("node3");
  }

  @Test
  void servicesThatShareAVolumeShareANode() {
    done(
        world.await(
            world.deploy(
                "shop",
                "{services: {a: {image: app, volumes: ['data:/d:ro']}, db: {image: app, volumes: ['data:/d']}}, volumes: {data: }}")));

    assertThat(world.places("shop_a")).isEqualTo(world.places(DB));
  }

  @Test
  void aSlotThatWaitsForNothingCannotBeAbandoned() {
    deploy("db", LOCAL, "");

    assertThatThrownBy(this::abandon).hasMessageContaining("is not waiting");
  }

  @Test
  void sharedDataPassesToARenamedServiceOnAnotherNodeOnlyOnceItsWriterIsGone() {
    deploy("db", SHARED, "");
    world.cutOff(world.nodeOf(DB));

    start("store", SHARED, "");
    world.pass(A_WHILE);
    assertThat(world.places("shop_store")).isEmpty();

    world.change(
        changes ->
            changes.abandon(
                AbandonSlotRequest.newBuilder().setService("shop_store").setSlot(1).build()));
    world.pass(Duration.ofSeconds(5));
    assertThat(world.places("shop_store")).hasSize(1);
  }

  @Test
  void aChangeOfModeNeedsARemovalAndThenWaitsForTheOldWriter() {
    String there = "placement: {constraints: [node.id==node3]}";
    deploy("db", LOCAL, there);
    assertThatThrownBy(() -> start("db", LOCAL, there + ", mode: global"))
        .hasMessageContaining("remove it first");

    world.change(changes -> changes.removeStack("shop"));
    world.nodes.get(2).hung = true;
    world.tick();
    start("db", LOCAL, there + ", mode: global");
    world.pass(Duration.ofSeconds(5));

    assertThat(world.view.tasksOf(DB)).noneMatch(task -> task.desired() == DESIRED_STATE_RUN);
  }

  @ParameterizedTest
  @ValueSource(strings = {"data", "/srv/data"})
  void aRenamedWriterKeepsItsTieWhoeverElseReadsTheData(String source) {
    String file =
        "{services: {%s: {image: app, volumes: ['SOURCE:/d']}, tail: {image: app, volumes: ['SOURCE:/d:ro']}}, volumes: {data: }}"
            .replace("SOURCE", source);
    done(world.await(world.deploy("shop", file.formatted("db"))));
    world.setAvailability(world.nodeOf(DB), AVAILABILITY_PAUSE);

    Progress end =
        world.await(
            world.deploy(
                ModelCluster.request("shop", file.formatted("store")).setPrune(true).build(),
                Map.of()));

    assertThat(end.getMessage()).contains("muster abandon shop_store.1");
  }

  @Test
  void aSlotIsTiedToWhereItLastRanEvenIfALabelLetItMove() {
    deploy("db", LOCAL, "labels: {muster.data: disposable}");
    ModelNode first = world.nodeOf(DB);
    done(world.await(world.setAvailability(first, AVAILABILITY_DRAIN)));
    world.setAvailability(first, AVAILABILITY_ACTIVE);
    deploy("db", LOCAL, "");

    assertThat(
            world.await(world.setAvailability(world.nodeOf(DB), AVAILABILITY_DRAIN)).getMessage())
        .contains("muster abandon");
  }

  @Test
  void aTaskThatNeverStartedTiesItsSlotToNothing() {
    world.await(
        world.deploy(
            "shop",
            "{services: {db: {image: 'app:missing', volumes: ['data:/data']}}, volumes: {data: }}"));

    deploy("db", LOCAL, "placement: {constraints: [node.id==node3]}");

    assertThat(world.places(DB)).containsExactly("node3");
  }

  @Test
  void aTaskThatStartedUnseenTiesItsSlotAllTheSame() {
    String file =
        "{services: {db: {image: 'app:v1', volumes: ['data:/data'], deploy: {%s}}}, volumes: {data: }}";
    world.deploy("shop", file.formatted("placement: {constraints: [node.id==node1]}"));
    world.tick();
    ModelNode home = world.nodes.get(0);
    while (home.containers().isEmpty())
      home.tasks.values().forEach(task -> task.advance(world.now));

    world.change(changes -> changes.removeStack("shop"));
    world.pass(A_WHILE);
    world.deploy("shop", file.formatted("placement: {constraints: [node.id==node2]}"));
    world.pass(A_WHILE);

    assertThat(world.places(DB)).isEmpty();
    assertThat(reason()).contains("shop_data is on node1");
  }

  @Test
  void aRollbackDoesNotCarryStartFirstOnToLaterMoves() {
    deploy("db", SHARED, "");
    deploy("db", SHARED, "update_config: {order: start-first}");
    done(
        world.await(
            world.change(
                changes ->
                    changes.rollBack(RollbackServiceRequest.newBuilder().setService(DB).build()))));

    done(
        world.await(
            world.setAvailability(world.nodeOf(DB), AVAILABILITY_DRAIN),
            () -> ModelInvariants.always(world)));
  }

  @Test
  void aVolumeThatHasVanishedOrIsWrittenByReplicasGetsAWarning() {
    deploy("db", LOCAL, "");
    ModelNode home = world.nodeOf(DB);
    done(world.await(world.change(changes -> changes.removeStack("shop"))));

    assertThat(start("db", LOCAL, "replicas: 2").getWarningsList())
        .anyMatch(warning -> warning.contains("no longer on " + home.id))
        .anyMatch(warning -> warning.contains("write the same volume"));
  }

  private ChangeResponse abandon() {
    return world.change(
        changes ->
            changes.abandon(AbandonSlotRequest.newBuilder().setService(DB).setSlot(1).build()));
  }

  private void remove(ModelNode node) {
    world.changeNodes(
        commands -> commands.remove(RemoveNodeRequest.newBuilder().setNode(node.id).build()));
    world.nodes.remove(node);
    world.pass(Duration.ofSeconds(10));
  }

  private String reason() {
    return new ClusterQueries(world.view)
        .problems(DB, world.now).getProblemsList().stream()
            .map(ServiceProblem::getProblem)
            .filter(problem -> problem.getCause() == CAUSE_DATA_ELSEWHERE)
            .findFirst()
            .orElseThrow()
            .getMessage();
  }

  private ChangeResponse start(String service, String volume, String settings) {
    String file =
        "{services: {%s: {image: app, volumes: ['data:/data'], deploy: {%s}}}, volumes: {data: %s}}"
            .formatted(service, settings, volume);
    return world.deploy(ModelCluster.request("shop", file).setPrune(true).build(), Map.of());
  }

  private void deploy(String service, String volume, String settings) {
    done(world.await(start(service, volume, settings)));
  }
}
