package dev.muster.model.change;

/** A port or a network that a revision needs is not available. The message says which, and why. */
public final class PortOrNetworkUnavailableException extends Exception {
  private static final long serialVersionUID = 1L;

  PortOrNetworkUnavailableException(String message) {
    super(message, null, false, false);
  }
}
