package dev.muster.stories;

import static dev.muster.api.v1.Availability.AVAILABILITY_DRAIN;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.Problem;
import dev.muster.api.v1.RemoveNodeRequest;
import dev.muster.api.v1.StartMaintenanceRequest;
import dev.muster.model.command.MaintenanceChanges;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

/** The alerts for lost nodes, dead engines and filling disks. */
class NodeAlertStoriesTest extends NotificationFixture {
  @Test
  void aPlannedRebootPagesOnlyOnceItIsOverdue() {
    deploy(
        """
        services:
          dump:
            image: app:v1
            deploy:
              labels: {muster.schedule: '5 0 * * *'}
              placement: {constraints: [node.hostname == node2]}
        """);
    startMaintenance();
    pass(MOMENT);
    cluster.cutOff(cluster.nodes.get(1));
    pass(MINUTE.multipliedBy(59));
    assertThat(told()).isEmpty();

    pass(MINUTE.multipliedBy(2));

    assertThat(told()).containsExactly("Node node2 is lost");
    assertThat(alerts().get(0).getWhy()).contains("its maintenance has lasted over 1h");
  }

  @Test
  void aNodeThatFallsSilentBeforeItsMaintenanceHasEmptiedItIsLost() {
    deploy("services: {web: {image: 'app:v1', deploy: {mode: global}}}");
    startMaintenance();
    cluster.cutOff(cluster.nodes.get(1));
    pass(MINUTE);

    assertThat(told()).containsExactly("Node node2 is lost");
  }

  @Test
  void aLostNodeIsOneAlertWhateverRanOnIt() {
    deploy(
        """
        services:
          web: {image: 'app:v1', deploy: {mode: global}}
          dump:
            image: app:v1
            deploy:
              labels: {muster.schedule: '1 0 * * *'}
              placement: {constraints: [node.hostname == node2]}
        """);
    pass(MINUTE);
    cluster.cutOff(cluster.nodes.get(1));
    pass(MINUTE.multipliedBy(5));
    changeLeader();
    pass(MINUTE);
    assertThat(told()).containsExactly("Node node2 is lost");
    assertThat(alerts().get(0).getWhy())
        .isEqualTo("its agent is silent; it ran shop_dump, shop_web");

    cluster.reconnect(cluster.nodes.get(1));
    pass(MINUTE.multipliedBy(3));

    assertThat(told())
        .as("the run that it cost is known to have failed only now")
        .containsExactlyInAnyOrder(
            "Node node2 is lost", "ended: Node node2 is lost", "A run of shop_dump failed");
  }

  @Test
  void aDeadEngineIsToldThoughItsAgentLives() {
    cluster.nodes.get(0).engineProblem =
        Optional.of(Problem.newBuilder().setMessage("no socket").build());
    pass(MINUTE);

    assertThat(told()).containsExactly("The engine of node1 is down");
  }

  @Test
  void aLostNodeThatIsRemovedEndsAsSuch() {
    cluster.cutOff(cluster.nodes.get(1));
    pass(MINUTE);
    var removal = RemoveNodeRequest.newBuilder().setNode("node2").setForce(true).build();
    cluster.changeNodes(nodes -> nodes.remove(removal));
    pass(MINUTE.plus(MOMENT));

    assertThat(alerts().get(1).getWhy()).isEqualTo("the node was removed");
  }

  @Test
  void aNewLeaderWaitsForANodeThatItInheritsAsLost() {
    cluster.cutOff(cluster.nodes.get(1));
    pass(Duration.ofSeconds(25));
    cluster.now = cluster.now.plus(Duration.ofHours(1));
    changeLeader();
    pass(MOMENT);
    cluster.reconnect(cluster.nodes.get(1));
    pass(MINUTE.multipliedBy(2));

    assertThat(told()).isEmpty();
  }

  @Test
  void aDrainedWorkerMayBeSilent() {
    cluster.setAvailability(cluster.nodes.get(1), AVAILABILITY_DRAIN);
    cluster.cutOff(cluster.nodes.get(1));
    pass(MINUTE.multipliedBy(2));

    assertThat(told()).isEmpty();
  }

  @Test
  void aFlappingNodeSoonBecomesOneAlert() {
    for (int i = 0; i < 20; i++) {
      cluster.cutOff(cluster.nodes.get(1));
      pass(MINUTE);
      cluster.reconnect(cluster.nodes.get(1));
      pass(MINUTE.multipliedBy(2));
    }
    String lost = "Node node2 is lost";
    assertThat(told()).containsExactly(lost, "ended: " + lost, lost);

    pass(MINUTE.multipliedBy(3));

    assertThat(told()).containsExactly(lost, "ended: " + lost, lost, "ended: " + lost);
  }

  @Test
  void aFillingDiskEndsOnlyWellBelowItsLimit() {
    ModelNode node = cluster.nodes.get(0);
    for (int percent : List.of(89, 91, 88, 90, 86)) {
      node.diskPercent = percent;
      pass(MINUTE.multipliedBy(2));
    }
    assertThat(told()).containsExactly("A disk of node1 is filling");
    assertThat(alerts().get(0).getWhy()).contains("91% full");

    node.diskPercent = 80;
    pass(MINUTE.multipliedBy(2));

    assertThat(told()).hasSize(2);
  }

  private void startMaintenance() {
    var request = StartMaintenanceRequest.newBuilder().setNode("node2").build();
    cluster.commit(proposal -> MaintenanceChanges.start(proposal, request));
  }
}
