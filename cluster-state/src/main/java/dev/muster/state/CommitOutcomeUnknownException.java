package dev.muster.state;

import org.jspecify.annotations.Nullable;

/** The ledger did not answer. The batch may have been applied, or may yet be. */
public final class CommitOutcomeUnknownException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  public CommitOutcomeUnknownException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
