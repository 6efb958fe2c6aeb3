package dev.muster.stories;

import static dev.muster.api.v1.DesiredState.DESIRED_STATE_STOP;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.Timestamp;
import dev.muster.model.assignment.AssignmentInvalidator;
import dev.muster.model.assignment.ServiceDirectory;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.RecordKind;
import dev.muster.store.v1.NodeStatus;
import dev.muster.store.v1.TaskRecord;
import dev.muster.store.v1.TaskStatus;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** That no node is forgotten is checked by the simulation, at every step. */
class AudienceStoriesTest {
  private final ModelCluster world = new ModelCluster(1, 8);

  @Test
  void aReportOnATaskWithoutNetworksConcernsNoNode() {
    assertThat(dueAfterAReport("network_mode: bridge")).isEmpty();
  }

  @Test
  void aReportOnATaskConcernsTheMembersOfItsNetwork() {
    assertThat(dueAfterAReport("")).containsExactlyInAnyOrder("node1", "node2", "node3");
  }

  @Test
  void aReportOnAPublishedTaskConcernsAllNodes() {
    assertThat(dueAfterAReport("ports: ['80:80']")).hasSameSizeAs(world.nodes);
  }

  @Test
  void aSilentNodeIsNoNewsToThoseThatShareNothingWithIt() {
    AssignmentInvalidator audience = toldEverything();
    world.cutOff(world.nodes.get(7));

    audience.onChanged(world.view.takeChanges());

    assertThat(due(audience)).containsExactly("node8");
  }

  @Test
  void newsOfASilentNodeIsNotPutOffAsOtherNewsIs() {
    world.await(world.deploy("shop", "services: {web: {image: app, ports: ['80:80']}}"));
    AssignmentInvalidator audience = toldEverything();

    world.cutOff(world.nodeOf("shop_web"));
    audience.onChanged(world.view.takeChanges());

    assertThat(audience.nonUrgentBacklog()).isZero();
    assertThat(due(audience)).hasSameSizeAs(world.nodes);
    audience.invalidate("node1");
    assertThat(audience.nonUrgentBacklog()).isOne();
  }

  @Test
  void aNodeThatConnectsAgainMayBeTheLastThatAStoppingTaskWaitsFor() {
    world.await(world.deploy("shop", "services: {web: {image: app, network_mode: bridge}}"));
    TaskRecord task = world.view.tasksOf("shop_web").get(0).record();
    world.edit(
        proposal ->
            proposal.put(RecordKind.TASK, task.toBuilder().setDesired(DESIRED_STATE_STOP).build()));
    AssignmentInvalidator audience = toldEverything();
    NodeStatus.Builder other = world.view.node("node8").orElseThrow().status().toBuilder();

    world.view.observe(other.setConnectTime(Timestamp.newBuilder().setSeconds(1)).build());
    audience.onChanged(world.view.takeChanges());

    assertThat(due(audience)).containsExactlyInAnyOrder("node8", task.getNodeId());
  }

  @Test
  void aBusyNodeDoesNotKeepNewsFromTheOthers() {
    AssignmentInvalidator audience = toldEverything();
    world.deploy("shop", "services: {web: {image: app, ports: ['80:80']}}");
    audience.onChanged(world.view.takeChanges());

    Set<String> told = new HashSet<>();
    for (int turn = 0; turn < 2 * world.nodes.size(); turn++) {
      audience.invalidate("node1");
      told.add(audience.next().orElseThrow());
    }

    assertThat(told).hasSameSizeAs(world.nodes);
  }

  private AssignmentInvalidator toldEverything() {
    var unused = world.view.takeChanges();
    var audience = new AssignmentInvalidator(world.view);
    for (NodeView node : world.view.nodes())
      assertThat(audience.assignments(new ServiceDirectory(world.view), node).getNodesList())
          .isNotEmpty();
    return audience;
  }

  private List<String> dueAfterAReport(String setting) {
    world.await(
        world.deploy(
            "shop", "services: {web: {image: app, deploy: {replicas: 3}, " + setting + "}}"));
    AssignmentInvalidator audience = toldEverything();

    TaskStatus known = world.view.tasksOf("shop_web").get(0).status();
    world.observe(known.toBuilder().setSequence(known.getSequence() + 1).build());
    audience.onChanged(world.view.takeChanges());

    return due(audience);
  }

  private static List<String> due(AssignmentInvalidator audience) {
    return Stream.generate(audience::next)
        .takeWhile(Optional::isPresent)
        .map(Optional::get)
        .toList();
  }
}
