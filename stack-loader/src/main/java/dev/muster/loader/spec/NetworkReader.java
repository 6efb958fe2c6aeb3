package dev.muster.loader.spec;

import static dev.muster.loader.diagnostics.SpellingSuggestion.undeclared;

import dev.muster.api.v1.NetworkAttachment;
import dev.muster.api.v1.NetworkSpec;
import dev.muster.loader.schema.MergeRule;
import dev.muster.loader.values.YamlCursor;
import dev.muster.rules.AddressPool;
import dev.muster.rules.ObjectNames;
import dev.muster.rules.OverlayConstants;
import dev.muster.rules.Subnet;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;

/**
 * Reads the stack's networks, the implicit "default" among them, and which of them each service
 * joins, with its aliases and fixed addresses.
 */
final class NetworkReader {
  static final Set<String> BUILT_IN_NETWORKS = Set.of("host", "bridge", "none");
  private static final Pattern ALIAS = Pattern.compile("[^\\s\\p{Cc}]{1,253}");
  private static final String DEFAULT = "default";
  private static final Set<String> DRIVERS = Set.of("overlay", "bridge", "default", "");

  private record Network(NetworkSpec spec, boolean external) {}

  private final Map<String, NetworkSpec> owned = new LinkedHashMap<>();
  private final Map<String, String> addressOwners = new HashMap<>();
  private final Map<String, Network> declared = new HashMap<>();
  private final Map<String, Network> byName = new HashMap<>();

  NetworkReader(String stack, YamlCursor root) {
    declared.put(DEFAULT, unconfiguredNetwork(stack, DEFAULT));
    root.read("networks", all -> declare(stack, all));
  }

  /** The networks that the stack must create: those used by a service so far, and not external. */
  Collection<NetworkSpec> owned() {
    return owned.values();
  }

  List<NetworkAttachment> attachments(String shortName, YamlCursor service) {
    Map<String, NetworkAttachment.Builder> joined = new LinkedHashMap<>();
    service.read(
        "networks",
        all ->
            all.normalized(MergeRule.NAMES)
                .forEachField((key, use) -> join(shortName, lookUp(key, use), use, joined)));
    service.readUnlessEmpty("network_mode", mode -> mode(mode, joined));
    if (joined.isEmpty() && PartnerReader.networkOf(service).isEmpty())
      attach(shortName, lookUp(DEFAULT, service), joined);
    service.readUnlessEmpty("container_name", name -> containerName(name, joined.values()));
    for (String own : BUILT_IN_NETWORKS.stream().sorted().filter(joined::containsKey).toList()) {
      if (joined.size() > 1) service.error("a service on '" + own + "' can be on no other network");
    }
    return joined.values().stream().map(NetworkReader::buildWithDistinctAliases).toList();
  }

  // Makes "container_name" a network alias, because under Compose other containers can reach the
  // service by that name.
  private static void containerName(YamlCursor name, Collection<NetworkAttachment.Builder> joined) {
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
      Network network,
      YamlCursor use,
      Map<String, NetworkAttachment.Builder> joined) {
    NetworkAttachment.Builder attachment = attach(shortName, network, joined);
    if (BUILT_IN_NETWORKS.contains(attachment.getNetwork())) {
      for (String key : List.of("aliases", "ipv4_address")) {
        use.read(key, given -> given.warn("ignored on the engine's own networks"));
      }
      return;
    }
    use.readItems("aliases", item -> attachment.addAliases(alias(item, item.text())));
    use.readUnlessEmpty(
        "ipv4_address", address -> attachment.setAddress(address(shortName, network, address)));
  }

  private NetworkAttachment.Builder attach(
      String shortName, Network network, Map<String, NetworkAttachment.Builder> joined) {
    String name = network.spec().getName();
    if (!network.external()) owned.put(name, network.spec());
    NetworkAttachment.Builder attachment =
        joined.computeIfAbsent(name, key -> NetworkAttachment.newBuilder().setNetwork(name));
    if (!BUILT_IN_NETWORKS.contains(name)) attachment.addAliases(shortName);
    return attachment.setExternal(network.external());
  }

  private String address(String shortName, Network network, YamlCursor from) {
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

  private static void mode(YamlCursor mode, Map<String, NetworkAttachment.Builder> joined) {
    String name = mode.text().equals("default") ? "bridge" : mode.text();
    if (name.startsWith(PartnerReader.CONTAINER)) throw PartnerReader.noContainers(mode);
    if (!joined.isEmpty())
      throw mode.invalid("the service also has 'networks'; keep one of the two");
    if (name.startsWith(PartnerReader.SERVICE)) return;
    if (!ObjectNames.isValid(name))
      throw mode.invalid("'" + name + "' is not host, bridge or none");
    // Treat the name as an existing network, whether the engine's own or any other.
    joined.put(name, NetworkAttachment.newBuilder().setNetwork(name).setExternal(true));
  }

  static String alias(YamlCursor at, String alias) {
    if (ALIAS.matcher(alias).matches()) return alias;
    throw at.invalid("'" + alias + "' is not a host name");
  }

  private void declare(String stack, YamlCursor all) {
    // Declare every key first, so that an invalid network causes no further errors in the services
    // that use it.
    all.fields().keySet().forEach(key -> declared.put(key, unconfiguredNetwork(stack, key)));
    all.forEachField((key, from) -> declared.put(key, network(stack, key, from)));
  }

  private Network lookUp(String key, YamlCursor use) {
    Network network = declared.get(key);
    if (network == null) throw use.invalid(undeclared(key, "networks", declared.keySet()));
    return network;
  }

  private Network network(String stack, String key, YamlCursor from) {
    TopLevelDeclaration declaration = TopLevelDeclaration.read(stack, key, from);
    String name = declaration.name();
    if (!ObjectNames.isValid(name)) {
      from.error("'" + name + "' cannot be a network's name; " + ObjectNames.RULE);
    }
    var spec = NetworkSpec.newBuilder().setName(name);
    from.readFields("driver_opts", (option, value) -> driverOption(option, value, spec));
    if (!declaration.external()) {
      if (BUILT_IN_NETWORKS.contains(name)) {
        from.error("'" + name + "' is the engine's own network; add 'external: true'");
      }
      from.read("driver", NetworkReader::checkDriver);
      from.read("internal", internal -> spec.setInternal(internal.asBoolean()));
      from.read("attachable", attachable -> spec.setAttachable(attachable.asBoolean()));
      from.read("labels", labels -> spec.putAllLabels(KeyValueReader.labels(labels)));
      from.read("ipam", ipam -> readIpam(ipam, spec));
    }
    var network = new Network(spec.build(), declaration.external());
    if (!byName.computeIfAbsent(name, same -> network).equals(network)) {
      throw from.invalid("another network is also named '" + name + "', with other settings");
    }
    return network;
  }

  private static void readIpam(YamlCursor ipam, NetworkSpec.Builder spec) {
    ipam.readUnlessEmpty(
        "driver",
        driver -> {
          if (!driver.text().equals("default")) driver.warn("ignored; Muster hands out addresses");
        });
    ipam.readItems("config", pool -> pool(pool, spec));
  }

  private static void pool(YamlCursor pool, NetworkSpec.Builder spec) {
    boolean hadSubnet = !spec.getSubnet().isEmpty();
    pool.readUnlessEmpty("subnet", from -> subnet(from, spec));
    // The gateway and range of a subnet that is ignored, or wrong, go with it.
    if (pool.find("subnet").isPresent() && (hadSubnet || spec.getSubnet().isEmpty())) return;
    pool.readUnlessEmpty(
        "gateway",
        from ->
            spec.setGateway(
                from.parseWith(text -> validated(spec.clone().setGateway(text))).getGateway()));
    pool.readUnlessEmpty(
        "ip_range",
        from ->
            spec.setIpRange(
                from.parseWith(text -> validated(spec.clone().setIpRange(text))).getIpRange()));
  }

  private static NetworkSpec validated(NetworkSpec.Builder spec) {
    AddressPool.validate(spec.build());
    return spec.build();
  }

  private static void subnet(YamlCursor from, NetworkSpec.Builder spec) {
    if (from.text().contains(":")) {
      from.warn("ignored, as networks have only IPv4 addresses");
    } else if (spec.getSubnet().isEmpty()) {
      spec.setSubnet(from.parseWith(Subnet::parse).toString());
    } else if (!spec.getSubnet().equals(from.text())) {
      from.warn("ignored, as a network has one subnet, and that is " + spec.getSubnet());
    }
  }

  private static Network unconfiguredNetwork(String stack, String key) {
    String name = ObjectNames.scoped(stack, key);
    return new Network(NetworkSpec.newBuilder().setName(name).build(), false);
  }

  private static void checkDriver(YamlCursor driver) {
    if (!DRIVERS.contains(driver.text())) {
      throw driver.invalid("'" + driver.text() + "' is not supported; use overlay or bridge");
    }
  }

  private static void driverOption(String name, YamlCursor option, NetworkSpec.Builder spec) {
    if (name.equals(OverlayConstants.MTU_OPTION)) {
      spec.setMtu(option.parseWith(OverlayConstants::parseMtu));
    } else if (name.equals(OverlayConstants.ENCRYPTED_OPTION)) {
      spec.setEncrypted(!option.isText() || !option.text().equalsIgnoreCase("false"));
    } else {
      option.warn("ignored, as Muster sets its networks' options itself");
    }
  }
}
