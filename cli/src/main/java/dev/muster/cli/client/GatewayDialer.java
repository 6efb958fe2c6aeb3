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
 * Connects to gateways in order. When a gateway is slow to answer, the next one is tried in
 * parallel, so a dead gateway delays a command only briefly.
 */
final class GatewayDialer {
  private static final Duration HEAD_START = Duration.ofSeconds(1);

  // The JDK's connect timeout excludes the TLS handshake, where a frozen gateway would block us.
  private static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(10);

  private record Attempt(RestCall call, @Nullable IOException error) {}

  private final Deque<RestCall> untried;
  private final List<RestCall> pending = new ArrayList<>();
  private final BlockingQueue<Attempt> finished = new LinkedBlockingQueue<>();
  private final BiConsumer<RestCall, IOException> onError;

  GatewayDialer(List<RestCall> calls, BiConsumer<RestCall, IOException> onError) {
    untried = new ArrayDeque<>(calls);
    this.onError = onError;
  }

  /** Returns the next call that has connected, with nothing sent yet. Empty when none is left. */
  Optional<RestCall> next() {
    while (!untried.isEmpty() || !pending.isEmpty()) {
      if (!untried.isEmpty()) startConnecting(untried.remove());
      Duration timeout = untried.isEmpty() ? CONNECT_TIMEOUT : HEAD_START;
      Attempt attempt = await(timeout);
      if (attempt != null) {
        pending.remove(attempt.call());
        if (attempt.error() == null) return Optional.of(attempt.call());
        onError.accept(attempt.call(), attempt.error());
      } else if (untried.isEmpty()) {
        var error = new SocketTimeoutException("no answer within " + ProtoTimes.describe(timeout));
        pending.forEach(call -> onError.accept(call, error));
        pending.clear();
      }
    }
    return Optional.empty();
  }

  private void startConnecting(RestCall call) {
    pending.add(call);
    var thread = new Thread(() -> finished.add(connect(call)), "connect");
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

  private @Nullable Attempt await(Duration timeout) {
    try {
      return finished.poll(timeout.toMillis(), TimeUnit.MILLISECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return null;
    }
  }
}
