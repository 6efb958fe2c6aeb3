package dev.muster.lab;

import com.sun.security.auth.module.UnixSystem;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;

/** Checks that this machine can run a lab: Linux, root and the required programs. */
final class Prerequisites {
  static final String PATH = EngineRelease.before(System.getenv("PATH") + ":/usr/sbin:/sbin");

  private static final List<String> PROGRAMS =
      List.of(
          "dockerd",
          "docker",
          "docker-registry",
          "busybox",
          "ip",
          "iptables",
          "nft",
          "wg",
          "wireguard-go",
          "tcpdump",
          "setpriv",
          "setsid",
          "nsenter",
          "unshare",
          "curl",
          "socat");

  private Prerequisites() {}

  /** Why no lab can be made here, if that is so. */
  static Optional<String> unmet() {
    if (!System.getProperty("os.name").equals("Linux") || new UnixSystem().getUid() != 0) {
      return Optional.of("needs root on Linux, to run engines in network namespaces");
    }
    List<String> missing = PROGRAMS.stream().filter(name -> find(name).isEmpty()).toList();
    return missing.isEmpty()
        ? Optional.empty()
        : Optional.of("needs " + String.join(", ", missing) + ", which scripts/test installs");
  }

  static Optional<Path> find(String program) {
    return Arrays.stream(PATH.split(":"))
        .map(folder -> Path.of(folder, program))
        .filter(Files::isExecutable)
        .findFirst();
  }
}
