package dev.muster.loader.diagnostics;

/** Abandons one value or file. {@link Diagnostics#attempt} records it, and reading goes on. */
public final class InvalidInputException extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final transient SourceLocation place;

  public InvalidInputException(SourceLocation place, String cause) {
    super(cause, null, false, false);
    this.place = place;
  }

  public SourceLocation place() {
    return place;
  }
}
