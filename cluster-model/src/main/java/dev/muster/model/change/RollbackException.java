package dev.muster.model.change;

/** A rollback is impossible. The message names the network or port that is unavailable. */
public final class RollbackException extends Exception {
  private static final long serialVersionUID = 1L;

  RollbackException(String message) {
    super(message, null, false, false);
  }
}
