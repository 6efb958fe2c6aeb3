package dev.muster.agent.network;

import com.google.common.collect.Sets;
import dev.muster.agent.network.plan.KeepAliveRules;
import io.vertx.core.Context;
import java.io.IOException;
import java.time.Duration;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Installs the {@link KeepAliveRules} in the kernel while any task drains. They have their own
 * table, because they would slow down the main ruleset and make older kernels reject it. Use it
 * from one event loop.
 */
final class KeepAliveDrain {
  private static final Logger LOG = LoggerFactory.getLogger(KeepAliveDrain.class);
  // A task without open connections stops within this delay, and so never needs the rules.
  private static final Duration DELAY = Duration.ofSeconds(1);

  private static final Duration RETRY_DELAY = Duration.ofSeconds(10);

  /** Runs one nft transaction. Blocks. */
  interface Nft {
    void run(String transaction) throws IOException;
  }

  private final Context context;
  private final Nft nft;
  private final Duration retryDelay;
  private String table = "";
  private Set<String> wanted = Set.of();
  // Null if unknown: after a failure, and at first, since the previous agent may have left rules.
  private @Nullable Set<String> applied;
  // What nft last failed to apply, until it is time to retry. An old kernel always fails.
  private @Nullable Set<String> failed;
  private boolean busy;
  private boolean warned;
  private boolean closed;

  KeepAliveDrain(Context context) {
    this(context, rules -> NetworkToolRunner.pipe(rules, "nft --file -"), RETRY_DELAY);
  }

  KeepAliveDrain(Context context, Nft nft, Duration retryDelay) {
    this.context = context;
    this.nft = nft;
    this.retryDelay = retryDelay;
  }

  /** Sets the addresses of the draining tasks. */
  void setDraining(String clusterId, Set<String> draining) {
    table = "muster_" + clusterId + "_drain";
    wanted = draining;
    reconcile();
  }

  /** Whether the kernel holds none of these rules. */
  boolean isKernelClean() {
    return !busy && wanted.isEmpty() && wanted.equals(applied);
  }

  void close() {
    closed = true;
  }

  private void reconcile() {
    if (busy || closed || wanted.equals(applied) || wanted.equals(failed)) return;
    busy = true;
    Set<String> earlier = wanted;
    if (wanted.isEmpty()) apply(wanted);
    else after(DELAY, () -> apply(Set.copyOf(Sets.intersection(earlier, wanted))));
  }

  private void apply(Set<String> draining) {
    if (closed || draining.equals(applied)) {
      finish(draining);
      return;
    }
    String name = table;
    context
        .executeBlocking(
            () -> {
              nft.run(KeepAliveRules.of(name, draining));
              return draining;
            },
            false)
        .onSuccess(this::finish)
        .onFailure(cause -> retryLater(draining, cause));
  }

  private void finish(@Nullable Set<String> inKernel) {
    applied = inKernel;
    busy = false;
    reconcile();
  }

  private void retryLater(Set<String> draining, Throwable cause) {
    warn(cause);
    failed = draining;
    after(
        retryDelay,
        () -> {
          failed = null;
          reconcile();
        });
    finish(null);
  }

  private void after(Duration delay, Runnable action) {
    context.owner().setTimer(delay.toMillis(), fired -> action.run());
  }

  private void warn(Throwable cause) {
    if (warned) return;
    warned = true;
    // Truncated, because nft repeats its error for every rule.
    LOG.warn(
        "Cannot ask keep-alive clients to leave draining tasks, which takes Linux 5.16 and"
            + " nftables 1.0.1: {}",
        String.format("%.200s", cause.getMessage()));
  }
}
