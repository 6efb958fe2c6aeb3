package dev.muster.agent.network;

import dev.muster.agent.network.plan.FirewallTable;
import java.io.IOException;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Maintains the rules that let a cluster's traffic through the engine's and the host's firewalls,
 * in iptables and in nftables. {@link FirewallTable} decides which rules are needed, and where.
 */
final class HostFirewall {
  private static final Logger LOG = LoggerFactory.getLogger(HostFirewall.class);

  private final String owner;
  private Set<String> loggedErrors = Set.of();

  /** The owner is the prefix of each rule's comment, which identifies the cluster's rules. */
  HostFirewall(String owner) {
    this.owner = owner;
  }

  /**
   * Adds or removes the rules. Returns whether the engine's firewall was found: the kernel can
   * carry published ports only if that firewall lets redirected connections through.
   */
  boolean reconcile(boolean open) throws IOException {
    if (NetworkToolRunner.find("iptables").isEmpty()) return reconcileNftables(open, true);
    FirewallTable filter;
    try {
      filter = IptablesEditor.read();
    } catch (IOException e) {
      // The operator wrote the filter table with nft, and iptables cannot read it.
      if (String.valueOf(e.getMessage()).contains("incompatible"))
        return reconcileNftables(open, false);
      throw e;
    }
    IptablesEditor.apply(filter.edits(owner, open), owner);
    boolean engineUsesNftables = reconcileNftables(open, true);
    return engineUsesNftables || filter.isEngineTable();
  }

  /**
   * Only logs errors: a table that cannot be edited may block nothing, so networks can go ahead.
   */
  private boolean reconcileNftables(boolean open, boolean withIptables) {
    Set<String> errors = new HashSet<>();
    List<NftablesEditor> tables = List.of();
    try {
      tables = NftablesEditor.tables(withIptables);
    } catch (IOException e) {
      errors.add("Cannot list the firewall's tables: " + e.getMessage());
    }
    boolean engineFirewallFound = false;
    for (NftablesEditor table : tables) {
      try {
        FirewallTable read = table.read();
        table.apply(read.edits(owner, open), owner);
        engineFirewallFound |= read.isEngineTable();
      } catch (IOException e) {
        errors.add("Cannot edit the firewall's table " + table.name() + ": " + e.getMessage());
      }
    }
    errors.stream().filter(error -> !loggedErrors.contains(error)).forEach(LOG::warn);
    loggedErrors = errors;
    return engineFirewallFound;
  }
}
