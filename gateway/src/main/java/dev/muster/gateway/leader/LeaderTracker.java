package dev.muster.gateway.leader;

import static java.util.stream.Collectors.joining;

import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import dev.muster.model.view.ManagerList;
import dev.muster.state.LedgerReplica;
import dev.muster.state.ledger.LedgerMembership;
import dev.muster.state.ledger.RaftMemberStatus;
import dev.muster.state.ledger.RaftVoter;
import dev.muster.store.v1.ManagerRecord;
import dev.muster.time.SteadyClock;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Tracks which manager is the leader, and confirms for calls that the leader has a quorum. */
public final class LeaderTracker {
  private static final Logger LOG = LoggerFactory.getLogger(LeaderTracker.class);

  /** Long enough for an election with a split vote. */
  static final Duration ELECTION_TIMEOUT = Duration.ofSeconds(6);

  private static final Duration RETRY_DELAY = Duration.ofMillis(100);

  private final Vertx vertx;
  private final LedgerReplica replica;
  private final LedgerMembership membership;
  private final List<Runnable> listeners = new ArrayList<>();
  private final Set<Promise<Void>> waiting = new HashSet<>();
  private RaftMemberStatus status;
  private Instant since = SteadyClock.now();
  private boolean inheritedReports;
  private boolean hasCaughtUp;

  /** Must be created on the gateway's context, where the listeners then run. */
  public LeaderTracker(Context context, LedgerReplica replica) {
    this.vertx = context.owner();
    this.replica = replica;
    membership = replica.membership();
    membership.watch(() -> context.runOnContext(turn -> refreshStatus()));
    status = membership.status();
    onStatusEntered();
  }

  public boolean leads() {
    return status.isLeader();
  }

  /** Whether this manager took over with the previous leader's recent reports. */
  public boolean inheritedReports() {
    return inheritedReports;
  }

  public void onChange(Runnable listener) {
    listeners.add(listener);
  }

  /** Whether this manager leads as the only voter, so that there is no quorum to confirm. */
  boolean isSoleVoter() {
    return leads() && membership.status().isLeader() && membership.voters().size() == 1;
  }

  boolean isLeaderless() {
    return status.leaderless();
  }

  /** Whether the view has caught up with the ledger since startup. Until then it may be partial. */
  public boolean hasCaughtUp() {
    return hasCaughtUp;
  }

  /** The leader's record, once its quorum is confirmed. Empty if the deadline passes first. */
  Future<Optional<ManagerRecord>> leader(boolean forChange, Instant deadline) {
    Instant end =
        isLeaderless()
            ? Collections.min(List.of(deadline, since.plus(ELECTION_TIMEOUT)))
            : deadline;
    long left = Duration.between(SteadyClock.now(), end).toMillis();
    if (left <= 0) return Future.succeededFuture(Optional.empty());
    RaftMemberStatus statusAtStart = status;
    Promise<Void> confirmed = Promise.promise();
    waiting.add(confirmed);
    long timer = vertx.setTimer(left, fired -> confirmed.tryFail("no answer"));
    if (!isLeaderless()) {
      // Confirm before a change: a change refused now has certainly not been committed, while one
      // that is tried without a quorum has an unknown outcome.
      replica
          .readBarrier(forChange)
          .onSuccess(confirmed::tryComplete)
          .onFailure(
              cause -> vertx.setTimer(RETRY_DELAY.toMillis(), fired -> confirmed.tryFail(cause)));
    }
    return confirmed
        .future()
        .transform(
            outcome -> {
              waiting.remove(confirmed);
              vertx.cancelTimer(timer);
              if (outcome.failed()) return leader(forChange, deadline);
              hasCaughtUp = true;
              return Future.succeededFuture(
                  ManagerList.of(replica.view()).findMember(statusAtStart.leader()));
            });
  }

  boolean isSelf(ManagerRecord manager) {
    return manager.getMember().equals(membership.memberId());
  }

  List<String> gateways() {
    return ManagerList.of(replica.view()).gateways();
  }

  /** Explains why no leader is available. */
  String noLeaderReason() {
    if (!status.error().isEmpty()) return status.error();
    List<RaftVoter> voters = membership.voters();
    if (voters.isEmpty()) return "this manager has yet to be taken into the ledger";
    String managers = voters.stream().map(this::nameAndHost).sorted().collect(joining(", "));
    return "this manager has had no quorum since %s, which takes %d of these: %s"
        .formatted(
            (isLeaderless() ? since : SteadyClock.now())
                .plus(replica.view().clockJumps())
                .truncatedTo(ChronoUnit.SECONDS),
            ManagerList.quorum(voters.size()),
            managers);
  }

  private String nameAndHost(RaftVoter voter) {
    var manager = ManagerList.of(replica.view()).findMember(voter.member());
    return manager.map(found -> replica.view().nodeName(found.getNodeId()) + " at ").orElse("")
        + voter.host();
  }

  /** The error for a call that cannot be served without a leader. */
  public ApiException noLeaderError() {
    String remedy =
        status.error().isEmpty()
            ? " Bring the other managers or the network back. If they are lost for good, stop Muster on this one and run `muster restore --from-ledger`. To save what it has, run `muster backup --from-ledger FILE` on it."
            : "";
    return new ApiException(
        ErrorCode.UNAVAILABLE,
        noLeaderReason() + ".\nNothing was changed, and containers carry on." + remedy);
  }

  private void refreshStatus() {
    RaftMemberStatus now = membership.status();
    if (now.equals(status)) return;
    status = now;
    since = SteadyClock.now();
    if (now.isLeader()) LOG.info("This manager leads");
    else if (now.leaderless()) LOG.warn("This manager knows no leader with a quorum");
    else LOG.info("This manager follows {}", describe(now.leader()));
    onStatusEntered();
    listeners.forEach(Runnable::run);
    List.copyOf(waiting).forEach(confirmed -> confirmed.tryFail("the leader has changed"));
  }

  private void onStatusEntered() {
    if (leads()) inheritedReports = replica.onBecameLeader();
    if (!isLeaderless()) replica.readBarrier(false).onSuccess(done -> hasCaughtUp = true);
  }

  private String describe(String member) {
    return membership.voters().stream()
        .filter(voter -> voter.member().equals(member))
        .map(voter -> "the one at " + voter.host())
        .findAny()
        .orElse("another");
  }
}
