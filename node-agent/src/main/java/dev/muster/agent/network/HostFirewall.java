package dev.muster.agent.network;

import dev.muster.agent.network.plan.FirewallTable;
import java.io.IOException;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps the rules that let a cluster's traffic through the engine's and the host's firewalls, in
 * iptables and in nftables. {@link FirewallTable} decides which are needed, and where.
 */
final class HostFirewall {
  private static final Logger LOG = LoggerFactory.getLogger(HostFirewall.class);

  private final String owner;
  private Set<String> complaints = Set.of();

  /** The owner begins the comment on each rule. */
  HostFirewall(String owner) {
    this.owner = owner;
  }

  /**
   * Adds the rules, or removes them. Says whether it has found the engine's firewall, which must
   * let redirected connections through if the kernel is to carry published ports.
   */
  boolean keep(boolean open) throws IOException {
    if (NetworkTools.find("iptables").isEmpty()) return keepInNftables(open, true);
    FirewallTable filter;
    try {
      filter = IptablesEditor.read();
    } catch (IOException e) {
      // The operator has written a table of that name with nft.
      if (String.valueOf(e.getMessage()).contains("incompatible"))
        return keepInNftables(open, false);
      throw e;
    }
    IptablesEditor.apply(filter.edits(owner, open), owner);
    boolean engineUsesNftables = keepInNftables(open, true);
    return engineUsesNftables || filter.isEngines();
  }

  /** A table that cannot be edited may block nothing, so it does not stop the node's networks. */
  private boolean keepInNftables(boolean open, boolean withIptables) {
    Set<String> found = new HashSet<>();
    List<NftablesEditor> tables = List.of();
    try {
      tables = NftablesEditor.tables(withIptables);
    } catch (IOException e) {
      found.add("Cannot list the firewall's tables: " + e.getMessage());
    }
    boolean engines = false;
    for (NftablesEditor table : tables) {
      try {
        FirewallTable read = table.read();
        table.apply(read.edits(owner, open), owner);
        engines |= read.isEngines();
      } catch (IOException e) {
        found.add("Cannot edit the firewall's table " + table.name() + ": " + e.getMessage());
      }
    }
    found.stream().filter(news -> !complaints.contains(news)).forEach(LOG::warn);
    complaints = found;
    return engines;
  }
}
