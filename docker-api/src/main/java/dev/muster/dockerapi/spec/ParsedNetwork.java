package dev.muster.dockerapi.spec;

import dev.muster.api.v1.NetworkSpec;
import dev.muster.model.ApiException;
import dev.muster.model.command.SingleServicePlanner;
import dev.muster.rules.MusterLabels;
import dev.muster.rules.OverlayConstants;
import dev.muster.store.v1.SwarmNetwork;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/**
 * A Docker network request, converted to Muster's spec.
 *
 * @param stack empty if the network belongs to no stack
 * @param warnings one for each field that has no effect
 */
public record ParsedNetwork(String stack, NetworkSpec spec, List<String> warnings) {
  /** Whether the request is for a cluster network rather than a network of one engine. */
  public static boolean isClusterNetwork(SwarmNetwork sent) {
    return sent.getDriver().equals("overlay")
        || sent.getScope().equals("swarm")
        || (sent.getDriver().equals("bridge") && sent.containsLabels(MusterLabels.STACK));
  }

  /**
   * Converts the request. Throws an {@link ApiException} if Muster cannot provide such a network.
   *
   * @param unknownFields the JSON fields that are not in Muster's schema of Docker's network
   */
  public static ParsedNetwork read(SwarmNetwork sent, List<String> unknownFields) {
    String prefix = "network " + sent.getName() + ": ";
    if (!Set.of("overlay", "bridge", "").contains(sent.getDriver()))
      throw ApiException.invalid(
          prefix + "the driver " + sent.getDriver() + " cannot span hosts; use overlay");
    if (!sent.getOptionsOrDefault("encrypted", "false").equalsIgnoreCase("false"))
      throw ApiException.invalid(
          prefix
              + "Muster does not encrypt traffic between nodes; leave the option out only if their link is private or encrypted already");
    if (sent.getConfigOnly() || !sent.getConfigFrom().getNetwork().isEmpty())
      throw ApiException.invalid(
          prefix + "a network of the cluster takes no settings from another");
    if (sent.getIngress() && !sent.getName().equals(SingleServicePlanner.INGRESS_NETWORK))
      throw ApiException.invalid(
          prefix + "the ingress network must be named " + SingleServicePlanner.INGRESS_NETWORK);

    String stack = sent.getLabelsOrDefault(MusterLabels.STACK, "");
    List<SwarmNetwork.Pool> pools = sent.getIpam().getConfigList();
    NetworkSpec spec =
        NetworkSpec.newBuilder()
            .setName(sent.getName())
            .setInternal(sent.getInternal())
            .setMtu(mtu(prefix, sent))
            .putAllLabels(SwarmSpecReader.withoutStack(stack, sent.getLabelsMap()))
            .setSubnet(
                pools.stream()
                    .map(SwarmNetwork.Pool::getSubnet)
                    .filter(subnet -> !subnet.contains(":"))
                    .findFirst()
                    .orElse(""))
            .build();
    List<String> warnings = ignoredFieldWarnings(sent);
    unknownFields.forEach(field -> warnings.add(field + " is not known, and is left out"));
    return new ParsedNetwork(
        stack, spec, warnings.stream().map(warning -> prefix + warning).toList());
  }

  private static int mtu(String prefix, SwarmNetwork sent) {
    if (!sent.containsOptions(OverlayConstants.MTU_OPTION)) return 0;
    try {
      return OverlayConstants.parseMtu(sent.getOptionsOrThrow(OverlayConstants.MTU_OPTION));
    } catch (IllegalArgumentException error) {
      throw ApiException.invalid(prefix + error.getMessage());
    }
  }

  private static List<String> ignoredFieldWarnings(SwarmNetwork sent) {
    List<String> warnings = new ArrayList<>();
    SwarmNetwork.Addresses ipam = sent.getIpam();
    if (sent.getAttachable()) warnings.add("Attachable has no effect: only services can join it");
    if (sent.getEnableIpv6() || (sent.hasEnableIpv4() && !sent.getEnableIpv4()))
      warnings.add("it has IPv4 addresses, and no others");
    if (!Set.of(OverlayConstants.MTU_OPTION).containsAll(sent.getOptionsMap().keySet()))
      warnings.add("Options have no effect, except for the MTU: Muster sets them itself");
    boolean onlyASubnet =
        Set.of("", "default").contains(ipam.getDriver())
            && ipam.getOptionsCount() == 0
            && ipam.getConfigCount() <= 1
            && ipam.getConfigList().stream()
                .allMatch(
                    pool -> pool.getAllFields().size() <= 1 && !pool.getSubnet().contains(":"));
    if (!onlyASubnet)
      warnings.add("of IPAM only the first IPv4 subnet counts: Muster hands out the addresses");
    return warnings;
  }
}
