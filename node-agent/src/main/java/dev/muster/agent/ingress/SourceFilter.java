package dev.muster.agent.ingress;

import io.netty.handler.ipfilter.IpFilterRuleType;
import io.netty.handler.ipfilter.IpSubnetFilterRule;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.function.Predicate;

/**
 * Decides whether a client may use one of the proxy's ports. The kernel's rules usually have
 * decided already, but an agent may lack the right to set them.
 */
final class SourceFilter {
  private final List<IpSubnetFilterRule> ranges;
  private final Predicate<String> isNode;

  /** With no range, every client may. The host itself and the other nodes always may. */
  SourceFilter(List<String> ranges, Predicate<String> isNode) {
    this.ranges =
        ranges.stream()
            .map(range -> new IpSubnetFilterRule(range, IpFilterRuleType.ACCEPT))
            .toList();
    this.isNode = isNode;
  }

  boolean admits(InetSocketAddress client, InetSocketAddress local) {
    return ranges.isEmpty()
        || ranges.stream().anyMatch(range -> range.matches(client))
        || client.getAddress().isLoopbackAddress()
        || client.getAddress().equals(local.getAddress())
        || isNode.test(client.getAddress().getHostAddress());
  }
}
