package dev.muster.loader.spec;

import dev.muster.api.v1.NetworkSpec;
import dev.muster.loader.values.ConfigValue;
import dev.muster.rules.OverlayConstants;
import dev.muster.rules.ResourceNames;
import dev.muster.rules.Subnet;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;

/**
 * Reads the top-level "networks" section and adds the implicit "default" network, for services to
 * look up by key.
 */
final class TopLevelNetworks {
  static final String DEFAULT = "default";
  private static final Set<String> DRIVERS = Set.of("overlay", "bridge", "default", "");

  record Network(NetworkSpec spec, boolean external) {}

  private final Map<String, Network> declared = new HashMap<>();
  private final Map<String, Network> byName = new HashMap<>();

  TopLevelNetworks(String stack, ConfigValue root) {
    declared.put(DEFAULT, unconfiguredNetwork(ResourceNames.scoped(stack, DEFAULT)));
    root.read(
        "networks",
        all -> {
          // Declare every key first, so that an invalid network causes no further errors in the
          // services that use it.
          all.fields()
              .keySet()
              .forEach(
                  key -> declared.put(key, unconfiguredNetwork(ResourceNames.scoped(stack, key))));
          all.forEachField((key, from) -> declared.put(key, network(stack, key, from)));
        });
  }

  Network get(String key, ConfigValue use) {
    Network network = declared.get(key);
    if (network == null)
      throw ResourceDeclaration.undeclaredError(use, key, "networks", declared.keySet());
    return network;
  }

  private Network network(String stack, String key, ConfigValue from) {
    ResourceDeclaration declaration = ResourceDeclaration.read(stack, key, from);
    if (!ResourceNames.isValid(declaration.name())) {
      from.error("'" + declaration.name() + "' cannot be a network's name; " + ResourceNames.RULE);
    }
    var spec = NetworkSpec.newBuilder().setName(declaration.name());
    from.read(
        "driver_opts",
        options -> options.forEachField((name, option) -> option(name, option, spec)));
    if (!declaration.external()) {
      if (NetworkAttachmentReader.BUILT_IN_NETWORKS.contains(declaration.name())) {
        from.error(
            "'" + declaration.name() + "' is the engine's own network; add 'external: true'");
      }
      from.read("driver", TopLevelNetworks::checkDriver);
      from.read("internal", internal -> spec.setInternal(internal.asBoolean()));
      from.read("labels", labels -> spec.putAllLabels(KeyValueReader.labels(labels)));
      from.read("ipam", ipam -> readIpam(ipam, spec));
    }
    var network = new Network(spec.build(), declaration.external());
    if (!byName.computeIfAbsent(declaration.name(), name -> network).equals(network)) {
      throw from.invalid(
          "another network is also named '" + declaration.name() + "', with other settings");
    }
    return network;
  }

  private static void readIpam(ConfigValue ipam, NetworkSpec.Builder spec) {
    ipam.readUnlessEmpty(
        "driver",
        driver -> {
          if (!driver.text().equals("default")) driver.warn("ignored; Muster hands out addresses");
        });
    ipam.read(
        "config",
        list ->
            list.forEachItem(pool -> pool.readUnlessEmpty("subnet", from -> subnet(from, spec))));
  }

  private static void subnet(ConfigValue from, NetworkSpec.Builder spec) {
    if (from.text().contains(":")) {
      from.warn("ignored, as networks have only IPv4 addresses");
    } else if (spec.getSubnet().isEmpty()) {
      spec.setSubnet(from.parseWith(Subnet::parse).toString());
    } else if (!spec.getSubnet().equals(from.text())) {
      from.warn("ignored, as a network has one subnet, and that is " + spec.getSubnet());
    }
  }

  private static Network unconfiguredNetwork(String name) {
    return new Network(NetworkSpec.newBuilder().setName(name).build(), false);
  }

  private static void checkDriver(ConfigValue driver) {
    if (!DRIVERS.contains(driver.text())) {
      throw driver.invalid("'" + driver.text() + "' is not supported; use overlay or bridge");
    }
  }

  private static void option(String name, ConfigValue option, NetworkSpec.Builder spec) {
    if (name.equals(OverlayConstants.MTU_OPTION)) {
      spec.setMtu(option.parseWith(OverlayConstants::parseMtu));
    } else if (!name.equals("encrypted")) {
      option.warn("ignored, as Muster sets its networks' options itself");
    } else if (!option.isText() || !option.text().equalsIgnoreCase("false")) {
      throw option.invalid(
          "Muster does not encrypt traffic between nodes; remove this only if their link is"
              + " private or encrypted already");
    }
  }
}
