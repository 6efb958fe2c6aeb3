package dev.muster.stories;

import static dev.muster.api.v1.Availability.AVAILABILITY_ACTIVE;
import static dev.muster.api.v1.Availability.AVAILABILITY_DRAIN;
import static dev.muster.api.v1.Availability.AVAILABILITY_PAUSE;
import static dev.muster.api.v1.Cause.CAUSE_MAINTENANCE;
import static dev.muster.api.v1.ManagerState.MANAGER_STATE_LEADER;
import static dev.muster.api.v1.ManagerState.MANAGER_STATE_REACHABLE;
import static dev.muster.api.v1.ManagerState.MANAGER_STATE_UNREACHABLE;
import static dev.muster.api.v1.Outcome.OUTCOME_FAILED;
import static dev.muster.api.v1.Outcome.OUTCOME_UNKNOWN;
import static dev.muster.api.v1.TaskState.TASK_STATE_RUNNING;
import static dev.muster.stories.ModelCluster.done;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.api.v1.AbandonSlotRequest;
import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.ExecStart;
import dev.muster.api.v1.ManagerState;
import dev.muster.api.v1.Problem;
import dev.muster.api.v1.Progress;
import dev.muster.api.v1.ServiceProgress;
import dev.muster.model.access.CallerScope;
import dev.muster.model.query.ClusterQueries;
import dev.muster.model.restore.RestoreReconciler;
import dev.muster.model.run.OneOffRuns;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.protocol.v1.NodeInventory;
import dev.muster.rules.ProgressText;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.ManagerRecord;
import dev.muster.store.v1.NodeFacts;
import java.time.Duration;
import java.util.Optional;
import org.junit.jupiter.api.Test;

/** Emptying a node for a reboot, and bringing its tasks back. */
class MaintenanceStoriesTest extends MaintenanceFixture {
  @Test
  void whatCanMoveMovesAndTheRestStopsInOrderUntilTheReboot() {
    deployShop();

    Progress end =
        cluster.await(
            start(),
            () -> {
              requireOrder();
              assertThat(cluster.places(WEB)).hasSizeGreaterThanOrEqualTo(3);
              if (!onNode(DB).isEmpty()) assertThat(onNode(LOGS)).hasSize(1);
            });

    done(end);
    assertThat(node.containers()).isEmpty();
    assertThat(end.getServicesList())
        .map(service -> ProgressText.subject(service) + ": " + service.getActivity())
        .map(line -> line.replaceAll("moved slot . to node[23]", "moved"))
        .containsExactly(
            "shop_db: stopped slot 1",
            "shop_logs: stopped its task",
            "shop_web: moved",
            "shop_worker: stopped slot 1",
            "node node1: safe to reboot");
    assertThat(end.getServices(4).getService()).isEmpty();

    cluster.cutOff(node);
    cluster.pass(Duration.ofMinutes(10));
    assertThat(cluster.places(DB)).isEmpty();
    assertThat(shown(DB).getReason()).isEqualTo("node in maintenance");
    assertThat(causes("shop")).containsOnly(CAUSE_MAINTENANCE);
    assertThat(new ClusterQueries(cluster.view).node("node1").getReason())
        .isEqualTo("it is offline for maintenance");

    boot("second");
    for (int tick = 0; tick < 40; tick++) {
      cluster.tick();
      requireOrder();
    }
    assertThat(node.containers())
        .map(task -> task.template.getService())
        .containsExactlyInAnyOrder(DB, WORKER, LOGS);
    assertThat(nodeEvents())
        .containsExactly("joined", "maintenance", "offline", "up", "maintenance-ended");
  }

  @Test
  void aRestartedAgentEndsNothingAndAHeldMaintenanceOutlastsReboots() {
    deployShop();
    done(cluster.await(start()));
    cluster.cutOff(node);
    boot("first");
    cluster.pass(Duration.ofSeconds(10));
    assertThat(node.containers()).isEmpty();

    done(cluster.await(start(request().setHold(true))));
    boot("second");
    boot("third");
    cluster.pass(Duration.ofSeconds(10));
    assertThat(node.containers()).isEmpty();

    done(cluster.await(end(), this::requireOrder));
    assertThat(node.containers()).hasSize(3);
  }

  @Test
  void unnamedAndReadOnlyVolumesAreNotLeftBehindEvenIfTheNodeIsSlowToReturn() {
    cluster.setAvailability(cluster.nodes.get(1), AVAILABILITY_PAUSE);
    cluster.setAvailability(cluster.nodes.get(2), AVAILABILITY_PAUSE);
    deploy(
        """
        services:
          db: {image: 'app:v1', volumes: ['/data']}
          reader: {image: 'app:v1', volumes: ['files:/files:ro']}
          cache: {image: 'app:v1', volumes: ['/data'], deploy: {labels: {muster.data: disposable}}}
        volumes: {files: {}}
        """);
    cluster.setAvailability(cluster.nodes.get(1), AVAILABILITY_ACTIVE);

    done(cluster.await(start()));
    cluster.cutOff(node);
    cluster.pass(Duration.ofMinutes(5));
    assertThat(cluster.containers()).map(it -> it.template.getService()).containsOnly("shop_cache");

    node.engineProblem =
        Optional.of(Problem.newBuilder().setFirstTime(ProtoTimes.timestamp(cluster.now)).build());
    boot("second");
    cluster.pass(Duration.ofSeconds(10));
    node.engineProblem = Optional.empty();
    cluster.pass(Duration.ofSeconds(10));
    assertThat(cluster.places(DB)).containsExactly("node1");
    assertThat(cluster.places("shop_reader")).containsExactly("node1");
  }

  @Test
  void theOnlyNodeStopsEverythingAndGetsItAllBack() {
    cluster = new ModelCluster(1, 1);
    node = cluster.nodes.get(0);
    managers(MANAGER_STATE_LEADER);
    deployShop();

    ChangeResponse change = start();
    done(cluster.await(change, this::requireOrder));

    assertThat(change.getWarningsList()).singleElement().asString().contains("the only manager");
    assertThat(cluster.containers()).isEmpty();
    assertThat(causes("shop")).containsOnly(CAUSE_MAINTENANCE);
    cluster.scheduler.crash();
    boot("second");
    cluster.pass(Duration.ofSeconds(20));
    assertThat(cluster.containers()).hasSize(6);
  }

  @Test
  void itFollowsADrainThatFailed() {
    deployShop();
    Progress drain = cluster.await(cluster.setAvailability(node, AVAILABILITY_DRAIN));
    assertThat(drain.getOutcome()).isEqualTo(OUTCOME_FAILED);

    ChangeResponse change = start();
    done(cluster.await(change));
    boot("second");
    cluster.pass(Duration.ofSeconds(20));

    assertThat(change.getWarningsList()).singleElement().asString().contains("was drained");
    assertThat(cluster.places(DB)).containsExactly("node1");
  }

  @Test
  void anEmptyDrainedNodeStaysDrained() {
    cluster.setAvailability(node, AVAILABILITY_DRAIN);
    done(cluster.await(start()));

    boot("second");

    assertThat(cluster.view.hasNode(node.id, it -> it.drained() && !it.inMaintenance())).isTrue();
  }

  @Test
  void aServiceThatNoNodeSuitsStillFails() {
    done(cluster.await(start()));
    String greedy =
        "services: {web: {image: 'app:v1', deploy: {resources: {limits: {cpus: '99'}}}}}";

    assertThat(cluster.await(cluster.deploy("shop", greedy)).getOutcome())
        .isEqualTo(OUTCOME_FAILED);
  }

  @Test
  void afterAnEndByHandUnnamedVolumesWaitUntilTheyAreAbandoned() {
    deploy("services: {db: {image: 'app:v1', volumes: ['/data']}}");
    done(cluster.await(start()));
    cluster.cutOff(node);
    assertThat(cluster.await(end()).getMessage()).contains("muster abandon");
    cluster.pass(Duration.ofMinutes(5));
    assertThat(cluster.places(DB)).isEmpty();

    var abandon = AbandonSlotRequest.newBuilder().setService(DB).setSlot(1).build();
    done(cluster.await(cluster.change(changes -> changes.abandon(abandon))));
  }

  @Test
  void aJobMayFinishFirstUntilItsTimeIsUp() {
    deployShop();
    String job =
        """
        services:
          %s:
            image: app:v1
            deploy: {mode: replicated-job, placement: {constraints: [node.hostname==node1]}}
        """;
    cluster.deploy("a", job.formatted("quick"));
    cluster.deploy("b", job.formatted("endless"));
    var command = ExecStart.newBuilder().setTarget(WORKER).build();
    cluster.edit(it -> OneOffRuns.create(it, CallerScope.unlimited(cluster.view), "run", command));
    cluster.pass(Duration.ofSeconds(10));

    ChangeResponse change = start();
    cluster.pass(Duration.ofMinutes(4));
    assertThat(onNode(DB)).hasSize(1);
    assertThat(onNode(WORKER)).hasSize(2);
    onNode("a_quick").get(0).complete(cluster.now);
    Progress end = cluster.await(change);

    done(end);
    assertThat(end.getServicesList())
        .map(ServiceProgress::getActivity)
        .contains("finished")
        .anyMatch(text -> text.contains("has ended") && text.contains("went into maintenance"));
    boot("second");
    cluster.pass(Duration.ofSeconds(20));
    assertThat(onNode("b_endless")).hasSize(1);
    assertThat(onNode("a_quick")).isEmpty();
  }

  @Test
  void aReplacementThatKeepsFailingFailsItAndStopsNoDependency() {
    deployShop();
    String old = onNode(WEB).get(0).assignment.getId();
    int slot = onNode(WEB).get(0).assignment.getSlot();

    Progress end =
        cluster.await(
            start(),
            () -> {
              for (ModelTask task : cluster.containersOf(WEB)) {
                if (task.assignment.getSlot() != slot || task.assignment.getId().equals(old))
                  continue;
                task.status.setState(TASK_STATE_RUNNING);
                task.crash(cluster.now);
              }
            });

    assertThat(end.getOutcome()).as(end.getMessage()).isEqualTo(OUTCOME_FAILED);
    assertThat(end.getMessage()).contains("exited with code 3", "waiting for shop_web to leave");
    assertThat(onNode(DB)).hasSize(1);
    assertThat(onNode(WEB)).hasSize(1);
  }

  @Test
  void aNodeThatFallsSilentWithItsTasksIsLostAndNotSafe() {
    deployShop();
    ChangeResponse change = start();
    cluster.cutOff(node);

    assertThat(cluster.await(change).getOutcome()).isEqualTo(OUTCOME_UNKNOWN);
    assertThat(nodeEvents()).contains("lost");
    assertThat(cluster.places(DB)).containsExactly("node1");
  }

  @Test
  void endingItEarlyKeepsWhatStillRuns() {
    deployShop();
    String db = onNode(DB).get(0).assignment.getId();
    ChangeResponse change = start();
    cluster.tick();

    done(cluster.await(cluster.setAvailability(node, AVAILABILITY_ACTIVE)));

    assertThat(cluster.await(change).getMessage()).contains("the maintenance has ended");
    assertThat(onNode(DB)).map(task -> task.assignment.getId()).containsExactly(db);
  }

  @Test
  void aLeaderIsSafeOnlyOnceItHasHandedOverAndASecondManagerIsRefused() {
    managers(MANAGER_STATE_LEADER, MANAGER_STATE_REACHABLE, MANAGER_STATE_REACHABLE);
    ChangeResponse change = start();
    assertThat(cluster.await(change).getMessage()).contains("handing over the lead");
    managers(MANAGER_STATE_REACHABLE, MANAGER_STATE_LEADER, MANAGER_STATE_UNREACHABLE);
    assertThat(cluster.await(change).getMessage()).contains("waiting for other managers", "node3");
    managers(MANAGER_STATE_REACHABLE, MANAGER_STATE_LEADER, MANAGER_STATE_REACHABLE);
    done(cluster.await(change));

    node = cluster.nodes.get(2);
    assertThatThrownBy(this::start).hasMessageContainingAll("2 of the 3", "node1", "--force");
    ChangeResponse forced = start(request().setForce(true));
    assertThat(forced.getWarningsList()).singleElement().asString().contains("nothing can change");
    done(cluster.await(forced));
  }

  @Test
  void anAgentThatReportsNoRebootNeedsHold() {
    node = cluster.join(NodeFacts.Builder::clearBootId);

    assertThatThrownBy(this::start).hasMessageContaining("--hold");
    done(cluster.await(start(request().setHold(true))));
  }

  @Test
  void aRestoreDoesNotBringBackAMaintenanceThatHasEnded() {
    deployShop();
    done(cluster.await(start(request().setHold(true))));
    ClusterView backup = cluster.view.copy();
    done(cluster.await(end()));

    var proposal = new Proposal(backup, cluster.now);
    var inventory = NodeInventory.newBuilder().setAssignments(node.assignments);
    inventory.getAssignmentsBuilder().getPositionBuilder().setIndex(1);
    RestoreReconciler.reconcile(proposal, node.id, inventory.build());

    assertThat(proposal.get(RecordKind.NODE, node.id).hasMaintenance()).isFalse();
  }

  private void managers(ManagerState... states) {
    for (int i = 0; i < states.length; i++) {
      var manager = ManagerRecord.newBuilder().setNodeId("node" + (i + 1)).setState(states[i]);
      cluster.edit(proposal -> proposal.put(RecordKind.MANAGER, manager.build()));
    }
  }
}
