package dev.muster.agent.docker;

import static dev.muster.agent.docker.EngineJson.objectAt;

import dev.muster.agent.engine.EngineException;
import dev.muster.agent.engine.UsageReading;
import dev.muster.agent.engine.UsageReading.Traffic;
import io.vertx.core.json.JsonObject;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Reads what containers use: from the kernel's files where the agent can see them, and otherwise
 * from the engine. Thread-safe, and every method blocks.
 */
final class EngineUsageReader {
  private static final Path CGROUP_ROOT = Path.of("/sys/fs/cgroup");

  private final EngineConnection docker;
  private final Map<String, ContainerUsageFiles> located = new ConcurrentHashMap<>();

  EngineUsageReader(EngineConnection docker) {
    this.docker = docker;
  }

  Map<String, UsageReading> readLocated(Set<String> containerIds) {
    located.keySet().retainAll(containerIds);
    Map<String, UsageReading> readings = new HashMap<>();
    located.forEach((id, files) -> files.read().ifPresent(reading -> readings.put(id, reading)));
    return readings;
  }

  UsageReading read(String id) {
    JsonObject inspected = docker.get("/containers/" + id + "/json");
    int networks = ownNetworks(inspected);
    Path process = Path.of("/proc/" + objectAt(inspected, "State").getInteger("Pid", 0));
    Optional<ContainerUsageFiles> files =
        ContainerUsageFiles.locate(process, CGROUP_ROOT, id, networks);
    Optional<UsageReading> direct = files.flatMap(ContainerUsageFiles::read);
    if (direct.isPresent()) {
      located.put(id, files.orElseThrow());
      return direct.get();
    }
    located.remove(id);
    // Without one-shot, the engine takes two samples a second apart. Older engines are slow even
    // with it, since the answer waits for the next round of their collector.
    return parse(docker.get("/containers/" + id + "/stats?stream=0&one-shot=1"), networks > 0);
  }

  /** For a container in another's namespace, the engine would repeat that one's traffic. */
  static int ownNetworks(JsonObject inspected) {
    String mode = objectAt(inspected, "HostConfig").getString("NetworkMode", "");
    if (mode.startsWith("container:") || mode.equals("host") || mode.equals("none")) return 0;
    return objectAt(inspected, "NetworkSettings", "Networks").size();
  }

  static UsageReading parse(JsonObject stats, boolean ownNetwork) {
    long cpuNanos = objectAt(stats, "cpu_stats", "cpu_usage").getLong("total_usage", 0L);
    JsonObject memory = objectAt(stats, "memory_stats");
    // The engine answers with zeros, not an error, for what it could not read.
    if (cpuNanos == 0) throw EngineException.refused("its engine has no figures for it");
    if (!memory.containsKey("usage"))
      throw EngineException.refused("its engine reports no memory, as without a memory cgroup");
    JsonObject details = objectAt(memory, "stats");
    long inactive = details.getLong("total_inactive_file", details.getLong("inactive_file", 0L));
    JsonObject devices = objectAt(stats, "networks");
    Optional<Traffic> traffic =
        devices.fieldNames().stream()
            .map(devices::getJsonObject)
            .map(device -> new Traffic(device.getLong("rx_bytes"), device.getLong("tx_bytes")))
            .reduce(Traffic::plus);
    return new UsageReading(
        System.nanoTime(),
        cpuNanos,
        ContainerUsageFiles.withoutCache(memory.getLong("usage"), inactive),
        ownNetwork ? traffic : Optional.empty());
  }
}
