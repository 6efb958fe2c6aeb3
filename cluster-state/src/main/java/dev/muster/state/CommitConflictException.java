package dev.muster.state;

/** A batch was not applied, because a record that it relied on changed after it was read. */
public final class CommitConflictException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  public CommitConflictException(String message) {
    super(message, null, false, false);
  }
}
