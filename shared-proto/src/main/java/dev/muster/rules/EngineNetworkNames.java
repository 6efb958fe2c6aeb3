package dev.muster.rules;

/**
 * The name of a cluster network's bridge on an engine. It is the network's own, except on an engine
 * that is in a swarm, where Swarm may have a network of that name, as it does during an import.
 */
public final class EngineNetworkNames {
  // No network of Swarm's or of the cluster's can have this in its name.
  private static final String SUFFIX = "@muster";

  private EngineNetworkNames() {}

  public static String besideSwarm(String network) {
    return network + SUFFIX;
  }

  /** The cluster's name for a network of an engine. */
  public static String inCluster(String engineName) {
    return engineName.endsWith(SUFFIX)
        ? engineName.substring(0, engineName.length() - SUFFIX.length())
        : engineName;
  }
}
