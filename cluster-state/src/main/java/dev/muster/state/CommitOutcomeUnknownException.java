package dev.muster.state;

import org.jspecify.annotations.Nullable;

/** The ledger did not answer in time. The batch may have been applied, or may be applied later. */
public final class CommitOutcomeUnknownException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  public CommitOutcomeUnknownException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
