package dev.muster.loader.diagnostics;

/**
 * A budget that stops a small file from expanding without bound through aliases, variables and ranges.
 */
public final class ExpansionLimit {
  private final String cause;
  private long left;

  /**
   * Allows spending up to {@code amount}, and then throws with {@code cause} as the message.
   */
  public ExpansionLimit(long amount, String cause) {
    this.left = amount;
    this.cause = cause;
  }

  public void spend(SourceLocation place, long amount) {
    left -= amount;
    if (left < 0) throw new Exceeded(place, cause);
  }

  /**
   * Aborts the whole load, because continuing would use the time or memory that the limit protects.
   */
  public static final class Exceeded extends RuntimeException {
    private static final long serialVersionUID = 1;

    private final transient SourceLocation place;

    public Exceeded(SourceLocation place, String cause) {
      super(cause, null, false, false);
      this.place = place;
    }

    public SourceLocation place() {
      return place;
    }
  }
}
