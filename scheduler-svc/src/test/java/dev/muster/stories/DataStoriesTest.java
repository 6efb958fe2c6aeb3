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

  private final ModelCluster cluster = new ModelCluster(1, 3);

  @Test
  void aWriterOfSharedDataGetsNoTwinUntilItsNodeIsGivenUp() {
    deploy("db", SHARED, "");
    ModelNode home = cluster.nodeOf(DB);

    cluster.cutOff(home);
    cluster.pass(A_WHILE);
    assertThat(cluster.places(DB)).containsExactly(home.id);
    assertThat(reason()).contains("may still be writing", "muster abandon shop_db.1");

    remove(home);
    assertThat(cluster.places(DB)).hasSize(1);
  }

  @Test
  void aWriterOfSharedDataMovesInADrainButStopsFirst() {
    deploy("db", SHARED, "");
    ModelNode home = cluster.nodeOf(DB);

    done(
        cluster.await(
            cluster.setAvailability(home, AVAILABILITY_DRAIN),
            () -> ModelInvariants.always(cluster)));

    assertThat(cluster.places(DB)).hasSize(1).doesNotContain(home.id);
  }

  @Test
  void removingItsNodeDoesNotStartALocalDatabaseOnAnEmptyVolume() {
    deploy("db", LOCAL, "");
    ModelNode home = cluster.nodeOf(DB);
    cluster.cutOff(home);

    remove(home);
    assertThat(cluster.places(DB)).isEmpty();
    assertThat(reason()).contains("shop_data is on " + home.id + " (removed)");

    done(cluster.await(abandon()));
    assertThat(cluster.places(DB)).hasSize(1);
  }

  @Test
  void aLostWriterIsAdoptedAgain() {
    deploy("db", LOCAL, "");
    List<ModelTask> before = cluster.containers();
    ModelNode home = cluster.nodeOf(DB);

    cluster.cutOff(home);
    cluster.pass(A_WHILE);
    cluster.reconnect(home);
    cluster.pass(Duration.ofSeconds(5));

    assertThat(cluster.containers()).isEqualTo(before);
    assertThat(cluster.view.tasksOf(DB)).hasSize(1);
  }

  @Test
  void aLabelLetsDisposableDataMoveAtOnce() {
    deploy("db", LOCAL, "labels: {muster.data: disposable}");

    cluster.cutOff(cluster.nodeOf(DB));
    cluster.pass(Duration.ofSeconds(5));

    assertThat(cluster.places(DB)).hasSize(2);
  }

  @Test
  void aRenamedServiceFindsTheVolumeAndWaitsForItsLastWriter() {
    deploy("db", LOCAL, "placement: {constraints: [node.id==node3]}");

    done(
        cluster.await(
            start("store", LOCAL, ""), () -> assertThat(cluster.containers()).hasSizeLessThan(2)));

    assertThat(cluster.places("shop_store")).containsExactly("node3");
  }

  @Test
  void aVolumeFromBeforeMusterIsFound() {
    cluster.nodes.get(2).volumes.add("shop_data");
    cluster.tick();

    deploy("db", LOCAL, "");

    assertThat(cluster.places(DB)).containsExactly("node3");
  }

  @Test
  void servicesThatShareAVolumeShareANode() {
    done(
        cluster.await(
            cluster.deploy(
                "shop",
                "{services: {a: {image: app, volumes: ['data:/d:ro']}, db: {image: app, volumes: ['data:/d']}}, volumes: {data: }}")));

    assertThat(cluster.places("shop_a")).isEqualTo(cluster.places(DB));
  }

  @Test
  void aSlotThatWaitsForNothingCannotBeAbandoned() {
    deploy("db", LOCAL, "");

    assertThatThrownBy(this::abandon).hasMessageContaining("is not waiting");
  }

  @Test
  void sharedDataPassesToARenamedServiceOnAnotherNodeOnlyOnceItsWriterIsGone() {
    deploy("db", SHARED, "");
    cluster.cutOff(cluster.nodeOf(DB));

    start("store", SHARED, "");
    cluster.pass(A_WHILE);
    assertThat(cluster.places("shop_store")).isEmpty();

    cluster.change(
        changes ->
            changes.abandon(
                AbandonSlotRequest.newBuilder().setService("shop_store").setSlot(1).build()));
    cluster.pass(Duration.ofSeconds(5));
    assertThat(cluster.places("shop_store")).hasSize(1);
  }

  @Test
  void aChangeOfModeNeedsARemovalAndThenWaitsForTheOldWriter() {
    String there = "placement: {constraints: [node.id==node3]}";
    deploy("db", LOCAL, there);
    assertThatThrownBy(() -> start("db", LOCAL, there + ", mode: global"))
        .hasMessageContaining("remove it first");

    cluster.change(changes -> changes.removeStack("shop"));
    cluster.nodes.get(2).hung = true;
    cluster.tick();
    start("db", LOCAL, there + ", mode: global");
    cluster.pass(Duration.ofSeconds(5));

    assertThat(cluster.view.tasksOf(DB)).noneMatch(task -> task.desired() == DESIRED_STATE_RUN);
  }

  @ParameterizedTest
  @ValueSource(strings = {"data", "/srv/data"})
  void aRenamedWriterKeepsItsTieWhoeverElseReadsTheData(String source) {
    String file =
        "{services: {%s: {image: app, volumes: ['SOURCE:/d']}, tail: {image: app, volumes: ['SOURCE:/d:ro']}}, volumes: {data: }}"
            .replace("SOURCE", source);
    done(cluster.await(cluster.deploy("shop", file.formatted("db"))));
    cluster.setAvailability(cluster.nodeOf(DB), AVAILABILITY_PAUSE);

    Progress end =
        cluster.await(
            cluster.deploy(
                ModelCluster.request("shop", file.formatted("store")).setPrune(true).build(),
                Map.of()));

    assertThat(end.getMessage()).contains("muster abandon shop_store.1");
  }

  @Test
  void aSlotIsTiedToWhereItLastRanEvenIfALabelLetItMove() {
    deploy("db", LOCAL, "labels: {muster.data: disposable}");
    ModelNode first = cluster.nodeOf(DB);
    done(cluster.await(cluster.setAvailability(first, AVAILABILITY_DRAIN)));
    cluster.setAvailability(first, AVAILABILITY_ACTIVE);
    deploy("db", LOCAL, "");

    assertThat(
            cluster
                .await(cluster.setAvailability(cluster.nodeOf(DB), AVAILABILITY_DRAIN))
                .getMessage())
        .contains("muster abandon");
  }

  @Test
  void aTaskThatNeverStartedTiesItsSlotToNothing() {
    cluster.await(
        cluster.deploy(
            "shop",
            "{services: {db: {image: 'app:missing', volumes: ['data:/data']}}, volumes: {data: }}"));

    deploy("db", LOCAL, "placement: {constraints: [node.id==node3]}");

    assertThat(cluster.places(DB)).containsExactly("node3");
  }

  @Test
  void aTaskThatStartedUnseenTiesItsSlotAllTheSame() {
    String file =
        "{services: {db: {image: 'app:v1', volumes: ['data:/data'], deploy: {%s}}}, volumes: {data: }}";
    cluster.deploy("shop", file.formatted("placement: {constraints: [node.id==node1]}"));
    cluster.tick();
    ModelNode home = cluster.nodes.get(0);
    while (home.containers().isEmpty())
      home.tasks.values().forEach(task -> task.advance(cluster.now));

    cluster.change(changes -> changes.removeStack("shop"));
    cluster.pass(A_WHILE);
    cluster.deploy("shop", file.formatted("placement: {constraints: [node.id==node2]}"));
    cluster.pass(A_WHILE);

    assertThat(cluster.places(DB)).isEmpty();
    assertThat(reason()).contains("shop_data is on node1");
  }

  @Test
  void aRollbackDoesNotCarryStartFirstOnToLaterMoves() {
    deploy("db", SHARED, "");
    deploy("db", SHARED, "update_config: {order: start-first}");
    done(
        cluster.await(
            cluster.change(
                changes ->
                    changes.rollBack(RollbackServiceRequest.newBuilder().setService(DB).build()))));

    done(
        cluster.await(
            cluster.setAvailability(cluster.nodeOf(DB), AVAILABILITY_DRAIN),
            () -> ModelInvariants.always(cluster)));
  }

  @Test
  void aVolumeThatHasVanishedOrIsWrittenByReplicasGetsAWarning() {
    deploy("db", LOCAL, "");
    ModelNode home = cluster.nodeOf(DB);
    done(cluster.await(cluster.change(changes -> changes.removeStack("shop"))));

    assertThat(start("db", LOCAL, "replicas: 2").getWarningsList())
        .anyMatch(warning -> warning.contains("no longer on " + home.id))
        .anyMatch(warning -> warning.contains("write the same volume"));
  }

  @Test
  void aVolumeThatIsMadeAgainOnADeviceIsNotCalledEmpty() {
    String onDevice = "{driver_opts: {type: none, o: bind, device: /a}}";
    deploy("db", onDevice, "");
    done(cluster.await(cluster.change(changes -> changes.removeStack("shop"))));

    assertThat(start("db", onDevice, "").getWarningsList()).isEmpty();
  }

  private ChangeResponse abandon() {
    return cluster.change(
        changes ->
            changes.abandon(AbandonSlotRequest.newBuilder().setService(DB).setSlot(1).build()));
  }

  private void remove(ModelNode node) {
    cluster.changeNodes(
        commands -> commands.remove(RemoveNodeRequest.newBuilder().setNode(node.id).build()));
    cluster.nodes.remove(node);
    cluster.pass(Duration.ofSeconds(10));
  }

  private String reason() {
    return new ClusterQueries(cluster.view)
        .problems(DB, cluster.now).getProblemsList().stream()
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
    return cluster.deploy(ModelCluster.request("shop", file).setPrune(true).build(), Map.of());
  }

  private void deploy(String service, String volume, String settings) {
    done(cluster.await(start(service, volume, settings)));
  }
}
