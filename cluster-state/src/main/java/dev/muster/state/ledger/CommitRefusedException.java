package dev.muster.state.ledger;

/** The member has turned a batch away unseen. The message is meant for the operator. */
public final class CommitRefusedException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  CommitRefusedException(String message) {
    super(message, null, false, false);
  }
}
