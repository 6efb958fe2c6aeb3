package dev.muster.state.ledger;

/**
 * The ledger member rejected a batch before it reached the log, so the batch was not applied. The
 * message is meant for the operator.
 */
public final class CommitRefusedException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  CommitRefusedException(String message) {
    super(message, null, false, false);
  }
}
