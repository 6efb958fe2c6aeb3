package dev.muster.state;

/** A batch was not applied, because a record had changed since it was read. */
public final class CommitConflictException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  public CommitConflictException(String message) {
    super(message, null, false, false);
  }
}
