package dev.muster.cli.swarm.plan;

import static dev.muster.api.v1.TaskState.TASK_STATE_LOST;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.Service;
import dev.muster.cli.swarm.plan.MoveStep.Action;
import dev.muster.cli.swarm.plan.SwarmInventory.Member;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class MoveStateMachineTest {
  static final String DATA =
      "{'TaskTemplate':{'ContainerSpec':{'Mounts':[{'Type':'volume','Source':'data','Target':'/d'}]}}}";
  static final String HOST_PORT =
      "{'EndpointSpec':{'Ports':[{'TargetPort':80,'PublishedPort':80,'PublishMode':'host'}]}}";
  private static final int MAX_STEPS = 40;

  private ModelClusters world = shop();

  @Test
  void dataStopsFirstAndPortsGoLast() {
    assertThat(runForward(MAX_STEPS))
        .containsExactly(
            "CREATE [shop_api, shop_db, shop_web]",
            "PREPARE [shop_api, shop_db, shop_web]",
            "PARK [shop_db]",
            "START [shop_api, shop_db, shop_web]",
            "TAKE_PORTS [shop_api, shop_web]",
            "PARK [shop_api, shop_web]",
            "COMMIT [shop_api, shop_db, shop_web]");
  }

  @Test
  void aGroupCanGoBackFromEveryStepWithOneWriter() {
    for (int steps = 0; world.muster().moved().isEmpty(); steps++) {
      world = shop();
      var unused = runForward(steps);
      if (!world.muster().moved().isEmpty()) continue;

      for (int left = MAX_STEPS; world.machine().back().action() != Action.END; left--) {
        assertThat(left).isPositive();
        apply(world.machine().back());
        // Whoever resumes from here must not turn round again while a service is on its way out.
        if (world.copies.values().stream().anyMatch(Service::getRemoving))
          assertThat(world.machine().forward(false).action()).isEqualTo(Action.GO_BACK);
      }

      assertThat(world.copies).isEmpty();
      assertThat(world.sources.values()).allMatch(source -> source.parking().isEmpty());
      assertThat(world.runningInSwarm("shop_db")).isEqualTo(1);
    }
  }

  @Test
  void aStatelessGroupIsLeftWholeUntilMustersSideIsHealthy() {
    world = new ModelClusters();
    world.service("shop_api", "{}", "a");
    world.service("shop_web", HOST_PORT, "a");
    world.neverHealthy.add("shop_api");

    assertThat(runForward(MAX_STEPS)).noneMatch(step -> step.startsWith("PARK"));
    assertThat(world.machine().forward(true).action()).isEqualTo(Action.WAIT);
  }

  @Test
  void aStalledGroupThatIsDownAnywayStartsTheServicesWithHostPorts() {
    world.neverHealthy.add("shop_db");

    assertThat(runForward(MAX_STEPS)).noneMatch(step -> step.startsWith("TAKE_PORTS"));
    assertThat(world.machine().forward(true).action()).isEqualTo(Action.TAKE_PORTS);
  }

  @Test
  void aServiceWithDockersSocketStartsAfterTheOthersAreHealthy() {
    world.service(
        "shop_traefik",
        "{'TaskTemplate':{'ContainerSpec':{'Mounts':[{'Source':'/var/run/docker.sock','Target':'/s'}]}}}",
        "a");

    assertThat(runForward(MAX_STEPS))
        .containsSubsequence("START [shop_api, shop_db, shop_web]", "START [shop_traefik]");
  }

  @Test
  void aWriterOnANodeThatWentDownIsWaitedFor() {
    var unused = runForward(3);
    world.members.set(1, new Member("swarm-b", "b", false, "active", Map.of()));
    world.editContainer("task1", container -> container.setRunning(false));

    assertThat(world.machine().forward(true).reason()).contains("has not stopped its task on b");
  }

  @Test
  void aWriterThatSwarmMovedAtTheLastMomentSendsTheGroupBack() {
    var unused = runForward(3);
    world.task("shop_db", 1, "a", "shutdown", "shutdown");

    assertThat(world.machine().forward(false).reason()).contains("shop_db has changed or moved");
    assertThat(world.plan().groups().get(0).services().get(1).slots())
        .extracting(SourceSlot::nodeId)
        .containsExactly("swarm-a");
  }

  @Test
  void aWriterThatSomeoneStartsAgainInSwarmSendsTheGroupBack() {
    var unused = runForward(6);
    world.setParking("shop_db", Optional.empty());
    world.task("shop_db", 1, "b", "running", "running");

    assertThat(world.machine().forward(false).reason())
        .isEqualTo("shop_db was started again in Swarm");
  }

  @Test
  void anOrphanedTaskCountsAsStoppedIfItsEngineRunsNothing() {
    world = new ModelClusters();
    world.task("shop_db", 1, "a", "shutdown", "orphaned");
    world.service("shop_db", DATA, "b");

    assertThat(runForward(MAX_STEPS)).contains("COMMIT [shop_db]");
  }

  @Test
  void aLostNodeKeepsOnlyTheWriterFromGoingBack() {
    while (!world.sources.get("shop_web").parked()) apply(world.machine().forward(false));
    apply(world.machine().back());
    world.copyStates.replaceAll((name, state) -> TASK_STATE_LOST);

    assertThat(world.machine().back().services())
        .extracting(ServiceMove::name)
        .containsExactly("shop_api", "shop_web");
  }

  @Test
  void aWriterStaysParkedIfItsNodeWasRemovedFromMuster() {
    var unused = runForward(6);
    world.nodes.remove("b");
    world.copies.clear();
    world.copyStates.clear();

    assertThat(world.machine().back().reason()).contains("b has left Muster");
  }

  @Test
  void aRunThatSwarmStartsDuringTheMoveIsWaitedForAndNotRepeated() {
    String job =
        "{'Labels':{'swarm.cronjob.enable':'true','swarm.cronjob.schedule':'* * * * *'},'TaskTemplate':{'ForceUpdate':%d,'RestartPolicy':{'Condition':'none'}}}";
    world = new ModelClusters();
    world.service("job", job.formatted(1));
    assertThat(runForward(2)).containsExactly("CREATE [job]", "PREPARE [job]");
    world.copyStates.clear();
    world.copies.put("job", world.copies.get("job").toBuilder().setWanted(0).build());

    world.service("job", job.formatted(2), "a");
    assertThat(runForward(MAX_STEPS)).containsExactly("START [job]", "TAKE_PORTS [job]");
    world.sourceTasks.clear();
    world.task("job", 1, "a", "shutdown", "complete");

    assertThat(runForward(MAX_STEPS)).containsExactly("COMMIT [job]");
  }

  private static ModelClusters shop() {
    var world = new ModelClusters();
    world.service("shop_api", "{}", "a");
    world.service("shop_db", DATA, "b");
    world.service("shop_web", HOST_PORT, "a");
    return world;
  }

  /** Returns the steps that were no waits. */
  private List<String> runForward(int limit) {
    List<String> taken = new ArrayList<>();
    for (int count = 0; count < limit && world.muster().moved().isEmpty(); count++) {
      MoveStep step = world.machine().forward(false);
      if (step.action() != Action.WAIT)
        taken.add(step.action() + " " + step.services().stream().map(ServiceMove::name).toList());
      apply(step);
    }
    return taken;
  }

  private void apply(MoveStep step) {
    world.apply(step);
    assertThat(world.running("shop_db")).as("writers after %s", step.action()).isLessThan(2);
  }
}
