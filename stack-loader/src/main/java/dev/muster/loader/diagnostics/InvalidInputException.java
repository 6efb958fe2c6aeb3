package dev.muster.loader.diagnostics;

/**
 * An error in one value or file. {@link Diagnostics#attempt} records it, and loading continues with
 * the next.
 */
public final class InvalidInputException extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final transient SourceLocation location;

  public InvalidInputException(SourceLocation location, String cause) {
    super(cause, null, false, false);
    this.location = location;
  }

  public SourceLocation location() {
    return location;
  }
}
