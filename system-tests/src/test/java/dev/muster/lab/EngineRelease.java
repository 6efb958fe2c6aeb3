package dev.muster.lab;

import java.util.Optional;

/** Which Docker engine the lab's hosts run. One run of the tests uses one. */
public final class EngineRelease {
  /** The folder of a current engine's programs, as {@code scripts/install-engine} prints it. */
  private static final Optional<String> CURRENT =
      Optional.ofNullable(System.getProperty("muster.engine"))
          .filter(folder -> !Boolean.getBoolean("muster.ownEngine"));

  private EngineRelease() {}

  /** Whether it is the current engine with the containerd image store, or the machine's own. */
  public static boolean current() {
    return CURRENT.isPresent();
  }

  /** A search path on which a host finds this dockerd first, and dockerd its containerd. */
  static String before(String path) {
    return CURRENT.map(folder -> folder + ":" + path).orElse(path);
  }
}
