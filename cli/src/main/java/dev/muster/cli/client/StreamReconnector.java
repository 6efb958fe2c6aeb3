package dev.muster.cli.client;

import dev.muster.api.v1.Cluster;
import dev.muster.api.v1.GetClusterRequest;
import dev.muster.cli.CommandEnvironment;
import dev.muster.cli.CommandException;
import dev.muster.rest.RestRoute;
import dev.muster.rules.ProtoTimes;
import java.time.Duration;
import java.time.Instant;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Reopens a stream when its connection is lost, so that a command survives a gateway restart.
 */
public final class StreamReconnector {
  /**
   * Long enough for a gateway's process to restart.
   */
  public static final Duration PATIENCE = Duration.ofMinutes(1);

  private static final Duration PAUSE = Duration.ofMillis(250);

  private final CommandEnvironment shell;
  private final Duration patience;
  private final Consumer<String> notices;
  private @Nullable Instant lostAt;

  public StreamReconnector(CommandEnvironment shell, Duration patience, Consumer<String> notices) {
    this.shell = shell;
    this.patience = patience;
    this.notices = notices;
  }

  /**
   * Checks first that the cluster answers, so that an unreachable cluster is reported at once and not retried.
   */
  public static StreamReconnector ofRunning(CommandEnvironment shell, GatewayClient gateway) {
    gateway.call(
        RestRoute.GET_CLUSTER,
        GetClusterRequest.getDefaultInstance(),
        Cluster.getDefaultInstance());
    return new StreamReconnector(shell, PATIENCE, shell::tell);
  }

  /**
   * Runs the stream until it ends normally. Throws its last failure if reconnecting times out.
   */
  public void run(Runnable stream) {
    while (true) {
      Instant opened = shell.clock().instant();
      try {
        stream.run();
        return;
      } catch (DisconnectedException lost) {
        bear(lost, opened);
      } catch (ErrorResponseException refusal) {
        if (!refusal.passing()) throw refusal;
        bear(refusal, opened);
      }
    }
  }

  /**
   * Call this on each message, so that the next disconnection gets a full timeout.
   */
  public void heard() {
    lostAt = null;
  }

  private void bear(CommandException loss, Instant opened) {
    Instant now = shell.clock().instant();
    // A stream that stayed open this long was healthy, even if it delivered no message.
    boolean lasted = Duration.between(opened, now).compareTo(PATIENCE) > 0;
    if (lostAt == null || lasted) {
      lostAt = now;
      notices.accept(
          "Lost the gateway; trying again for up to " + ProtoTimes.describe(patience) + ".");
    }
    if (Duration.between(lostAt, now).compareTo(patience) >= 0) throw loss;
    try {
      Thread.sleep(PAUSE.toMillis());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw loss;
    }
  }
}
