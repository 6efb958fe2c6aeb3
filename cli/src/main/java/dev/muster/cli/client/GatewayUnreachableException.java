package dev.muster.cli.client;

import dev.muster.cli.CommandException;
import dev.muster.cli.ExitCode;
import java.util.List;

/** No gateway could be reached, or the connection broke before the response was complete. */
public final class GatewayUnreachableException extends CommandException {
  private static final long serialVersionUID = 1L;

  public GatewayUnreachableException(ExitCode code, String message) {
    super(code, message);
  }

  static GatewayUnreachableException noGatewayAnswers(ClientConfig config, List<String> errors) {
    String message = "cannot reach the cluster of %s:\n  %s\nIs `muster up` running?";
    return new GatewayUnreachableException(
        ExitCode.UNREACHABLE, message.formatted(config.source(), String.join("\n  ", errors)));
  }
}
