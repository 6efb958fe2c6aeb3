package dev.muster.state.ledger;

/**
 * One member's current status in the ledger's Raft group.
 *
 * @param leader the id of the leading member; empty while no leader is known
 * @param term the Raft term; zero while no leader is known
 * @param error the local error that keeps the member from working, or empty
 */
public record RaftMemberStatus(boolean isLeader, String leader, long term, String error) {
  static RaftMemberStatus leaderless(String error) {
    return new RaftMemberStatus(false, "", 0, error);
  }

  /** Whether the member knows of no leader that has a quorum. */
  public boolean leaderless() {
    return leader.isEmpty();
  }
}
