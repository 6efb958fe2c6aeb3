package dev.muster.model.change;

/** A port cannot be leased. The message says why, such as which service holds the port. */
public final class PortConflictException extends Exception {
  private static final long serialVersionUID = 1L;

  PortConflictException(String message) {
    super(message, null, false, false);
  }
}
