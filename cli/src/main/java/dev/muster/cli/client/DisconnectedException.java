package dev.muster.cli.client;

import dev.muster.cli.CommandException;
import dev.muster.cli.ExitCode;

/** No gateway could be reached, or the connection broke before the response was complete. */
public final class DisconnectedException extends CommandException {
  private static final long serialVersionUID = 1L;

  public DisconnectedException(ExitCode code, String message) {
    super(code, message);
  }
}
