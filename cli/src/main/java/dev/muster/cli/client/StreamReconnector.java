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

/** Sees a stream through a restart of the gateway, by opening it again. */
public final class StreamReconnector {
  /** Time for a gateway's process to come back. */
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

  /** Patience is for a cluster that was there. One that never was is reported at once. */
  public static StreamReconnector ofRunning(CommandEnvironment shell, GatewayClient gateway) {
    gateway.call(
        RestRoute.GET_CLUSTER,
        GetClusterRequest.getDefaultInstance(),
        Cluster.getDefaultInstance());
    return new StreamReconnector(shell, PATIENCE, shell::tell);
  }

  /** Runs the stream until it ends by itself. When patience runs out, throws its last failure. */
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

  /** The stream has delivered, so a further loss is a new one. */
  public void heard() {
    lostAt = null;
  }

  private void bear(CommandException loss, Instant opened) {
    Instant now = shell.clock().instant();
    // A stream that stayed open for long was sound, though it had nothing to say.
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
