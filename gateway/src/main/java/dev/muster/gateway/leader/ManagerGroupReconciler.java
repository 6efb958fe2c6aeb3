package dev.muster.gateway.leader;

import static dev.muster.api.v1.EventKind.EVENT_KIND_NODE;
import static dev.muster.api.v1.ManagerState.MANAGER_STATE_JOINING;
import static dev.muster.api.v1.ManagerState.MANAGER_STATE_LEADER;
import static dev.muster.api.v1.ManagerState.MANAGER_STATE_LEAVING;
import static dev.muster.api.v1.ManagerState.MANAGER_STATE_REACHABLE;
import static dev.muster.api.v1.ManagerState.MANAGER_STATE_UNREACHABLE;
import static dev.muster.api.v1.ManagerState.MANAGER_STATE_UNSPECIFIED;
import static dev.muster.model.view.RecordKind.MANAGER;
import static java.util.stream.Collectors.toSet;

import dev.muster.api.v1.ManagerState;
import dev.muster.model.change.EventBuilders;
import dev.muster.model.placement.NodeMaintenance;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.ManagerList;
import dev.muster.model.view.ManagerQuorum;
import dev.muster.model.view.Proposal;
import dev.muster.model.volume.VolumesView;
import dev.muster.state.LedgerReplica;
import dev.muster.state.commit.CommitQueue;
import dev.muster.state.ledger.LedgerMembership;
import dev.muster.state.ledger.RaftVoter;
import dev.muster.store.v1.ManagerRecord;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs on the leader, and changes the Raft group one step at a time to match the managers' records.
 * It also records each manager's state, such as reachable or unreachable.
 */
public final class ManagerGroupReconciler {
  private static final Logger LOG = LoggerFactory.getLogger(ManagerGroupReconciler.class);
  private static final Duration POLL_INTERVAL = Duration.ofMillis(200);
  private static final Duration RETRY_DELAY = Duration.ofSeconds(1);

  private final Vertx vertx;
  private final ClusterView view;
  private final LedgerMembership membership;
  private final CommitQueue commits;
  private final ManagerRecord self;
  private boolean busy;
  private String lastFailure = "";

  /** Starts a timer, which stops when the calling verticle is undeployed. */
  public ManagerGroupReconciler(
      Vertx vertx, LedgerReplica replica, CommitQueue commits, ManagerRecord self) {
    this.vertx = vertx;
    this.view = replica.view();
    this.membership = replica.membership();
    this.commits = commits;
    this.self = self;
    vertx.setPeriodic(POLL_INTERVAL.toMillis(), timer -> reconcile());
  }

  /** Writes this manager's record with its current address, if it is the only manager. */
  public Future<?> registerSelf() {
    if (!membership.status().isLeader() || membership.voters().size() > 1)
      return Future.succeededFuture();
    return commits.submitInternal(
        proposal -> {
          var known = proposal.find(MANAGER, self.getNodeId());
          int memberNumber = known.map(ManagerRecord::getMemberNumber).orElse(1);
          proposal.put(
              MANAGER,
              self.toBuilder()
                  .setMemberNumber(memberNumber)
                  .setState(MANAGER_STATE_LEADER)
                  .build());
        });
  }

  private void reconcile() {
    if (busy || !membership.status().isLeader()) return;
    busy = true;
    step()
        .onSuccess(done -> lastFailure = "")
        .<Object>map(done -> "")
        .recover(this::pauseAfter)
        .onComplete(done -> busy = false);
  }

  private Future<?> step() {
    ManagerList managers = ManagerList.of(view);
    if (managers.findMember(membership.memberId()).isEmpty()) return registerSelf();
    Set<String> voting = membership.voters().stream().map(RaftVoter::member).collect(toSet());
    Set<String> reachable = membership.reachableVoters();
    if (managers.managers().stream()
        .anyMatch(manager -> state(manager, voting, reachable) != manager.getState()))
      return commits.submitInternal(proposal -> recordStates(proposal, voting, reachable));

    List<ManagerRecord> staying =
        managers.managers().stream()
            .filter(manager -> manager.getState() != MANAGER_STATE_LEAVING)
            .toList();
    Set<String> wanted = staying.stream().map(ManagerRecord::getMember).collect(toSet());
    if (!wanted.contains(membership.memberId())) {
      return wanted.stream()
          .filter(reachable::contains)
          .filter(voting::contains)
          .findAny()
          .map(successor -> await(membership.transferLeadership(successor)))
          .orElseGet(() -> Future.failedFuture("no other manager answers"));
    }
    // Prefer the records' addresses: a member may not know the address at which others reach it.
    List<RaftVoter> voters =
        membership.voters().stream()
            .map(voter -> managers.findMember(voter.member()).map(RaftVoter::of).orElse(voter))
            .toList();
    for (RaftVoter voter : voters) {
      if (!wanted.contains(voter.member())) return removeVoter(voter, voters, reachable);
    }
    for (ManagerRecord manager : staying) {
      if (!voting.contains(manager.getMember()))
        return await(
            membership.reconfigure(
                Stream.concat(voters.stream(), Stream.of(RaftVoter.of(manager))).toList()));
    }
    return handOverForMaintenance();
  }

  /** Gives the lead away before this node reboots, so that the cluster needs no election then. */
  private Future<?> handOverForMaintenance() {
    if (!view.hasNode(
        self.getNodeId(),
        node ->
            NodeMaintenance.expectsSilence(view, node)
                && VolumesView.of(view).transferThrough(node).isEmpty()))
      return Future.succeededFuture();
    return ManagerQuorum.without(view, self.getNodeId())
        .filter(ManagerQuorum::holds)
        .<Future<?>>map(
            quorum -> await(membership.transferLeadership(quorum.available().get(0).getMember())))
        .orElseGet(Future::succeededFuture);
  }

  /** Removes a voter. The quorum was checked at demotion, but a manager may have failed since. */
  private Future<?> removeVoter(RaftVoter leaving, List<RaftVoter> voters, Set<String> reachable) {
    List<RaftVoter> rest = voters.stream().filter(voter -> !voter.equals(leaving)).toList();
    if (rest.stream().filter(voter -> reachable.contains(voter.member())).count()
        < ManagerList.quorum(rest.size()))
      return Future.failedFuture(
          "without the one at " + leaving.host() + " there would be no quorum");
    return await(membership.reconfigure(rest));
  }

  private void recordStates(Proposal proposal, Set<String> voting, Set<String> reachable) {
    for (ManagerRecord manager : view.all(MANAGER)) {
      ManagerState state = state(manager, voting, reachable);
      if (state == manager.getState()) continue;
      if (state == MANAGER_STATE_UNSPECIFIED) proposal.delete(MANAGER, manager.getNodeId());
      else proposal.put(MANAGER, manager.toBuilder().setState(state).build());
      proposal.record(
          EventBuilders.of(EVENT_KIND_NODE, eventAction(state), "")
              .setNode(view.nodeName(manager.getNodeId())));
    }
  }

  private ManagerState state(ManagerRecord manager, Set<String> voting, Set<String> reachable) {
    boolean votes = voting.contains(manager.getMember());
    if (manager.getState() == MANAGER_STATE_LEAVING)
      return votes ? MANAGER_STATE_LEAVING : MANAGER_STATE_UNSPECIFIED;
    if (!votes) return MANAGER_STATE_JOINING;
    if (manager.getMember().equals(membership.memberId())) return MANAGER_STATE_LEADER;
    return reachable.contains(manager.getMember())
        ? MANAGER_STATE_REACHABLE
        : MANAGER_STATE_UNREACHABLE;
  }

  private static String eventAction(ManagerState state) {
    return switch (state) {
      case MANAGER_STATE_LEADER -> "manager-leads";
      case MANAGER_STATE_REACHABLE -> "manager-reachable";
      case MANAGER_STATE_UNREACHABLE -> "manager-unreachable";
      case MANAGER_STATE_JOINING -> "manager-joining";
      case MANAGER_STATE_LEAVING, MANAGER_STATE_UNSPECIFIED, UNRECOGNIZED -> "manager-left";
    };
  }

  private Future<Object> pauseAfter(Throwable cause) {
    String failure = String.valueOf(cause.getMessage());
    if (!failure.equals(lastFailure) && membership.status().isLeader())
      LOG.warn("The ledger's members cannot be changed yet: {}", failure);
    lastFailure = failure;
    return vertx.timer(RETRY_DELAY.toMillis()).map(failure);
  }

  private Future<?> await(CompletableFuture<?> change) {
    return Future.fromCompletionStage(change, vertx.getOrCreateContext());
  }
}
