package dev.muster.console.client;

import static java.util.Objects.requireNonNull;

/**
 * A call that failed, or a request that the console itself refuses. Its message is for the user.
 */
public final class CallException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  /** What a failure means for the user. */
  public enum Kind {
    NOT_FOUND,
    /** The role may not do this, or the credential is no longer accepted. */
    DENIED,
    /** It was refused for another reason, and changed nothing. */
    REFUSED,
    /** No gateway could serve it, and it changed nothing. */
    UNREACHABLE,
    /** The change may still land. */
    UNKNOWN
  }

  private final Kind kind;

  public CallException(Kind kind, String message) {
    super(message);
    this.kind = kind;
  }

  public static CallException refused(String message) {
    return new CallException(Kind.REFUSED, message);
  }

  /** What leads the report of a cluster that gives no current answer, for this reason. */
  public static String headline(String reason) {
    return reason.contains("no quorum")
        ? "The managers have no quorum"
        : "The cluster cannot be reached";
  }

  public Kind kind() {
    return kind;
  }

  @Override
  public String getMessage() {
    return requireNonNull(super.getMessage());
  }
}
