package dev.muster.agent.tasks;

import com.google.common.collect.Maps;
import dev.muster.agent.engine.EngineInventory;
import dev.muster.agent.engine.EngineInventory.ListedNetwork;
import dev.muster.agent.images.DiskMonitor;
import dev.muster.agent.images.ImageTransfers;
import dev.muster.protocol.v1.Assignments;
import dev.muster.protocol.v1.NodeInventory;
import dev.muster.protocol.v1.TaskCheckpoint;
import dev.muster.rules.AgentProtocol;
import dev.muster.rules.PackageVersion;
import dev.muster.store.v1.NodeFacts;
import dev.muster.store.v1.NodeStatus;
import dev.muster.store.v1.TaskStatus;
import dev.muster.store.v1.VolumeDriver;
import io.vertx.core.Future;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Builds what the agent's session tells a gateway about the node and its tasks. */
public final class NodeReporter {
  private final String nodeId;
  private final TaskRunnerContext shared;
  private final TaskRunners runners;
  private final StrayCollector strays;
  private final DiskMonitor disks;
  private final String address;
  private final ImageTransfers imageTransfers;
  private final AgentMetrics metrics;
  private final String bootId = BootId.read();
  private Assignments assignments = Assignments.getDefaultInstance();
  private EngineInventory inventory =
      new EngineInventory(List.of(), List.of(), Map.of(), List.of(), List.of(), List.of());
  private boolean hasInventory;

  NodeReporter(
      String nodeId,
      TaskRunnerContext shared,
      TaskRunners runners,
      StrayCollector strays,
      DiskMonitor disks,
      NodeDrivers drivers,
      AgentMetrics metrics) {
    this.nodeId = nodeId;
    this.shared = shared;
    this.runners = runners;
    this.strays = strays;
    this.disks = disks;
    this.address = drivers.address();
    this.imageTransfers = drivers.imageTransfers();
    this.metrics = metrics;
  }

  void setAssignments(Assignments current) {
    assignments = current;
  }

  void setInventory(EngineInventory found) {
    inventory = found;
    hasInventory = true;
  }

  /** The statuses in the journal, except those not yet checked against the engine. */
  public List<TaskStatus> taskStatuses() {
    return shared.journal().saved().getTasksList().stream()
        .map(TaskCheckpoint::getStatus)
        .filter(
            saved ->
                runners
                    .find(saved.getTaskId())
                    .filter(task -> task.isReportable(saved))
                    .isPresent())
        .toList();
  }

  /** Empty until the engine has told what it holds, or has failed to. */
  public Optional<NodeStatus> nodeStatus() {
    // A node that looked ready before it listed its volumes could get a task for a stale copy.
    if (!hasInventory && shared.monitor().problem().isEmpty()) return Optional.empty();
    VolumeDriver local = VolumeDriver.getDefaultInstance();
    NodeStatus.Builder status =
        NodeStatus.newBuilder()
            .setNodeId(nodeId)
            .addAllVolumes(inventory.volumes().keySet())
            .putAllVolumeDrivers(Maps.filterValues(inventory.volumes(), one -> !one.equals(local)))
            .addAllTombstones(inventory.tombstones())
            .addAllForeignNetworks(inventory.foreignNetworks())
            .addAllListeners(shared.ingress().listeners())
            .addAllReleased(shared.ingress().released())
            .addAllNetworks(inventory.networks().stream().map(ListedNetwork::name).toList())
            .addAllShippedImages(imageTransfers.keys())
            .addAllStrays(strays.found());
    if (hasInventory) status.getAttachmentsBuilder().addAllAttachments(inventory.attachments());
    shared.monitor().problem().ifPresent(status::setEngineProblem);
    Optional<NodeFacts> facts = shared.monitor().info();
    if (facts.isPresent())
      status.setFacts(
          facts.get().toBuilder()
              .setProtocol(AgentProtocol.VERSION)
              .setPackageVersion(PackageVersion.running().map(PackageVersion::text).orElse(""))
              .setAddress(address)
              .setBootId(bootId)
              .setMetricsAddress(metrics.address()));
    shared.dataPlane().addToStatus(status);
    disks.addToStatus(status);
    return Optional.of(status.build());
  }

  /**
   * What the node runs, for a cluster that was restored from a backup. Empty until there are
   * assignments or the engine has answered.
   */
  public Optional<NodeInventory> nodeInventory() {
    if (!assignments.hasPosition() && !hasInventory) return Optional.empty();
    NodeInventory.Builder result =
        NodeInventory.newBuilder()
            .setAssignments(assignments.toBuilder().clearCredentials().clearServiceLogins());
    for (var found : inventory.containers())
      result
          .addContainersBuilder()
          .setId(found.id())
          .setName(found.name())
          .setTaskId(found.taskId());
    return Optional.of(result.build());
  }

  public Future<String> scrape() {
    return Future.fromCompletionStage(metrics.scrape().get().toCompletionStage(), shared.context());
  }
}
