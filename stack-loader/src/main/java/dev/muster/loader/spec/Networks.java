package dev.muster.loader.spec;

import dev.muster.api.v1.NetworkSpec;
import dev.muster.loader.values.Setting;
import dev.muster.rules.Names;
import dev.muster.rules.Subnet;
import dev.muster.rules.Tunnels;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;

/** The top-level networks. */
final class Networks {
  static final String DEFAULT = "default";
  private static final Set<String> DRIVERS = Set.of("overlay", "bridge", "default", "");

  record Network(NetworkSpec spec, boolean external) {}

  private final Map<String, Network> declared = new HashMap<>();
  private final Map<String, Network> byName = new HashMap<>();

  Networks(String stack, Setting root) {
    declared.put(DEFAULT, plain(Names.scoped(stack, DEFAULT)));
    root.read(
        "networks",
        all -> {
          // One with an error of its own is still declared, so that its users add none.
          all.fields().keySet().forEach(key -> declared.put(key, plain(Names.scoped(stack, key))));
          all.eachField((key, from) -> declared.put(key, network(stack, key, from)));
        });
  }

  Network get(String key, Setting use) {
    Network network = declared.get(key);
    if (network == null) throw Declared.missing(use, key, "networks", declared.keySet());
    return network;
  }

  private Network network(String stack, String key, Setting from) {
    Declared head = Declared.read(stack, key, from);
    if (!Names.valid(head.name())) {
      from.error("'" + head.name() + "' cannot be a network's name; " + Names.RULE);
    }
    var spec = NetworkSpec.newBuilder().setName(head.name());
    from.read(
        "driver_opts", options -> options.eachField((name, option) -> option(name, option, spec)));
    if (!head.external()) {
      if (NetworkReader.ENGINES_OWN.contains(head.name())) {
        from.error("'" + head.name() + "' is the engine's own network; add 'external: true'");
      }
      from.read("driver", Networks::checkDriver);
      from.read("internal", internal -> spec.setInternal(internal.flag()));
      from.read("labels", labels -> spec.putAllLabels(PairReader.labels(labels)));
      from.read("ipam", ipam -> addresses(ipam, spec));
    }
    var network = new Network(spec.build(), head.external());
    if (!byName.computeIfAbsent(head.name(), name -> network).equals(network)) {
      throw from.invalid(
          "another network is also named '" + head.name() + "', with other settings");
    }
    return network;
  }

  private static void addresses(Setting ipam, NetworkSpec.Builder spec) {
    ipam.readUnlessEmpty(
        "driver",
        driver -> {
          if (!driver.text().equals("default")) driver.warn("ignored; Muster hands out addresses");
        });
    ipam.read(
        "config",
        list -> list.eachItem(pool -> pool.readUnlessEmpty("subnet", from -> subnet(from, spec))));
  }

  private static void subnet(Setting from, NetworkSpec.Builder spec) {
    if (from.text().contains(":")) {
      from.warn("ignored, as networks have only IPv4 addresses");
    } else if (spec.getSubnet().isEmpty()) {
      spec.setSubnet(from.parsed(Subnet::parse).toString());
    } else if (!spec.getSubnet().equals(from.text())) {
      from.warn("ignored, as a network has one subnet, and that is " + spec.getSubnet());
    }
  }

  private static Network plain(String name) {
    return new Network(NetworkSpec.newBuilder().setName(name).build(), false);
  }

  private static void checkDriver(Setting driver) {
    if (!DRIVERS.contains(driver.text())) {
      throw driver.invalid("'" + driver.text() + "' is not supported; use overlay or bridge");
    }
  }

  private static void option(String name, Setting option, NetworkSpec.Builder spec) {
    if (name.equals(Tunnels.MTU_OPTION)) {
      spec.setMtu(option.parsed(Tunnels::mtu));
    } else if (!name.equals("encrypted")) {
      option.warn("ignored, as Muster sets its networks' options itself");
    } else if (!option.isText() || !option.text().equalsIgnoreCase("false")) {
      throw option.invalid(
          "Muster does not encrypt traffic between nodes; remove this only if their link is"
              + " private or encrypted already");
    }
  }
}
