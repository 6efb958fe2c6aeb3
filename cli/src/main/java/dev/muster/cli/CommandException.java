package dev.muster.cli;

import static java.util.Objects.requireNonNull;

/** Ends a command with an exit code and a message for the user, and no stack trace. */
public class CommandException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  private final ExitCode code;

  /** If the message is empty, the command exits without printing an error. */
  public CommandException(ExitCode code, String message) {
    super(message, null, false, false);
    this.code = code;
  }

  public ExitCode code() {
    return code;
  }

  @Override
  public String getMessage() {
    return requireNonNull(super.getMessage());
  }
}
