package dev.muster.state.ledger;

import dev.muster.store.v1.LedgerSnapshot;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;

/**
 * The ledger's Raft group as one member sees it, and the leader's means to change it. No call
 * blocks, except {@link #snapshot}.
 */
public interface LedgerMembership {
  /** This member's id. */
  String memberId();

  /** The cluster's generation, which each restore increments. */
  long generation();

  RaftMemberStatus status();

  /** Calls the listener, on any thread, whenever this member's status changes. */
  void watch(Runnable listener);

  List<RaftVoter> voters();

  /**
   * The voters that the leader has heard from recently, and the leader itself. Empty on a follower.
   */
  Set<String> reachableVoters();

  /**
   * Verifies that the leader still has a quorum, and returns an index that includes every change
   * confirmed before this call. May never complete.
   *
   * @param askFollowers make the followers answer now. Otherwise it is enough that they answered
   *     too recently to have elected another leader.
   */
  CompletableFuture<Long> readIndex(boolean askFollowers);

  /** Changes the set of voters. Completes only after any new voter has caught up. */
  CompletableFuture<?> reconfigure(List<RaftVoter> voters);

  CompletableFuture<?> transferLeadership(String successor);

  /** The whole state at one index. May take a while. */
  LedgerSnapshot snapshot();
}
