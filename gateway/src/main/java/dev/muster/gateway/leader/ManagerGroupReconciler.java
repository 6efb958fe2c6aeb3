package dev.muster.gateway.leader;

import static dev.muster.api.v1.EventKind.EVENT_KIND_NODE;
import static dev.muster.api.v1.ManagerState.MANAGER_STATE_JOINING;
import static dev.muster.api.v1.ManagerState.MANAGER_STATE_LEADER;
import static dev.muster.api.v1.ManagerState.MANAGER_STATE_LEAVING;
import static dev.muster.api.v1.ManagerState.MANAGER_STATE_REACHABLE;
import static dev.muster.api.v1.ManagerState.MANAGER_STATE_UNREACHABLE;
import static dev.muster.api.v1.ManagerState.MANAGER_STATE_UNSPECIFIED;
import static java.util.stream.Collectors.toSet;

import dev.muster.api.v1.ManagerState;
import dev.muster.model.change.EventBuilders;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.ManagerList;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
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
 * Runs on the leader, and changes the Raft group one step at a time to match the managers' records. It also records each manager's state, such as reachable or unreachable.
 */
public final class ManagerGroupReconciler {
  private static final Logger LOG = LoggerFactory.getLogger(ManagerGroupReconciler.class);
  private static final Duration LOOK = Duration.ofMillis(200);
  private static final Duration AFTER_FAILURE = Duration.ofSeconds(1);

  private final Vertx vertx;
  private final ClusterView view;
  private final LedgerMembership group;
  private final CommitQueue commits;
  private final ManagerRecord self;
  private boolean busy;
  private String lastFailure = "";

  /**
   * Starts a timer, which stops when the calling verticle is undeployed.
   */
  public ManagerGroupReconciler(
      Vertx vertx, LedgerReplica replica, CommitQueue commits, ManagerRecord self) {
    this.vertx = vertx;
    this.view = replica.view();
    this.group = replica.group();
    this.commits = commits;
    this.self = self;
    vertx.setPeriodic(LOOK.toMillis(), timer -> look());
  }

  /**
   * Writes this manager's record with its current address, if it is the only manager.
   */
  public Future<?> introduce() {
    if (!group.standing().leads() || group.voters().size() > 1) return Future.succeededFuture();
    return commits.apply(
        proposal -> {
          int seat =
              proposal
                  .find(RecordKind.MANAGER, self.getNodeId())
                  .map(ManagerRecord::getSeat)
                  .orElse(1);
          proposal.put(
              RecordKind.MANAGER,
              self.toBuilder().setSeat(seat).setState(MANAGER_STATE_LEADER).build());
        });
  }

  private void look() {
    if (busy || !group.standing().leads()) return;
    busy = true;
    step()
        .onSuccess(done -> lastFailure = "")
        .<Object>map(done -> "")
        .recover(this::rest)
        .onComplete(done -> busy = false);
  }

  private Future<?> step() {
    ManagerList roster = ManagerList.of(view);
    if (roster.member(group.member()).isEmpty()) return introduce();
    Set<String> voting = group.voters().stream().map(RaftVoter::member).collect(toSet());
    Set<String> answering = group.answering();
    if (roster.managers().stream()
        .anyMatch(manager -> state(manager, voting, answering) != manager.getState()))
      return commits.apply(proposal -> note(proposal, voting, answering));

    List<ManagerRecord> staying =
        roster.managers().stream()
            .filter(manager -> manager.getState() != MANAGER_STATE_LEAVING)
            .toList();
    Set<String> wanted = staying.stream().map(ManagerRecord::getMember).collect(toSet());
    if (!wanted.contains(group.member())) {
      return wanted.stream()
          .filter(answering::contains)
          .filter(voting::contains)
          .findAny()
          .map(successor -> await(group.handOver(successor)))
          .orElseGet(() -> Future.failedFuture("no other manager answers"));
    }
    // Prefer the records' addresses: a member may not know the address at which others reach it.
    List<RaftVoter> voters =
        group.voters().stream()
            .map(voter -> roster.member(voter.member()).map(RaftVoter::of).orElse(voter))
            .toList();
    for (RaftVoter voter : voters) {
      if (!wanted.contains(voter.member())) return remove(voter, voters, answering);
    }
    for (ManagerRecord manager : staying) {
      if (!voting.contains(manager.getMember()))
        return await(
            group.reconfigure(
                Stream.concat(voters.stream(), Stream.of(RaftVoter.of(manager))).toList()));
    }
    return Future.succeededFuture();
  }

  /**
   * Removes a voter. The quorum was checked at demotion, but a manager may have failed since.
   */
  private Future<?> remove(RaftVoter leaving, List<RaftVoter> voters, Set<String> answering) {
    List<RaftVoter> rest = voters.stream().filter(voter -> !voter.equals(leaving)).toList();
    if (rest.stream().filter(voter -> answering.contains(voter.member())).count()
        < ManagerList.quorum(rest.size()))
      return Future.failedFuture(
          "without the one at " + leaving.host() + " there would be no quorum");
    return await(group.reconfigure(rest));
  }

  private void note(Proposal proposal, Set<String> voting, Set<String> answering) {
    for (ManagerRecord manager : view.all(RecordKind.MANAGER)) {
      ManagerState state = state(manager, voting, answering);
      if (state == manager.getState()) continue;
      if (state == MANAGER_STATE_UNSPECIFIED)
        proposal.delete(RecordKind.MANAGER, manager.getNodeId());
      else proposal.put(RecordKind.MANAGER, manager.toBuilder().setState(state).build());
      proposal.record(
          EventBuilders.of(EVENT_KIND_NODE, news(state), "")
              .setNode(view.nodeName(manager.getNodeId())));
    }
  }

  private ManagerState state(ManagerRecord manager, Set<String> voting, Set<String> answering) {
    boolean votes = voting.contains(manager.getMember());
    if (manager.getState() == MANAGER_STATE_LEAVING)
      return votes ? MANAGER_STATE_LEAVING : MANAGER_STATE_UNSPECIFIED;
    if (!votes) return MANAGER_STATE_JOINING;
    if (manager.getMember().equals(group.member())) return MANAGER_STATE_LEADER;
    return answering.contains(manager.getMember())
        ? MANAGER_STATE_REACHABLE
        : MANAGER_STATE_UNREACHABLE;
  }

  private static String news(ManagerState state) {
    return switch (state) {
      case MANAGER_STATE_LEADER -> "manager-leads";
      case MANAGER_STATE_REACHABLE -> "manager-reachable";
      case MANAGER_STATE_UNREACHABLE -> "manager-unreachable";
      case MANAGER_STATE_JOINING -> "manager-joining";
      case MANAGER_STATE_LEAVING, MANAGER_STATE_UNSPECIFIED, UNRECOGNIZED -> "manager-left";
    };
  }

  private Future<Object> rest(Throwable cause) {
    String failure = String.valueOf(cause.getMessage());
    if (!failure.equals(lastFailure) && group.standing().leads())
      LOG.warn("The ledger's members cannot be changed yet: {}", failure);
    lastFailure = failure;
    return vertx.timer(AFTER_FAILURE.toMillis()).map(failure);
  }

  private Future<?> await(CompletableFuture<?> change) {
    return Future.fromCompletionStage(change, vertx.getOrCreateContext());
  }
}
