package dev.muster.cli.change;

import dev.muster.api.v1.Outcome;
import dev.muster.api.v1.Progress;
import dev.muster.api.v1.WaitRequest;
import dev.muster.cli.CommandEnvironment;
import dev.muster.cli.CommandException;
import dev.muster.cli.ExitCode;
import dev.muster.cli.client.GatewayClient;
import dev.muster.cli.client.GatewayUnreachableException;
import dev.muster.cli.client.StreamReconnector;
import dev.muster.rest.ApiRoute;
import dev.muster.rules.ProtoTimes;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.function.Consumer;

/** Waits for the outcome of a stored change, showing progress and reconnecting if necessary. */
public final class ChangeWaiter {
  static final String MAY_STILL_COMPLETE =
      "The change is stored and may still complete: see `muster ps` and `muster why`.";

  private final GatewayClient gateway;
  private final WaitRequest request;
  private final Consumer<Progress> display;
  private final StreamReconnector reconnector;
  private Progress latest = Progress.getDefaultInstance();

  ChangeWaiter(CommandEnvironment environment, GatewayClient gateway, WaitRequest request) {
    this(environment, gateway, request, ProgressDisplay.create(environment));
  }

  private ChangeWaiter(
      CommandEnvironment environment,
      GatewayClient gateway,
      WaitRequest request,
      ProgressDisplay display) {
    this(environment, gateway, request, display::show, display::notice);
  }

  /** For a caller that shows the progress, and the notices of a lost connection, in its own way. */
  public ChangeWaiter(
      CommandEnvironment environment,
      GatewayClient gateway,
      WaitRequest request,
      Consumer<Progress> display,
      Consumer<String> notices) {
    this.gateway = gateway;
    this.request = request;
    this.display = display;
    Duration reconnectTimeout = StreamReconnector.DEFAULT_TIMEOUT;
    if (request.hasTimeout())
      reconnectTimeout =
          Collections.min(List.of(reconnectTimeout, ProtoTimes.duration(request.getTimeout())));
    reconnector = new StreamReconnector(environment, reconnectTimeout, notices);
  }

  /** Blocks until the outcome is known, and returns the progress message that carries it. */
  public Progress awaitOutcome() {
    try {
      reconnector.run(this::streamProgress);
      return latest;
    } catch (CommandException failure) {
      // Only the wait failed. The change was neither rejected nor undone.
      throw new CommandException(
          ExitCode.UNKNOWN, failure.getMessage() + "\n" + MAY_STILL_COMPLETE);
    }
  }

  private void streamProgress() {
    try {
      gateway.stream(ApiRoute.WAIT, request, Progress.getDefaultInstance(), this::show);
    } catch (GatewayUnreachableException lost) {
      if (!hasOutcome()) throw lost;
    }
    if (!hasOutcome()) {
      throw new GatewayUnreachableException(
          ExitCode.UNKNOWN, "the gateway ended the wait without an outcome");
    }
  }

  private void show(Progress progress) {
    reconnector.onMessage();
    latest = progress;
    display.accept(progress);
  }

  private boolean hasOutcome() {
    return latest.getOutcome() != Outcome.OUTCOME_UNSPECIFIED;
  }
}
