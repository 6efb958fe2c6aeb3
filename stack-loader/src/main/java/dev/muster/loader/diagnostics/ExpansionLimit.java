package dev.muster.loader.diagnostics;

/** Bounds what a small file can grow into through aliases, variables and ranges. */
public final class ExpansionLimit {
  private final String cause;
  private long left;

  /** Allows this much, and then fails with the cause. */
  public ExpansionLimit(long amount, String cause) {
    this.left = amount;
    this.cause = cause;
  }

  public void spend(SourceLocation place, long amount) {
    left -= amount;
    if (left < 0) throw new Exceeded(place, cause);
  }

  /** Ends the whole load: to go on would cost what the limit is there to save. */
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
