package dev.muster.agent.engine;

import dev.muster.store.v1.Attachment;
import dev.muster.store.v1.VolumeDriver;
import dev.muster.store.v1.VolumeTombstone;
import java.util.List;
import java.util.Map;

/**
 * What one engine holds: this cluster's containers and networks, all named volumes and moves'
 * tombstones, the names of the networks that are not this cluster's, and other containers'
 * attachments to those that are.
 */
public record EngineInventory(
    List<ListedContainer> containers,
    List<ListedNetwork> networks,
    Map<String, VolumeDriver> volumes,
    List<VolumeTombstone> tombstones,
    List<String> foreignNetworks,
    List<Attachment> attachments) {

  /** The condition is an opaque string that changes with the container's state or health. */
  public record ListedContainer(String id, String name, String taskId, String condition) {}

  public record ListedNetwork(String id, String name) {}
}
