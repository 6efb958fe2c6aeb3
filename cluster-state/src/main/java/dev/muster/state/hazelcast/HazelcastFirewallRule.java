package dev.muster.state.hazelcast;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.muster.rules.ObjectNames;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.security.SecureRandom;
import java.util.concurrent.ExecutionException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * An nftables rule that keeps the host's other users away from Hazelcast's loopback addresses,
 * since Hazelcast's free edition has no authentication. It needs nftables and the right to use it.
 */
public final class HazelcastFirewallRule implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(HazelcastFirewallRule.class);

  // The shell outlives this process just long enough to remove the rule, even after kill -9.
  private static final String HELPER_SCRIPT =
      """
      PATH=$PATH:/usr/local/sbin:/usr/sbin:/sbin
      nft "table ip $1 { chain output { type filter hook output priority -300; \
      ip daddr $2 meta skuid != $(id -u) counter reject; }; }" || exit
      trap '' HUP INT TERM
      echo up
      read -r end
      nft delete table ip "$1"
      """;

  private final @Nullable Process helper;

  private HazelcastFirewallRule(@Nullable Process helper) {
    this.helper = helper;
  }

  /** Blocks until the rule is installed. If it cannot be, logs why and carries on without it. */
  public static HazelcastFirewallRule install(String cluster) {
    String range = new HazelcastLoopbackAddresses(cluster).range();
    String table = "mufence_" + ObjectNames.newId(new SecureRandom());
    String output;
    try {
      Process helper =
          new ProcessBuilder("sh", "-c", HELPER_SCRIPT, "muster-firewall", table, range)
              .redirectErrorStream(true)
              .start();
      output = helper.inputReader(StandardCharsets.UTF_8).readLine();
      if ("up".equals(output)) return new HazelcastFirewallRule(helper);
    } catch (IOException e) {
      output = e.getMessage();
    }
    LOG.info(
        "Other users of this host can reach Hazelcast, since no nftables rule could be made: {}",
        output);
    return new HazelcastFirewallRule(null);
  }

  @Override
  public void close() {
    if (helper == null) return;
    try {
      helper.getOutputStream().close();
      Uninterruptibles.getUninterruptibly(helper.onExit());
    } catch (IOException | ExecutionException e) {
      LOG.debug("The shell that removes the nftables rule did not end cleanly", e);
    }
  }
}
