package dev.muster.cli;

import static java.util.Objects.requireNonNull;

import java.io.IOException;

/** Ends a command with an exit code and a message for the user, and no stack trace. */
public class CommandException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  private final ExitCode code;

  /** If the message is empty, the command exits without printing an error. */
  public CommandException(ExitCode code, String message) {
    super(message, null, false, false);
    this.code = code;
  }

  /** The command failed, or was refused in the cluster's or the home's present state. */
  public static CommandException failure(String message) {
    return new CommandException(ExitCode.FAILED, message);
  }

  public static CommandException usageError(String message) {
    return new CommandException(ExitCode.USAGE, message);
  }

  public static CommandException unreachable(String message) {
    return new CommandException(ExitCode.UNREACHABLE, message);
  }

  /** It has no message if the reader closed the pipe, as head does. */
  public static CommandException cannotWriteOutput(IOException error) {
    String cause = error.getMessage();
    return failure("Broken pipe".equals(cause) ? "" : "cannot write the output: " + cause);
  }

  public ExitCode code() {
    return code;
  }

  @Override
  public String getMessage() {
    return requireNonNull(super.getMessage());
  }
}
