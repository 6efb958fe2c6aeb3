package dev.muster.agent.network;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.muster.agent.network.plan.KeepAliveRules;
import io.vertx.core.Context;
import io.vertx.core.Vertx;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class KeepAliveDrainTest {
  private static final Set<String> DRAINING = Set.of("192.0.2.3");
  private static final String INSTALL = KeepAliveRules.of("muster_c_drain", DRAINING);
  private static final String DELETE = KeepAliveRules.of("muster_c_drain", Set.of());

  private final Vertx vertx = Vertx.vertx();
  private final Context context = vertx.getOrCreateContext();
  private final List<String> runs = new CopyOnWriteArrayList<>();
  private final AtomicInteger failuresLeft = new AtomicInteger();

  @AfterEach
  void close() {
    vertx.close().await();
  }

  @Test
  void aFailedInstallationIsRetried() {
    failuresLeft.set(1);
    setDraining(drain(Duration.ofMillis(10)), DRAINING);

    await().until(() -> runs.equals(List.of(INSTALL, INSTALL)));
  }

  @Test
  void theKernelIsNotCleanUntilTheRulesAreDeleted() {
    failuresLeft.set(Integer.MAX_VALUE);
    KeepAliveDrain drain = drain(Duration.ofMillis(10));
    setDraining(drain, Set.of());

    await().until(() -> runs.size() > 2);
    assertThat(isClean(drain)).isFalse();

    failuresLeft.set(0);
    await().until(() -> isClean(drain));
    assertThat(runs).containsOnly(DELETE);
  }

  @Test
  void theEndOfADrainDoesNotWaitForTheRetry() {
    failuresLeft.set(1);
    KeepAliveDrain drain = drain(Duration.ofHours(1));
    setDraining(drain, DRAINING);
    await().until(() -> !runs.isEmpty());

    setDraining(drain, Set.of());

    await().until(() -> isClean(drain));
    assertThat(runs).containsExactly(INSTALL, DELETE);
  }

  private KeepAliveDrain drain(Duration retryDelay) {
    return new KeepAliveDrain(context, this::nft, retryDelay);
  }

  private void nft(String transaction) throws IOException {
    runs.add(transaction);
    if (failuresLeft.getAndDecrement() > 0) throw new IOException("nft: out of memory");
  }

  private void setDraining(KeepAliveDrain drain, Set<String> addresses) {
    context.runOnContext(turn -> drain.setDraining("c", addresses));
  }

  private boolean isClean(KeepAliveDrain drain) {
    return CompletableFuture.supplyAsync(
            drain::isKernelClean, work -> context.runOnContext(turn -> work.run()))
        .join();
  }
}
