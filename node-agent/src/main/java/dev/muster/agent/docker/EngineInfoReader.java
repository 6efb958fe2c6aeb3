package dev.muster.agent.docker;

import static dev.muster.agent.docker.EngineJson.objectAt;
import static dev.muster.agent.docker.EngineJson.objectsAt;
import static dev.muster.agent.docker.EngineJson.stringsAt;

import dev.muster.rules.CpuArchitectures;
import dev.muster.store.v1.GenericUnits;
import dev.muster.store.v1.NodeFacts;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.net.NetworkInterface;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads the node's facts from Docker's /info. Every method blocks. */
record EngineInfoReader(EngineConnection docker) {
  private static final long NANO = 1_000_000_000;

  private static final Pattern REMAPPED_ROOT = Pattern.compile("/(\\d{1,10})\\.(\\d{1,10})$");

  NodeFacts facts() throws IOException {
    JsonObject info = docker.get("/info");
    String architecture = CpuArchitectures.registryName(info.getString("Architecture", ""));
    NodeFacts.Builder facts =
        NodeFacts.newBuilder()
            .setPlatform(info.getString("OSType", "") + "/" + architecture)
            .setEngineVersion(info.getString("ServerVersion", ""));
    facts
        .getCapacityBuilder()
        .setNanoCpus(info.getLong("NCPU", 0L) * NANO)
        .setMemoryBytes(info.getLong("MemTotal", 0L));
    if (hasBridgesElsewhere(info))
      facts.setNetworkObstacle("its engine's bridges are not on the agent's host");
    addGenericResources(info, facts);
    addSecurityFacts(info, facts);
    stringsAt(info, "Labels")
        .map(label -> label.split("=", 2))
        .forEach(label -> facts.putEngineLabels(label[0], label.length > 1 ? label[1] : ""));
    return facts.build();
  }

  /** The engine lists its node-generic-resources even when it is in no swarm. */
  static void addGenericResources(JsonObject info, NodeFacts.Builder facts) {
    Map<String, Set<String>> names = new TreeMap<>();
    for (JsonObject resource : objectsAt(info, "GenericResources").toList()) {
      JsonObject counted = objectAt(resource, "DiscreteResourceSpec");
      JsonObject named = objectAt(resource, "NamedResourceSpec");
      if (!counted.isEmpty())
        facts
            .getCapacityBuilder()
            .putGeneric(counted.getString("Kind", ""), counted.getLong("Value", 0L));
      if (!named.isEmpty())
        names
            .computeIfAbsent(named.getString("Kind", ""), first -> new TreeSet<>())
            .add(named.getString("Value", ""));
    }
    names.forEach(
        (kind, units) -> {
          facts.getCapacityBuilder().putGeneric(kind, units.size());
          facts.putGenericUnits(kind, GenericUnits.newBuilder().addAllNames(units).build());
        });
  }

  /** With userns-remap, root's ids on the host appear only in the name of the data folder. */
  static void addSecurityFacts(JsonObject info, NodeFacts.Builder facts) {
    List<String> options = stringsAt(info, "SecurityOptions").toList();
    facts.setSelinux(options.contains("name=selinux"));
    Matcher root = REMAPPED_ROOT.matcher(info.getString("DockerRootDir", ""));
    if (options.contains("name=userns") && root.find())
      facts
          .setRemappedUid(Integer.parseUnsignedInt(root.group(1)))
          .setRemappedGid(Integer.parseUnsignedInt(root.group(2)));
  }

  private boolean hasBridgesElsewhere(JsonObject info) throws IOException {
    boolean isolated =
        info.getString("OperatingSystem", "").contains("Docker Desktop")
            || stringsAt(info, "SecurityOptions").anyMatch(option -> option.contains("rootless"));
    if (isolated || !docker.isLocal()) return true;
    Optional<String> bridge =
        docker
            .find("/networks/bridge")
            .map(
                network -> objectAt(network, "Options").getString(EngineNetworkClient.BRIDGE_NAME));
    return bridge.isPresent() && NetworkInterface.getByName(bridge.get()) == null;
  }
}
