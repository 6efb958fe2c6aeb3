package dev.muster.state.ledger;

/**
 * Where one member stands in the ledger's group.
 *
 * @param leader the member that leads; empty while this one is adrift
 * @param term grows with each election; zero while adrift
 * @param fault what keeps the member itself from working, if anything
 */
public record RaftMemberStatus(Role role, String leader, long term, String fault) {
  /** What a member is to the group. */
  public enum Role {
    LEADING,
    FOLLOWING,
    /** It knows no leader that has a quorum. */
    ADRIFT
  }

  static RaftMemberStatus adrift(String fault) {
    return new RaftMemberStatus(Role.ADRIFT, "", 0, fault);
  }

  public boolean leads() {
    return role == Role.LEADING;
  }

  public boolean adrift() {
    return role == Role.ADRIFT;
  }
}
