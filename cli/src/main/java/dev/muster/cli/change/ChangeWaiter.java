package dev.muster.cli.change;

import dev.muster.api.v1.Outcome;
import dev.muster.api.v1.Progress;
import dev.muster.api.v1.WaitRequest;
import dev.muster.cli.CommandEnvironment;
import dev.muster.cli.CommandException;
import dev.muster.cli.ExitCode;
import dev.muster.cli.client.DisconnectedException;
import dev.muster.cli.client.GatewayClient;
import dev.muster.cli.client.StreamReconnector;
import dev.muster.rest.RestRoute;
import dev.muster.rules.ProtoTimes;
import java.time.Duration;
import java.util.Collections;
import java.util.List;

/**
 * Waits for the outcome of a stored change, showing progress and reconnecting if necessary.
 */
final class ChangeWaiter {
  static final String STILL_STANDS =
      "The change is stored and may still complete: see `muster ps` and `muster why`.";

  private static final Duration DEFAULT_TIMEOUT = Duration.ofMinutes(10);

  private final GatewayClient gateway;
  private final WaitRequest request;
  private final Duration timeout;
  private final ProgressDisplay display;
  private final StreamReconnector resumption;
  private Progress latest = Progress.getDefaultInstance();

  ChangeWaiter(CommandEnvironment shell, GatewayClient gateway, WaitRequest request) {
    this.gateway = gateway;
    this.request = request;
    timeout = request.hasTimeout() ? ProtoTimes.duration(request.getTimeout()) : DEFAULT_TIMEOUT;
    display = shell.live() ? new TerminalProgressDisplay(shell) : new PlainProgressDisplay(shell);
    Duration patience = Collections.min(List.of(timeout, StreamReconnector.PATIENCE));
    resumption = new StreamReconnector(shell, patience, display::notice);
  }

  /**
   * Blocks until the outcome is known, and returns the progress message that carries it.
   */
  Progress result() {
    try {
      resumption.run(this::follow);
      return latest;
    } catch (CommandException failure) {
      // Only the wait failed. The change was neither rejected nor undone.
      throw new CommandException(ExitCode.UNKNOWN, failure.getMessage() + "\n" + STILL_STANDS);
    }
  }

  private void follow() {

    try {
      gateway.stream(RestRoute.WAIT, request, Progress.getDefaultInstance(), this::show);
    } catch (DisconnectedException lost) {
      if (!decided()) throw lost;
    }
    if (!decided()) {
      throw new DisconnectedException(
          ExitCode.UNKNOWN, "the gateway ended the wait without an outcome");
    }
  }

  private void show(Progress progress) {
    resumption.heard();
    latest = progress;
    display.show(progress);
  }

  private boolean decided() {
    return latest.getOutcome() != Outcome.OUTCOME_UNSPECIFIED;
  }
}
