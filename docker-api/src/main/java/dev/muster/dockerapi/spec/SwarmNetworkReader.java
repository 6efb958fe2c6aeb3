package dev.muster.dockerapi.spec;

import dev.muster.api.v1.NetworkSpec;
import dev.muster.model.ApiException;
import dev.muster.model.command.SingleServicePlanner;
import dev.muster.rules.MusterLabels;
import dev.muster.rules.OverlayConstants;
import dev.muster.store.v1.SwarmNetwork;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Converts a Docker network request to Muster's spec. */
public final class SwarmNetworkReader {
  private SwarmNetworkReader() {}

  /** Whether the request is for a cluster network rather than a network of one engine. */
  public static boolean isClusterNetwork(SwarmNetwork sent) {
    return sent.getDriver().equals("overlay")
        || sent.getScope().equals("swarm")
        || (sent.getDriver().equals("bridge") && sent.containsLabels(MusterLabels.STACK));
  }

  /** Throws an {@link ApiException} if Muster cannot provide such a network. */
  public static NetworkSpec read(SwarmNetwork sent) {
    String prefix = "network " + sent.getName() + ": ";
    if (!Set.of("overlay", "bridge", "").contains(sent.getDriver()))
      throw ApiException.invalid(
          prefix + "the driver " + sent.getDriver() + " cannot span hosts; use overlay");
    if (sent.getConfigOnly() || !sent.getConfigFrom().getNetwork().isEmpty())
      throw ApiException.invalid(
          prefix + "a network of the cluster takes no settings from another");
    if (sent.getIngress() && !sent.getName().equals(SingleServicePlanner.INGRESS_NETWORK))
      throw ApiException.invalid(
          prefix + "the ingress network must be named " + SingleServicePlanner.INGRESS_NETWORK);

    SwarmNetwork.Pool pool =
        sent.getIpam().getConfigList().stream()
            .filter(each -> !each.getSubnet().contains(":"))
            .findFirst()
            .orElse(SwarmNetwork.Pool.getDefaultInstance());
    Map<String, String> labels = sent.getLabelsMap();
    return NetworkSpec.newBuilder()
        .setName(sent.getName())
        .setInternal(sent.getInternal())
        .setAttachable(sent.getAttachable())
        .setMtu(mtu(prefix, sent))
        .setEncrypted(
            !sent.getOptionsOrDefault(OverlayConstants.ENCRYPTED_OPTION, "false")
                .equalsIgnoreCase("false"))
        .putAllLabels(SwarmSpecReader.withoutStack(SwarmSpecReader.stack(labels), labels))
        .setSubnet(pool.getSubnet())
        .setGateway(pool.getGateway())
        .setIpRange(pool.getIpRange())
        .build();
  }

  private static int mtu(String prefix, SwarmNetwork sent) {
    if (!sent.containsOptions(OverlayConstants.MTU_OPTION)) return 0;
    try {
      return OverlayConstants.parseMtu(sent.getOptionsOrThrow(OverlayConstants.MTU_OPTION));
    } catch (IllegalArgumentException error) {
      throw ApiException.invalid(prefix + error.getMessage());
    }
  }

  /** One warning for each field that has no effect, or that Muster does not know. */
  public static List<String> warnings(SwarmNetwork sent, List<String> unknownFields) {
    List<String> warnings = new ArrayList<>();
    SwarmNetwork.Addresses ipam = sent.getIpam();

    if (sent.getEnableIpv6() || (sent.hasEnableIpv4() && !sent.getEnableIpv4()))
      warnings.add("it has IPv4 addresses, and no others");
    if (!Set.of(OverlayConstants.MTU_OPTION, OverlayConstants.ENCRYPTED_OPTION)
        .containsAll(sent.getOptionsMap().keySet()))
      warnings.add(
          "Options have no effect, except for the MTU and encrypted: Muster sets them itself");
    boolean onlyASubnet =
        Set.of("", "default").contains(ipam.getDriver())
            && ipam.getOptionsCount() == 0
            && ipam.getConfigCount() <= 1
            && ipam.getConfigList().stream()
                .allMatch(
                    pool ->
                        pool.getAuxiliaryAddressesCount() == 0 && !pool.getSubnet().contains(":"));
    if (!onlyASubnet)
      warnings.add(
          "of IPAM only the first IPv4 subnet counts, with its gateway and range: Muster hands out the addresses");
    unknownFields.forEach(field -> warnings.add(field + " is not known, and is left out"));
    return warnings.stream().map(text -> "network " + sent.getName() + ": " + text).toList();
  }
}
