package dev.muster.stories;

import static dev.muster.api.v1.DesiredState.DESIRED_STATE_STOP;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.Timestamp;
import dev.muster.model.assignment.AssignmentInvalidator;
import dev.muster.model.assignment.ServiceDirectory;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.RecordKind;
import dev.muster.protocol.v1.Assignments;
import dev.muster.store.v1.NodeRecord;
import dev.muster.store.v1.NodeStatus;
import dev.muster.store.v1.TaskRecord;
import dev.muster.store.v1.TaskStatus;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Checks that no more nodes are queued than needed. The simulation checks that none is missed. */
class AssignmentInvalidatorTest {
  private final ModelCluster cluster = new ModelCluster(1, 8);

  @Test
  void aReportOnATaskWithoutNetworksConcernsNoNode() {
    assertThat(queuedAfterAReport("network_mode: bridge")).isEmpty();
  }

  @Test
  void aReportOnATaskConcernsTheMembersOfItsNetwork() {
    assertThat(queuedAfterAReport("")).containsExactlyInAnyOrder("node1", "node2", "node3");
  }

  @Test
  void aReportOnAPublishedTaskConcernsAllNodes() {
    assertThat(queuedAfterAReport("ports: ['80:80']")).hasSameSizeAs(cluster.nodes);
  }

  @Test
  void aSilentNodeQueuesNoNodeThatSharesNothingWithIt() {
    AssignmentInvalidator invalidator = afterAssigningAllNodes();
    cluster.cutOff(cluster.nodes.get(7));

    invalidator.onChanged(cluster.view.takeChanges());

    assertThat(queued(invalidator)).containsExactly("node8");
  }

  @Test
  void nodesQueuedForASilentNodeAreUrgent() {
    cluster.await(cluster.deploy("shop", "services: {web: {image: app, ports: ['80:80']}}"));
    AssignmentInvalidator invalidator = afterAssigningAllNodes();

    cluster.cutOff(cluster.nodeOf("shop_web"));
    invalidator.onChanged(cluster.view.takeChanges());

    assertThat(invalidator.nonUrgentBacklog()).isZero();
    assertThat(queued(invalidator)).hasSameSizeAs(cluster.nodes);
    invalidator.invalidate("node1");
    assertThat(invalidator.nonUrgentBacklog()).isOne();
  }

  @Test
  void aNodeThatConnectsAgainMayBeTheLastThatAStoppingTaskWaitsFor() {
    cluster.await(cluster.deploy("shop", "services: {web: {image: app, network_mode: bridge}}"));
    TaskRecord task = cluster.view.tasksOf("shop_web").get(0).record();
    cluster.edit(
        proposal ->
            proposal.put(RecordKind.TASK, task.toBuilder().setDesired(DESIRED_STATE_STOP).build()));
    AssignmentInvalidator invalidator = afterAssigningAllNodes();
    NodeStatus.Builder other = cluster.view.node("node8").orElseThrow().status().toBuilder();

    cluster.view.observe(other.setConnectTime(Timestamp.newBuilder().setSeconds(1)).build());
    invalidator.onChanged(cluster.view.takeChanges());

    assertThat(queued(invalidator)).containsExactlyInAnyOrder("node8", task.getNodeId());
  }

  @Test
  void aLockedOutNodeLeavesEveryOtherNodesAssignmentsUntilItIsBack() {
    String file = "services: {web: {image: app, ports: ['80:80'], deploy: {mode: global}}}";
    cluster.await(cluster.deploy("shop", file));
    AssignmentInvalidator invalidator = afterAssigningAllNodes();
    NodeRecord node = cluster.view.node("node8").orElseThrow().record();
    NodeView other = cluster.view.node("node1").orElseThrow();
    Assignments before = invalidator.assignments(new ServiceDirectory(cluster.view), other);
    assertThat(before.getWireguardPeersList()).hasSameSizeAs(cluster.nodes);

    cluster.edit(it -> it.put(RecordKind.NODE, node.toBuilder().setLockedOut(true).build()));
    invalidator.onChanged(cluster.view.takeChanges());

    assertThat(queued(invalidator)).hasSameSizeAs(cluster.nodes);
    assertThat(invalidator.assignments(new ServiceDirectory(cluster.view), other).toString())
        .doesNotContain(node.getId(), node.getFacts().getAddress());
    cluster.edit(it -> it.put(RecordKind.NODE, node));
    assertThat(invalidator.assignments(new ServiceDirectory(cluster.view), other))
        .isEqualTo(before);
  }

  @Test
  void aBusyNodeDoesNotStarveTheOthers() {
    AssignmentInvalidator invalidator = afterAssigningAllNodes();
    cluster.deploy("shop", "services: {web: {image: app, ports: ['80:80']}}");
    invalidator.onChanged(cluster.view.takeChanges());

    Set<String> served = new HashSet<>();
    for (int turn = 0; turn < 2 * cluster.nodes.size(); turn++) {
      invalidator.invalidate("node1");
      served.add(invalidator.next().orElseThrow());
    }

    assertThat(served).hasSameSizeAs(cluster.nodes);
  }

  private AssignmentInvalidator afterAssigningAllNodes() {
    var unused = cluster.view.takeChanges();
    var invalidator = new AssignmentInvalidator(cluster.view);
    for (NodeView node : cluster.view.nodes())
      assertThat(invalidator.assignments(new ServiceDirectory(cluster.view), node).getNodesList())
          .isNotEmpty();
    return invalidator;
  }

  private List<String> queuedAfterAReport(String setting) {
    cluster.await(
        cluster.deploy(
            "shop", "services: {web: {image: app, deploy: {replicas: 3}, " + setting + "}}"));
    AssignmentInvalidator invalidator = afterAssigningAllNodes();

    TaskStatus known = cluster.view.tasksOf("shop_web").get(0).status();
    cluster.observe(known.toBuilder().setSequence(known.getSequence() + 1).build());
    invalidator.onChanged(cluster.view.takeChanges());

    return queued(invalidator);
  }

  private static List<String> queued(AssignmentInvalidator invalidator) {
    return Stream.generate(invalidator::next)
        .takeWhile(Optional::isPresent)
        .map(Optional::get)
        .toList();
  }
}
