package dev.muster.cli.client;

import dev.muster.api.v1.ApiError;
import dev.muster.cli.CommandException;
import dev.muster.cli.ExitCode;
import dev.muster.rest.ApiRoute;

/** The gateway answered with an error. */
public final class GatewayErrorException extends CommandException {
  private static final long serialVersionUID = 1L;

  private final ApiError error;

  GatewayErrorException(ApiRoute route, ApiError error) {
    super(exitCode(route.isMutating(), error), error.getMessage());
    this.error = error;
  }

  public ApiError error() {
    return error;
  }

  /** Whether a retry may help: the gateway is starting, stopping or cut off from the ledger. */
  public boolean isRetryable() {
    return error.getCode().equals("UNAVAILABLE");
  }

  private static ExitCode exitCode(boolean mutating, ApiError error) {
    return switch (error.getCode()) {
      case "INVALID_ARGUMENT" -> ExitCode.USAGE;
      case "UNAUTHENTICATED", "PERMISSION_DENIED", "UNAVAILABLE" -> ExitCode.UNREACHABLE;
      case "DEADLINE_EXCEEDED", "UNKNOWN" -> ExitCode.UNKNOWN;
      // The gateway may have committed the change before it failed.
      case "INTERNAL", "CANCELLED" -> mutating ? ExitCode.UNKNOWN : ExitCode.FAILED;
      default -> ExitCode.FAILED;
    };
  }
}
