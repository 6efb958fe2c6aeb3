package dev.muster.loader.diagnostics;

/**
 * An error in one value or file. {@link Diagnostics#attempt} records it, and loading continues with the next.
 */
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
