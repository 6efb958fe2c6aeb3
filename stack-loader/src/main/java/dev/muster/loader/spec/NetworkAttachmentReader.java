package dev.muster.loader.spec;

import dev.muster.api.v1.NetworkAttachment;
import dev.muster.api.v1.NetworkSpec;
import dev.muster.loader.schema.KeyDefinition;
import dev.muster.loader.values.ConfigValue;
import dev.muster.rules.ResourceNames;
import dev.muster.rules.Subnet;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;

/** Reads which networks each service joins, with its aliases and fixed addresses. */
final class NetworkAttachmentReader {
  static final Set<String> BUILT_IN_NETWORKS = Set.of("host", "bridge", "none");
  private static final Pattern ALIAS = Pattern.compile("[^\\s\\p{Cc}]{1,253}");

  private final TopLevelNetworks networks;
  private final Map<String, NetworkSpec> owned = new LinkedHashMap<>();
  private final Map<String, String> addressOwners = new HashMap<>();

  NetworkAttachmentReader(TopLevelNetworks networks) {
    this.networks = networks;
  }

  /** The networks that the stack must create: those used by a service so far, and not external. */
  Collection<NetworkSpec> owned() {
    return owned.values();
  }

  List<NetworkAttachment> attachments(String shortName, ConfigValue service) {
    Map<String, NetworkAttachment.Builder> joined = new LinkedHashMap<>();
    service.read(
        "networks",
        all ->
            all.normalized(KeyDefinition.MergeRule.NAMES)
                .forEachField((key, use) -> join(shortName, networks.get(key, use), use, joined)));
    service.readUnlessEmpty("network_mode", mode -> mode(mode, joined));
    if (joined.isEmpty())
      attach(shortName, networks.get(TopLevelNetworks.DEFAULT, service), joined);
    service.readUnlessEmpty("container_name", name -> containerName(name, joined.values()));
    for (String own : BUILT_IN_NETWORKS.stream().sorted().filter(joined::containsKey).toList()) {
      if (joined.size() > 1) service.error("a service on '" + own + "' can be on no other network");
    }
    return joined.values().stream().map(NetworkAttachmentReader::buildWithDistinctAliases).toList();
  }

  // Makes "container_name" a network alias, because under Compose other containers can reach the
  // service by that name.
  private static void containerName(
      ConfigValue name, Collection<NetworkAttachment.Builder> joined) {
    String alias = alias(name, name.text());
    joined.stream()
        .filter(attachment -> attachment.getAliasesCount() > 0)
        .forEach(attachment -> attachment.addAliases(alias));
    name.warn("only a name on the service's networks; each container is named after its task");
  }

  private static NetworkAttachment buildWithDistinctAliases(NetworkAttachment.Builder attachment) {
    List<String> aliases = attachment.getAliasesList().stream().distinct().toList();
    return attachment.clearAliases().addAllAliases(aliases).build();
  }

  private void join(
      String shortName,
      TopLevelNetworks.Network network,
      ConfigValue use,
      Map<String, NetworkAttachment.Builder> joined) {
    NetworkAttachment.Builder attachment = attach(shortName, network, joined);
    if (BUILT_IN_NETWORKS.contains(attachment.getNetwork())) {
      for (String key : List.of("aliases", "ipv4_address")) {
        use.read(key, given -> given.warn("ignored on the engine's own networks"));
      }
      return;
    }
    use.read(
        "aliases",
        list -> list.forEachItem(item -> attachment.addAliases(alias(item, item.text()))));
    use.readUnlessEmpty(
        "ipv4_address", address -> attachment.setAddress(address(shortName, network, address)));
  }

  private NetworkAttachment.Builder attach(
      String shortName,
      TopLevelNetworks.Network network,
      Map<String, NetworkAttachment.Builder> joined) {
    String name = network.spec().getName();
    if (!network.external()) owned.put(name, network.spec());
    NetworkAttachment.Builder attachment =
        joined.computeIfAbsent(name, key -> NetworkAttachment.newBuilder().setNetwork(name));
    if (!BUILT_IN_NETWORKS.contains(name)) attachment.addAliases(shortName);
    return attachment.setExternal(network.external());
  }

  private String address(String shortName, TopLevelNetworks.Network network, ConfigValue from) {
    String text = from.text();
    long address =
        Subnet.address(text)
            .orElseThrow(() -> from.invalid("'" + text + "' is not an IPv4 address"));
    String subnet = network.spec().getSubnet();
    if (!network.external() && subnet.isEmpty()) {
      throw from.invalid("a fixed address needs the network's subnet, under its 'ipam.config'");
    }
    if (!network.external() && !Subnet.parse(subnet).isHostAddress(address)) {
      throw from.invalid(text + " is not a host's address in " + subnet);
    }
    String owner = addressOwners.putIfAbsent(network.spec().getName() + " " + text, shortName);
    if (owner != null) throw from.invalid("'" + owner + "' has the address " + text + " already");
    return text;
  }

  private static void mode(ConfigValue mode, Map<String, NetworkAttachment.Builder> joined) {
    String name = mode.text().equals("default") ? "bridge" : mode.text();
    if (name.startsWith("service:") || name.startsWith("container:")) {
      throw mode.invalid(
          "'"
              + name
              + "' is not supported, as the two may run on different nodes; put both on a network,"
              + " with 'internal: true' to keep traffic in");
    }
    if (!joined.isEmpty())
      throw mode.invalid("the service also has 'networks'; keep one of the two");
    if (!ResourceNames.isValid(name))
      throw mode.invalid("'" + name + "' is not host, bridge or none");
    // Treat the name as an existing network, whether the engine's own or any other.
    joined.put(name, NetworkAttachment.newBuilder().setNetwork(name).setExternal(true));
  }

  static String alias(ConfigValue at, String alias) {
    if (ALIAS.matcher(alias).matches()) return alias;
    throw at.invalid("'" + alias + "' is not a host name");
  }
}
