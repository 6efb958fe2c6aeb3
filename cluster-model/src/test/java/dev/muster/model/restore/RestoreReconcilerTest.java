package dev.muster.model.restore;

import static dev.muster.store.v1.Contact.CONTACT_LOST;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.DesiredState;
import dev.muster.api.v1.TaskTemplate;
import dev.muster.model.command.ServiceChanges;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.protocol.v1.NodeInventory;
import dev.muster.protocol.v1.Position;
import dev.muster.store.v1.ClusterRecord;
import dev.muster.store.v1.NodeRecord;
import dev.muster.store.v1.ServiceRecord;
import java.time.Instant;
import java.util.List;
import java.util.function.Consumer;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class RestoreReconcilerTest {
  private final ClusterView view = new ClusterView();

  @BeforeEach
  void found() {
    change(
        proposal -> {
          proposal.put(RecordKind.CLUSTER, ClusterRecord.newBuilder().setGeneration(1).build());
          proposal.put(RecordKind.NODE, NodeRecord.newBuilder().setId("early").build());
          proposal.put(
              RecordKind.NODE,
              NodeRecord.newBuilder().setId("late").setContact(CONTACT_LOST).build());
        });
  }

  @Test
  void noNodeIsBelievedInAClusterThatWasNeverRestored() {
    assertThat(RestoreReconciler.isNeeded(view, "new", generation(1))).isFalse();
    assertThat(RestoreReconciler.isNeeded(view, "new", generation(-1))).isFalse();
  }

  @Test
  void aNodeThatJoinedAfterTheBackupIsBelievedButNotOneThatJoinsAfterTheRestore() {
    restore();
    change(proposal -> ChangesSinceRestore.recordNodeJoined(proposal, "new"));

    assertThat(RestoreReconciler.isNeeded(view, "unknown", generation(1))).isTrue();
    assertThat(RestoreReconciler.isNeeded(view, "new", generation(1))).isFalse();
  }

  @Test
  void aNodeThatWasDownAtTheBackupIsWaitedFor() {
    restore();

    assertThat(view.node("late").orElseThrow().down()).isFalse();
  }

  @Test
  void aLateNodeDoesNotBringBackWhatWasRemovedSinceTheRestore() {
    restore();
    tellOfWeb("early", 1);
    assertThat(view.service("web").orElseThrow().current().getRecovered()).isTrue();
    change(proposal -> assertThat(new ServiceChanges(proposal).removeService("web")).isNotNull());

    tellOfWeb("late", 2);

    assertThat(view.service("web").orElseThrow().removed()).isTrue();
    assertThat(view.tasksOn("late")).isEmpty();
  }

  @Test
  void aNetworkFromAfterTheBackupServesAllThatWaitedForIt() {
    TaskTemplate.Builder attached = TaskTemplate.newBuilder();
    attached.addNetworksBuilder().setNetwork("edge");
    ServiceRecord.Builder idle = ServiceRecord.newBuilder().setName("idle");
    idle.addRevisionsBuilder().getSpecBuilder().setTemplate(attached);
    change(proposal -> proposal.put(RecordKind.SERVICE, idle.build()));
    restore();

    NodeInventory.Builder told = ofWeb(1);
    told.getAssignmentsBuilder().getTemplatesBuilder(0).setTask(attached);
    told.getAssignmentsBuilder().addNetworksBuilder().getSpecBuilder().setName("edge");
    change(proposal -> RestoreReconciler.reconcile(proposal, "early", told.build()));

    assertThat(view.find(RecordKind.NETWORK, "edge").orElseThrow().getServicesList())
        .containsExactlyInAnyOrder("idle", "web");
  }

  @Test
  void aRunFromAfterTheBackupDoesNotBecomeAReplica() {
    restore();
    NodeInventory.Builder told = ofWeb(1);
    told.getAssignmentsBuilder().getTemplatesBuilder(0).setRun(true);

    change(proposal -> RestoreReconciler.reconcile(proposal, "early", told.build()));

    assertThat(view.tasksOn("early"))
        .singleElement()
        .matches(task -> task.isRun() && task.leaving());
    assertThat(view.services()).isEmpty();
  }

  private void restore() {
    change(
        proposal ->
            BackupRestorer.beginGeneration(
                proposal, "early", new RestoreChoices(List.of("all"), List.of()), "a backup"));
  }

  private void tellOfWeb(String node, int slot) {
    change(proposal -> RestoreReconciler.reconcile(proposal, node, ofWeb(slot).build()));
  }

  private static NodeInventory.Builder ofWeb(int slot) {
    NodeInventory.Builder told = NodeInventory.newBuilder();
    told.getAssignmentsBuilder().setPosition(generation(1));
    told.getAssignmentsBuilder().addTemplatesBuilder().setId("id.1").setService("web");
    told.getAssignmentsBuilder()
        .addTasksBuilder()
        .setId("task" + slot)
        .setSlot(slot)
        .setTemplateId("id.1")
        .setDesired(DesiredState.DESIRED_STATE_RUN);
    return told;
  }

  private static Position generation(long number) {
    return Position.newBuilder().setGeneration(number).build();
  }

  private void change(Consumer<Proposal> change) {
    var proposal = new Proposal(view, Instant.EPOCH);
    change.accept(proposal);
    view.apply(view.index() + 1, proposal.toBatch().getWritesList());
  }
}
