package dev.muster.state.ledger;

/** The ledger cannot be opened. The message is complete, and meant for the operator. */
public final class LedgerOpenException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  LedgerOpenException(String message) {
    super(message);
  }

  LedgerOpenException(String message, Throwable cause) {
    super(message, cause);
  }
}
