package dev.muster.state.ledger;

/**
 * One member's current status in the ledger's Raft group.
 *
 * @param leader the id of the leading member; empty while no leader is known
 * @param term the Raft term; zero while no leader is known
 * @param error the local error that keeps the member from working, or empty
 */
public record RaftMemberStatus(Role role, String leader, long term, String error) {
  /** The member's Raft role. */
  public enum Role {
    LEADING,
    FOLLOWING,
    /** The member knows of no leader that has a quorum. */
    ADRIFT
  }

  static RaftMemberStatus leaderless(String error) {
    return new RaftMemberStatus(Role.ADRIFT, "", 0, error);
  }

  public boolean isLeader() {
    return role == Role.LEADING;
  }

  public boolean leaderless() {
    return role == Role.ADRIFT;
  }
}
