package dev.muster.loader.diagnostics;

/**
 * A budget that stops a small file from expanding without bound through aliases, variables and
 * ranges.
 */
public final class ExpansionLimit {
  private final String cause;
  private long remaining;

  /** Allows spending up to {@code amount}, and then throws with {@code cause} as the message. */
  public ExpansionLimit(long amount, String cause) {
    this.remaining = amount;
    this.cause = cause;
  }

  public void spend(SourceLocation location, long amount) {
    remaining -= amount;
    if (remaining < 0) throw new Exceeded(location, cause);
  }

  /**
   * Aborts the whole load, because continuing would use the time or memory that the limit protects.
   */
  public static final class Exceeded extends RuntimeException {
    private static final long serialVersionUID = 1;

    private final transient SourceLocation location;

    public Exceeded(SourceLocation location, String cause) {
      super(cause, null, false, false);
      this.location = location;
    }

    public SourceLocation location() {
      return location;
    }
  }
}
