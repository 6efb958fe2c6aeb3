package dev.muster.agent.images;

import dev.muster.time.SteadyClock;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Measures the disk that holds a local engine's images. With the containerd image store, that is
 * the disk of containerd's root folder, which the engine's API does not report. Every method
 * blocks.
 */
final class ImageDiskUsage {
  private static final Duration ROOT_CACHE_TIME = Duration.ofMinutes(5);
  private static final String DEFAULT_CONFIG = "/etc/containerd/config.toml";
  private static final String DEFAULT_ADDRESS = "/run/containerd/containerd.sock";
  private static final String DEFAULT_ROOT = "/var/lib/containerd";

  private final Supplier<List<List<String>>> containerdCommandLines;
  private Optional<String> containerdRoot = Optional.empty();
  private Instant lastSearchTime = Instant.EPOCH;

  ImageDiskUsage() {
    this(ImageDiskUsage::runningContainerds);
  }

  /** The supplier gives the command lines of the host's containerd processes. */
  ImageDiskUsage(Supplier<List<List<String>>> containerdCommandLines) {
    this.containerdCommandLines = containerdCommandLines;
  }

  /** The used fraction of the disk, as df counts it. Empty if it cannot be measured. */
  OptionalDouble usedFraction(JsonObject info) {
    // Docker Desktop's folder is in a virtual machine, even if this host has the same path.
    if (info.getString("OperatingSystem", "").contains("Docker Desktop"))
      return OptionalDouble.empty();
    return usedFraction(folder(info));
  }

  static OptionalDouble usedFraction(File folder) {
    double used = (double) (folder.getTotalSpace() - folder.getFreeSpace());
    return used <= 0
        ? OptionalDouble.empty()
        : OptionalDouble.of(used / (used + (double) folder.getUsableSpace()));
  }

  /**
   * The folder that holds the images. The fallback is the engine's data folder, which also holds
   * the root of a containerd that the engine started itself.
   */
  synchronized File folder(JsonObject info) {
    var data = new File(info.getString("DockerRootDir", ""));
    if (!usesContainerdStore(info)) return data;
    if (SteadyClock.now().isAfter(lastSearchTime.plus(ROOT_CACHE_TIME))) {
      lastSearchTime = SteadyClock.now();
      containerdRoot =
          rootOf(
              info.getJsonObject("Containerd", JsonObject.of())
                  .getString("Address", DEFAULT_ADDRESS));
    }
    return containerdRoot.map(File::new).filter(File::exists).orElse(data);
  }

  private static boolean usesContainerdStore(JsonObject info) {
    JsonArray status = info.getJsonArray("DriverStatus");
    return status != null && status.encode().contains("io.containerd.snapshotter");
  }

  /**
   * Finds the root folder of the containerd at this address. Tries the default configuration last,
   * as an empty command line, in case the process is not visible to the agent.
   */
  private Optional<String> rootOf(String address) {
    return Stream.concat(containerdCommandLines.get().stream(), Stream.of(List.<String>of()))
        .flatMap(command -> rootIfAt(address, command).stream())
        .findFirst();
  }

  private static Optional<String> rootIfAt(String address, List<String> command) {
    String config = read(option(command, "config", "c").orElse(DEFAULT_CONFIG));
    String listening =
        option(command, "address", "a")
            .or(() -> tomlValue(tomlTable(config, "grpc"), "address"))
            .orElse(DEFAULT_ADDRESS);
    if (!normalizeSocketPath(listening).equals(normalizeSocketPath(address)))
      return Optional.empty();
    String topLevel = config.split("(?m)^\\s*\\[", 2)[0];
    return option(command, "root", "root")
        .or(() -> tomlValue(topLevel, "root"))
        .or(() -> Optional.of(DEFAULT_ROOT));
  }

  private static String normalizeSocketPath(String socket) {
    return socket.replaceFirst("^(unix://)?(/var(?=/run/))?", "");
  }

  private static Optional<String> option(List<String> command, String name, String letter) {
    return firstGroup(
        "\0--?(?:" + name + "|" + letter + ")[=\0]([^\0]+)", String.join("\0", command));
  }

  private static String tomlTable(String toml, String name) {
    return firstGroup("(?ms)^\\s*\\[" + name + "](.*?)(?:^\\s*\\[|\\z)", toml).orElse("");
  }

  private static Optional<String> tomlValue(String toml, String key) {
    return firstGroup("(?m)^\\s*" + key + "\\s*=\\s*[\"']([^\"'\\n]+)[\"']", toml);
  }

  private static Optional<String> firstGroup(String pattern, String text) {
    return Pattern.compile(pattern).matcher(text).results().findFirst().map(it -> it.group(1));
  }

  private static List<List<String>> runningContainerds() {
    return ProcessHandle.allProcesses()
        .map(process -> "/proc/" + process.pid())
        .filter(process -> read(process + "/comm").strip().equals("containerd"))
        .map(process -> List.of(read(process + "/cmdline").split("\0", -1)))
        .toList();
  }

  private static String read(String file) {
    try {
      return Files.readString(Path.of(file));
    } catch (IOException absentOrPrivate) {
      return "";
    }
  }
}
