package dev.muster.gateway.agents;

import static dev.muster.api.v1.DesiredState.DESIRED_STATE_RUN;
import static dev.muster.store.v1.Contact.CONTACT_AWAY;
import static dev.muster.store.v1.Contact.CONTACT_DOUBTED;
import static dev.muster.store.v1.Contact.CONTACT_LOST;
import static dev.muster.store.v1.Contact.CONTACT_SILENT;
import static dev.muster.store.v1.Contact.CONTACT_UNSPECIFIED;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.Maintenance;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.store.v1.Contact;
import dev.muster.store.v1.NodeRecord;
import dev.muster.store.v1.TaskRecord;
import java.time.Duration;
import java.time.Instant;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;

class NodeFailureDetectorTest {
  private static final AgentTimeouts TIMING = AgentTimeouts.withLostAfter(Duration.ofMillis(5500));

  private final Set<String> answering = new HashSet<>();
  private final Set<String> inMaintenance = new HashSet<>();
  private final Set<String> withTasks = new HashSet<>();
  private final NodeFailureDetector detector = new NodeFailureDetector(TIMING);
  private final Map<String, Contact> recorded =
      new TreeMap<>(
          Map.of("a", CONTACT_UNSPECIFIED, "b", CONTACT_UNSPECIFIED, "c", CONTACT_UNSPECIFIED));

  @Test
  void aSilentNodeLosesItsTrafficFirstAndItsTasksLater() {
    pass(1, "a", "b", "c");

    pass(3, "a", "b");
    assertThat(recorded).containsEntry("c", CONTACT_SILENT);
    pass(2, "a", "b");
    assertThat(recorded).containsEntry("c", CONTACT_SILENT);
    pass(1, "a", "b");
    assertThat(recorded).containsEntry("c", CONTACT_LOST);
    pass(1, "a", "b", "c");
    assertThat(recorded.values()).containsOnly(CONTACT_UNSPECIFIED);
  }

  @Test
  void afterItsOwnStartTheGatewayGivesEveryNodeTime() {
    pass(15, "a");

    assertThat(recorded.values()).containsOnly(CONTACT_UNSPECIFIED);
  }

  @Test
  void mostNodesAtOnceAreDoubtedAndTheLastToReturnIsNotLostForIt() {
    pass(1, "a", "b", "c");

    pass(600, "a");
    assertThat(recorded).containsEntry("b", CONTACT_DOUBTED).containsEntry("c", CONTACT_DOUBTED);
    pass(10, "a", "b");
    assertThat(recorded).containsEntry("c", CONTACT_SILENT);
    pass(10, "a", "b");
    assertThat(recorded).containsEntry("c", CONTACT_LOST);
  }

  @Test
  void nodesThatFailOneAfterAnotherAreAllLost() {
    pass(1, "a", "b", "c");

    pass(10, "a", "b");
    pass(10, "a");

    assertThat(recorded).containsEntry("b", CONTACT_LOST).containsEntry("c", CONTACT_LOST);
  }

  @Test
  void anAgentThatIsAwayFromALiveHostGetsMoreThanAMinute() {
    pass(20, "a", "b", "c");
    answering.add("c");

    pass(3, "a", "b");
    assertThat(recorded).containsEntry("c", CONTACT_AWAY);
    pass(80, "a", "b");
    assertThat(recorded).containsEntry("c", CONTACT_AWAY);
    pass(10, "a", "b");
    assertThat(recorded).containsEntry("c", CONTACT_LOST);
  }

  @Test
  void aNodeInMaintenanceCastsNoDoubtOnTheLossOfAnother() {
    pass(1, "a", "b", "c");
    inMaintenance.add("b");

    pass(6, "a");

    assertThat(recorded).containsEntry("c", CONTACT_LOST);
  }

  @Test
  void aNodeInMaintenanceThatStillHasTasksCountsTowardsAMassSilence() {
    pass(1, "a", "b", "c");
    inMaintenance.add("b");
    withTasks.add("b");

    pass(6, "a");

    assertThat(recorded).containsEntry("b", CONTACT_DOUBTED).containsEntry("c", CONTACT_DOUBTED);
  }

  @Test
  void aHostThatFollowsItsAgentIsLostAsQuicklyAsAny() {
    pass(20, "a", "b", "c");
    answering.add("c");
    pass(10, "a", "b");

    answering.clear();

    pass(3, "a", "b");
    assertThat(recorded).containsEntry("c", CONTACT_SILENT);
    pass((int) TIMING.lostAfter().toSeconds() - 2, "a", "b");
    assertThat(recorded).containsEntry("c", CONTACT_LOST);
  }

  @Test
  void afterAPauseOfTheGatewayANodeHasTimeToReconnectWhileTheOthersAreBack() {
    pass(20, "a", "b", "c");

    detector.onGatewayPaused();
    // The heartbeats that it sent before it hung up.
    pass(1, "a", "b", "c");
    pass(10, "a", "b");
    assertThat(recorded.values()).containsOnly(CONTACT_UNSPECIFIED);
    pass(3, "a", "b");
    assertThat(recorded).containsEntry("c", CONTACT_SILENT);
    pass(2, "a", "b");
    assertThat(recorded).containsEntry("c", CONTACT_LOST);
  }

  @Test
  void aNodeThatIsBackAfterAPauseHasNoMoreGrace() {
    pass(20, "a", "b", "c");
    detector.onGatewayPaused();
    detector.stopListening("c");
    detector.resumeListening("c");

    pass(3, "a", "b");

    assertThat(recorded).containsEntry("c", CONTACT_SILENT);
  }

  @Test
  void aPauseNeitherRevivesALostNodeNorDelaysItsReturn() {
    pass(20, "a", "b", "c");
    pass(10, "a", "b");

    detector.onGatewayPaused();

    pass(1, "a", "b");
    assertThat(recorded).containsEntry("c", CONTACT_LOST);
    pass(1, "a", "b", "c");
    assertThat(recorded.values()).containsOnly(CONTACT_UNSPECIFIED);
  }

  @Test
  void frequentPausesDoNotKeepADeadNode() {
    pass(20, "a", "b", "c");

    for (int pause = 0; pause < 7; pause++) {
      detector.onGatewayPaused();
      pass(3, "a", "b");
    }

    assertThat(recorded).containsEntry("c", CONTACT_LOST);
  }

  @Test
  void aNodeIsNotSilentWhileAStalledDiskKeepsItsSessionUnread() {
    pass(20, "a", "b", "c");

    detector.stopListening("c");
    pass(10, "a", "b");
    detector.stopListening("c");
    detector.resumeListening("c");
    pass(10, "a", "b");
    assertThat(recorded.values()).containsOnly(CONTACT_UNSPECIFIED);

    detector.resumeListening("c");
    pass(6, "a", "b");
    assertThat(recorded).containsEntry("c", CONTACT_LOST);
  }

  private void pass(int seconds, String... heard) {
    for (long look = Duration.ofSeconds(seconds).dividedBy(TIMING.tick()); look > 0; look--) {
      detector.tick();
      List.of(heard).forEach(detector::recordMessage);
      answering.forEach(detector::recordProbeAnswer);
      recorded.putAll(detector.contactChanges(view()));
    }
  }

  private ClusterView view() {
    var view = new ClusterView();
    var records = new Proposal(view, Instant.EPOCH);
    recorded.forEach((id, contact) -> records.put(RecordKind.NODE, node(id, contact)));
    for (String id : withTasks)
      records.put(
          RecordKind.TASK,
          TaskRecord.newBuilder()
              .setId(id)
              .setService("db")
              .setNodeId(id)
              .setDesired(DESIRED_STATE_RUN)
              .build());
    view.apply(1, records.toBatch().getWritesList());
    return view;
  }

  private NodeRecord node(String id, Contact contact) {
    NodeRecord.Builder record = NodeRecord.newBuilder().setId(id).setContact(contact);
    if (inMaintenance.contains(id)) record.setMaintenance(Maintenance.getDefaultInstance());
    return record.build();
  }
}
