package dev.muster.model.change;

/** An earlier revision cannot be brought back. The message says what it lacks. */
public final class RollbackException extends Exception {
  private static final long serialVersionUID = 1L;

  RollbackException(String message) {
    super(message, null, false, false);
  }
}
