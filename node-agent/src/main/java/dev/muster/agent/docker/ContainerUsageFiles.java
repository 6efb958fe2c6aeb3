package dev.muster.agent.docker;

import dev.muster.agent.engine.UsageReading;
import dev.muster.agent.engine.UsageReading.Traffic;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/**
 * The kernel's files from which an engine gets a container's statistics. Reading them here spares
 * the engine, containerd and the agent a request for each sample. Every method blocks.
 *
 * @param cpu the container's cgroup that accounts for processor time
 * @param memory the one that accounts for memory
 * @param devices the counters of the container's network namespace
 * @param networks how many devices the engine has put there. Zero for a namespace that is shared.
 */
record ContainerUsageFiles(boolean cgroupV2, Path cpu, Path memory, Path devices, int networks) {
  private static final int SENT_COLUMN = 8;

  /** Empty unless the process belongs to the container, which is not so with a remote engine. */
  static Optional<ContainerUsageFiles> locate(
      Path process, Path cgroupRoot, String containerId, int networks) {
    List<String> groups;
    try {
      groups = Files.readAllLines(process.resolve("cgroup"));
    } catch (IOException unreadable) {
      return Optional.empty();
    }
    Path devices = process.resolve("net/dev");
    Optional<Path> cpu = group(groups, cgroupRoot, "cpuacct", containerId);
    Optional<Path> memory = group(groups, cgroupRoot, "memory", containerId);
    if (cpu.isPresent() && memory.isPresent())
      return Optional.of(
          new ContainerUsageFiles(false, cpu.get(), memory.get(), devices, networks));
    return group(groups, cgroupRoot, "", containerId)
        .map(unified -> new ContainerUsageFiles(true, unified, unified, devices, networks));
  }

  /** The container's own group. Its process may be in one below, as when it runs systemd. */
  private static Optional<Path> group(
      List<String> groups, Path root, String controller, String containerId) {
    for (String line : groups) {
      String[] fields = line.split(":", 3);
      if (fields.length < 3 || !List.of(fields[1].split(",", -1)).contains(controller)) continue;
      Path folder = root.resolve(controller);
      for (Path name : Path.of(fields[2])) {
        // The group lies outside the agent's own cgroup namespace.
        if (name.toString().equals("..")) break;
        folder = folder.resolve(name);
        if (name.toString().contains(containerId)) return Optional.of(folder);
      }
    }
    return Optional.empty();
  }

  /** Empty if the container has ended, or the files do not say what the engine would. */
  Optional<UsageReading> read() {
    try {
      Optional<Traffic> traffic = networks == 0 ? Optional.empty() : Optional.of(traffic());
      long used = number(memory.resolve(cgroupV2 ? "memory.current" : "memory.usage_in_bytes"));
      long inactive =
          field(memory.resolve("memory.stat"), cgroupV2 ? "inactive_file" : "total_inactive_file");
      long cpuNanos =
          cgroupV2
              ? field(cpu.resolve("cpu.stat"), "usage_usec") * 1000
              : number(cpu.resolve("cpuacct.usage"));
      return Optional.of(
          new UsageReading(System.nanoTime(), cpuNanos, withoutCache(used, inactive), traffic));
    } catch (IOException | NumberFormatException unreadable) {
      return Optional.empty();
    }
  }

  /** The two figures are not read at one moment, so the cache may seem to be the larger. */
  static long withoutCache(long used, long inactiveFile) {
    return inactiveFile < used ? used - inactiveFile : used;
  }

  /** Leaves out loopback, and devices that the container made, whose traffic would count twice. */
  private Traffic traffic() throws IOException {
    Traffic sum = Traffic.NONE;
    int found = 0;
    for (String line : Files.readString(devices).lines().toList()) {
      if (!line.stripLeading().startsWith("eth")) continue;
      String[] columns = line.substring(line.indexOf(':') + 1).strip().split(" +", -1);
      sum = sum.plus(new Traffic(Long.parseLong(columns[0]), Long.parseLong(columns[SENT_COLUMN])));
      found++;
    }
    if (found != networks) throw new IOException("only the engine knows which devices it made");
    return sum;
  }

  private static long number(Path file) throws IOException {
    return Long.parseLong(Files.readString(file).strip());
  }

  private static long field(Path file, String name) throws IOException {
    String start = name + " ";
    return Files.readString(file)
        .lines()
        .filter(line -> line.startsWith(start))
        .map(line -> Long.valueOf(line.substring(start.length())))
        .findFirst()
        .orElseThrow(() -> new IOException(file + " has no " + name));
  }
}
