package dev.muster.cli.client;

import dev.muster.cli.CommandEnvironment;
import dev.muster.cli.CommandException;
import dev.muster.rules.ProtoTimes;
import java.time.Duration;
import java.time.Instant;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Reopens a stream when its connection is lost, so that a command survives a gateway restart. */
public final class StreamReconnector {
  /** Long enough for a gateway's process to restart. */
  public static final Duration DEFAULT_TIMEOUT = Duration.ofMinutes(1);

  private static final Duration RETRY_DELAY = Duration.ofMillis(250);

  private final CommandEnvironment environment;
  private final Duration timeout;
  private final Consumer<String> notices;
  private @Nullable Instant lostAt;

  public StreamReconnector(
      CommandEnvironment environment, Duration timeout, Consumer<String> notices) {
    this.environment = environment;
    this.timeout = timeout;
    this.notices = notices;
  }

  /**
   * Checks first that the cluster answers, so that an unreachable cluster is reported at once and
   * not retried.
   */
  public static StreamReconnector forRunningCluster(
      CommandEnvironment environment, GatewayClient gateway) {
    gateway.cluster();
    return new StreamReconnector(environment, DEFAULT_TIMEOUT, environment::printErr);
  }

  /** Runs the stream until it ends normally. Throws its last failure if reconnecting times out. */
  public void run(Runnable stream) {
    while (true) {
      Instant opened = environment.now();
      try {
        stream.run();
        return;
      } catch (GatewayUnreachableException lost) {
        awaitRetry(lost, opened);
      } catch (GatewayErrorException rejection) {
        if (!rejection.isRetryable()) throw rejection;
        awaitRetry(rejection, opened);
      }
    }
  }

  /** Call this on each message, so that the next disconnection gets a full timeout. */
  public void onMessage() {
    lostAt = null;
  }

  private void awaitRetry(CommandException failure, Instant opened) {
    Instant now = environment.now();
    // A stream that stayed open this long was healthy, even if it delivered no message.
    boolean wasHealthy = Duration.between(opened, now).compareTo(DEFAULT_TIMEOUT) > 0;
    if (lostAt == null || wasHealthy) {
      lostAt = now;
      notices.accept(
          "Lost the gateway; trying again for up to " + ProtoTimes.describe(timeout) + ".");
    }
    if (Duration.between(lostAt, now).compareTo(timeout) >= 0) throw failure;
    try {
      Thread.sleep(RETRY_DELAY.toMillis());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw failure;
    }
  }
}
