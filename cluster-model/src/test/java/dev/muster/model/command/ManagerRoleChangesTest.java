package dev.muster.model.command;

import static dev.muster.api.v1.ManagerState.MANAGER_STATE_JOINING;
import static dev.muster.api.v1.ManagerState.MANAGER_STATE_REACHABLE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.model.view.ClusterView;
import dev.muster.model.view.ManagerList;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.store.v1.ManagerRecord;
import dev.muster.store.v1.NodeRecord;
import java.time.Instant;
import java.util.Set;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;

class ManagerRoleChangesTest {
  private final ClusterView view = new ClusterView();

  @Test
  void theLastManagerStays() {
    managers("a");

    assertThatThrownBy(() -> demote("a", "a")).hasMessageContaining("only manager");
  }

  @Test
  void withOneOfThreeSilentOnlyThatOneCanGo() {
    managers("a", "b", "c");

    assertThatThrownBy(() -> demote("b", "a", "b"))
        .hasMessageContaining("no quorum")
        .hasMessageEndingWith("first: c");
    demote("c", "a", "b");

    assertThat(ManagerList.of(view).gateways()).containsExactly("a:7377", "b:7377");
  }

  @Test
  void oneThatIsLeavingCountsAsGone() {
    managers("a", "b");
    demote("b", "a", "b");

    assertThatThrownBy(() -> demote("a", "a", "b")).hasMessageContaining("only manager");
  }

  @Test
  void aDemotedManagerCannotEnlistAgain() {
    managers("a", "b");
    demote("b", "a", "b");

    assertThatThrownBy(
            () ->
                change(
                    proposal ->
                        new ManagerRoleChanges(proposal, Set.of("a"))
                            .registerMember(offer("b").build())))
        .hasMessageContaining("not to be a manager");
  }

  @Test
  void aNewLedgerTakesItsNodesMemberNumberAndHasNoVoteYet() {
    managers("a", "b", "c");

    change(
        proposal ->
            new ManagerRoleChanges(proposal, Set.of("a"))
                .registerMember(offer("b").setMember("fresh").build()));

    assertThat(view.find(RecordKind.MANAGER, "b"))
        .contains(
            offer("b")
                .setMember("fresh")
                .setMemberNumber(2)
                .setState(MANAGER_STATE_JOINING)
                .build());
  }

  private void managers(String... names) {
    for (String name : names) {
      change(
          proposal -> {
            proposal.put(
                RecordKind.NODE,
                NodeRecord.newBuilder().setId(name).setName(name).setManager(true).build());
            proposal.put(
                RecordKind.MANAGER,
                offer(name)
                    .setMemberNumber(ManagerList.of(view).freeMemberNumber())
                    .setState(MANAGER_STATE_REACHABLE)
                    .build());
          });
    }
  }

  private void demote(String name, String... answering) {
    change(
        proposal ->
            new ManagerRoleChanges(proposal, Set.of(answering))
                .demote(view.node(name).orElseThrow()));
  }

  private void change(Consumer<Proposal> change) {
    var proposal = new Proposal(view, Instant.EPOCH);
    change.accept(proposal);
    view.apply(view.index() + 1, proposal.toBatch().getWritesList());
  }

  private static ManagerRecord.Builder offer(String name) {
    return ManagerRecord.newBuilder()
        .setNodeId(name)
        .setMember(name)
        .setHost(name)
        .setGatewayPort(7377);
  }
}
