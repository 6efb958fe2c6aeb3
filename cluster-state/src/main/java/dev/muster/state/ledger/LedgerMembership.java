package dev.muster.state.ledger;

import dev.muster.store.v1.LedgerSnapshot;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;

/** The ledger's group, as one member knows it and, while it leads, changes it. No call blocks. */
public interface LedgerMembership {
  /** This member's id. */
  String member();

  /** Raised by each restore. */
  long generation();

  RaftMemberStatus standing();

  /** Calls the listener, on any thread, after each change of standing. */
  void watch(Runnable listener);

  List<RaftVoter> voters();

  /** The voters that answer the leader, itself included. Empty on any other member. */
  Set<String> answering();

  /**
   * Proves that the leader has a quorum now, and gives an index that holds every change confirmed
   * before this call. It may never complete.
   *
   * @param afresh have the followers answer now. Otherwise it is enough that they did so recently
   *     that they can have elected nobody else.
   */
  CompletableFuture<Long> confirm(boolean afresh);

  /** Completes once these are the voters. One that is new must catch up first. */
  CompletableFuture<?> reconfigure(List<RaftVoter> voters);

  CompletableFuture<?> handOver(String successor);

  /** The whole state at one index. This call alone may take a while. */
  LedgerSnapshot snapshot();
}
