package dev.muster.cli.client;

import dev.muster.rules.ProtoTimes;
import java.io.IOException;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Connects to gateways in order. When a gateway is slow to answer, the next one is tried in parallel, so a dead gateway delays a command only briefly.
 */
final class GatewayDialer {
  private static final Duration HEAD_START = Duration.ofSeconds(1);

  // The JDK's connect timeout excludes the TLS handshake, where a frozen gateway would block us.
  private static final Duration CONNECT_TIME = Duration.ofSeconds(10);

  private record Attempt(RestCall call, @Nullable IOException fault) {}

  private final Deque<RestCall> untried;
  private final List<RestCall> pending = new ArrayList<>();
  private final BlockingQueue<Attempt> ended = new LinkedBlockingQueue<>();
  private final BiConsumer<RestCall, IOException> faults;

  GatewayDialer(List<RestCall> calls, BiConsumer<RestCall, IOException> faults) {
    untried = new ArrayDeque<>(calls);
    this.faults = faults;
  }

  /**
   * Returns the next call that has connected, with nothing sent yet. Empty when none is left.
   */
  Optional<RestCall> next() {
    while (!untried.isEmpty() || !pending.isEmpty()) {
      if (!untried.isEmpty()) begin(untried.remove());
      Duration patience = untried.isEmpty() ? CONNECT_TIME : HEAD_START;
      Attempt attempt = await(patience);
      if (attempt != null) {
        pending.remove(attempt.call());
        if (attempt.fault() == null) return Optional.of(attempt.call());
        faults.accept(attempt.call(), attempt.fault());
      } else if (untried.isEmpty()) {
        pending.forEach(
            call ->
                faults.accept(
                    call,
                    new SocketTimeoutException(
                        "no answer within " + ProtoTimes.describe(patience))));
        pending.clear();
      }
    }
    return Optional.empty();
  }

  private void begin(RestCall call) {
    pending.add(call);
    var thread = new Thread(() -> ended.add(connect(call)), "connect");
    thread.setDaemon(true);
    thread.start();
  }

  private static Attempt connect(RestCall call) {
    try {
      call.connect();
      return new Attempt(call, null);
    } catch (IOException e) {
      return new Attempt(call, e);
    } catch (RuntimeException e) {
      return new Attempt(call, new IOException(e));
    }
  }

  private @Nullable Attempt await(Duration patience) {
    try {
      return ended.poll(patience.toMillis(), TimeUnit.MILLISECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return null;
    }
  }
}
