package dev.muster.rules;

import java.util.List;
import java.util.Locale;
import java.util.Map;

/** Translates between the kernel's and the registries' names for a CPU architecture. */
public final class CpuArchitectures {
  private CpuArchitectures() {}

  /** The name that registries use, such as "amd64". */
  public static String registryName(String name) {
    String lower = name.toLowerCase(Locale.ROOT);
    return switch (lower) {
      case "aarch64" -> "arm64";
      case "x86_64", "x86-64" -> "amd64";
      case "i386", "i686" -> "386";
      default -> lower.matches("armv\\d.*|armhf|armel") ? "arm" : lower;
    };
  }

  /**
   * Whether an image built for a platform, such as "linux/arm64/v8" or "linux", runs on the node's
   * platform.
   */
  public static boolean runsOn(String built, String node) {
    List<String> wanted = List.of(built.split("/", -1));
    List<String> offered = List.of(node.split("/", -1));
    return wanted.get(0).equalsIgnoreCase(offered.get(0))
        && (wanted.size() < 2
            || offered.size() < 2
            || registryName(wanted.get(1)).equals(registryName(offered.get(1))));
  }

  /** The name that the kernel uses, such as "x86_64". */
  public static String kernelName(String registryName) {
    return Map.of("amd64", "x86_64", "arm64", "aarch64").getOrDefault(registryName, registryName);
  }
}
