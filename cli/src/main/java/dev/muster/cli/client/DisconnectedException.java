package dev.muster.cli.client;

import dev.muster.cli.CommandException;
import dev.muster.cli.ExitCode;

/** No gateway took the call, or its answer broke off. */
public final class DisconnectedException extends CommandException {
  private static final long serialVersionUID = 1L;

  public DisconnectedException(ExitCode code, String message) {
    super(code, message);
  }
}
