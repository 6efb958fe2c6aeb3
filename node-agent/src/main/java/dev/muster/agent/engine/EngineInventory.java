package dev.muster.agent.engine;

import dev.muster.store.v1.VolumeDriver;
import java.util.List;
import java.util.Map;

/**
 * This cluster's containers and networks on one engine, its named volumes, and the names of its
 * other networks.
 */
public record EngineInventory(
    List<ListedContainer> containers,
    List<ListedNetwork> networks,
    Map<String, VolumeDriver> volumes,
    List<String> foreignNetworks) {

  /** The condition is opaque, and changes when the container's state or health does. */
  public record ListedContainer(String id, String name, String taskId, String condition) {}

  public record ListedNetwork(String id, String name) {}
}
