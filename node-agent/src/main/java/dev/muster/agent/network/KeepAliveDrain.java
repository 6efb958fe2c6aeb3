package dev.muster.agent.network;

import com.google.common.collect.Sets;
import dev.muster.agent.network.plan.KeepAliveRules;
import io.vertx.core.Context;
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

  private final Context context;
  private String table = "";
  private Set<String> wanted = Set.of();
  // Null at first, since the previous agent may have left rules from a drain.
  private @Nullable Set<String> applied;
  private boolean busy;
  private boolean warned;
  private boolean closed;

  KeepAliveDrain(Context context) {
    this.context = context;
  }

  /** Sets the addresses of the draining tasks. */
  void setDraining(String clusterId, Set<String> draining) {
    table = "muster_" + clusterId + "_drain";
    wanted = draining;
    reconcile();
  }

  /** Whether the kernel holds none of these rules. */
  boolean isKernelClean() {
    return !busy && wanted.isEmpty();
  }

  void close() {
    closed = true;
  }

  private void reconcile() {
    if (busy || closed || wanted.equals(applied)) return;
    busy = true;
    Set<String> earlier = wanted;
    if (wanted.isEmpty()) apply(wanted);
    else
      context
          .owner()
          .setTimer(
              DELAY.toMillis(), fired -> apply(Set.copyOf(Sets.intersection(earlier, wanted))));
  }

  private void apply(Set<String> draining) {
    if (closed || draining.equals(applied)) {
      finish(draining);
      return;
    }
    String name = table;
    context
        .executeBlocking(
            () -> NetworkTools.run(KeepAliveRules.of(name, draining), "nft", "--file", "-"), false)
        .onFailure(this::warn)
        .onComplete(done -> finish(draining));
  }

  private void finish(Set<String> draining) {
    applied = draining;
    busy = false;
    reconcile();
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
