package dev.muster.cli.swarm;

import static dev.muster.agent.docker.EngineJson.objectAt;
import static dev.muster.agent.docker.EngineJson.objectsAt;
import static dev.muster.agent.docker.EngineJson.stringsAt;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.cli.swarm.plan.ServiceMove;
import dev.muster.cli.swarm.plan.SourceSlot;
import dev.muster.cli.swarm.plan.SwarmInventory.Member;
import dev.muster.cli.swarm.plan.SwarmInventory.Parking;
import dev.muster.cli.swarm.plan.SwarmInventory.Source;
import dev.muster.store.v1.SwarmService;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ParkedSpecsTest {
  private static final JsonObject SPEC =
      new JsonObject(
          """
          {"Name": "db", "Labels": {"a": "b"}, "FromTheFuture": 1,
           "TaskTemplate": {
             "Placement": {"Constraints": ["node.role==worker"]},
             "ContainerSpec": {"Mounts": [{"Type": "volume", "Target": "/listed/"}]}},
           "UpdateConfig": {"Order": "start-first", "FailureAction": "rollback"}}
          """);
  private static final List<SourceSlot> SLOTS =
      List.of(new SourceSlot(1, "n2", "t1", Map.of("/listed", "v1", "/declared", "v2"), false));

  @Test
  void parkingIsUndoneFromTheSpecAloneEvenIfItWasRepeated() {
    JsonObject parked = ParkedSpecs.park(ParkedSpecs.park(SPEC, "c1", SLOTS), "c1", SLOTS);

    assertThat(ParkedSpecs.parking(parked)).contains(new Parking("c1", false, SLOTS));
    assertThat(parked.getJsonObject("UpdateConfig").getString("Order")).isEqualTo("stop-first");
    assertThat(ParkedSpecs.restore(parked)).isEqualTo(SPEC);
  }

  @Test
  void aMissingPlacementIsRestoredAsAnEmptyOne() {
    JsonObject bare = JsonObject.of("TaskTemplate", new JsonObject());

    JsonObject restored = ParkedSpecs.restore(ParkedSpecs.park(bare, "c1", SLOTS));

    assertThat(objectAt(restored, "TaskTemplate").getJsonObject("Placement"))
        .isEqualTo(new JsonObject());
  }

  @Test
  void aServiceGoesBackToItsNodeAndItsAnonymousVolumes() {
    SwarmService any = SwarmService.getDefaultInstance();
    var source = new Source("id", any, List.of(), List.of(), false, Optional.empty());
    var move =
        new ServiceMove(
            source,
            any,
            ServiceMove.Method.STOP_FIRST,
            SLOTS,
            List.of("data"),
            false,
            List.of(),
            List.of());
    List<Member> nodes =
        Stream.of("n1", "n2").map(id -> new Member(id, id, true, "active", Map.of())).toList();

    JsonObject back = ParkedSpecs.unpark(ParkedSpecs.park(SPEC, "c1", SLOTS), move, nodes);

    assertThat(ParkedSpecs.parking(back)).contains(new Parking("c1", true, SLOTS));
    assertThat(stringsAt(objectAt(back, "TaskTemplate", "Placement"), "Constraints"))
        .containsExactly("node.role==worker", "node.id!=n1");
    assertThat(
            objectsAt(
                objectAt(ParkedSpecs.restore(back), "TaskTemplate", "ContainerSpec"), "Mounts"))
        .extracting(mount -> mount.getString("Source") + ":" + mount.getString("Target"))
        .containsExactly("v1:/listed/", "v2:/declared");
  }
}
