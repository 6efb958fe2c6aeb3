package dev.muster.model.query;

import static dev.muster.api.v1.DesiredState.DESIRED_STATE_PREPARE;
import static dev.muster.api.v1.ManagerState.MANAGER_STATE_JOINING;
import static dev.muster.api.v1.ManagerState.MANAGER_STATE_UNSPECIFIED;

import dev.muster.api.v1.Network;
import dev.muster.api.v1.Node;
import dev.muster.model.placement.AddressLeases;
import dev.muster.model.placement.NodeMaintenance;
import dev.muster.model.spec.TaskTemplates;
import dev.muster.model.status.EncryptionMessages;
import dev.muster.model.status.FirewalledPortMessages;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.ManagerList;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.TaskView;
import dev.muster.store.v1.ManagerRecord;
import dev.muster.store.v1.NetworkRecord;
import dev.muster.store.v1.NodeFacts;
import dev.muster.store.v1.NodeStatus;
import dev.muster.store.v1.Stray;
import dev.muster.store.v1.TaskRecord;
import java.util.List;
import java.util.Optional;

/** Builds the API's node and network messages from the view. */
public final class ApiNodeAndNetworkMapper {
  private ApiNodeAndNetworkMapper() {}

  public static Node of(ClusterView view, NodeView node) {
    NodeFacts facts = node.facts();
    List<TaskView> tasks =
        view.tasksOn(node.id()).stream().filter(task -> !task.finished()).toList();
    List<TaskRecord> started =
        tasks.stream()
            .filter(task -> task.desired() != DESIRED_STATE_PREPARE)
            .map(TaskView::record)
            .toList();
    Optional<ManagerRecord> manager = view.find(RecordKind.MANAGER, node.id());
    Node.Builder shown = Node.newBuilder();
    if (node.inMaintenance()) shown.setMaintenance(node.record().getMaintenance());
    NodeStatus status = node.down() ? NodeStatus.getDefaultInstance() : node.status();
    if (status.hasEngineDiskPercent()) shown.setEngineDiskPercent(status.getEngineDiskPercent());
    if (status.hasHomeDiskPercent()) shown.setHomeDiskPercent(status.getHomeDiskPercent());
    return shown
        .setManagerState(
            manager
                .map(ManagerRecord::getState)
                .orElse(
                    node.record().getManager() ? MANAGER_STATE_JOINING : MANAGER_STATE_UNSPECIFIED))
        .setManagerAddress(manager.map(ManagerList::address).orElse(""))
        .addAllKeptContainers(node.keptContainers().stream().map(Stray::getName).toList())
        .setId(node.id())
        .setName(node.name())
        .setReady(node.ready())
        .setReason(
            node.down() && NodeMaintenance.expectsSilence(view, node)
                ? "it is offline for maintenance"
                : node.notReadyReason())
        .setPlatform(facts.getPlatform())
        .setEngineVersion(facts.getEngineVersion())
        .setPackageVersion(facts.getPackageVersion())
        .setManager(node.record().getManager())
        .setAvailability(node.record().getAvailability())
        .setDown(node.down())
        .setAddress(facts.getAddress())
        .putAllLabels(node.record().getLabelsMap())
        .putAllEngineLabels(facts.getEngineLabelsMap())
        .setCapacity(facts.getCapacity())
        .setReserved(TaskTemplates.totalReservations(started))
        .setTasks(tasks.size())
        .setNetworkObstacle(node.networkObstacle())
        .setKernelIngress(facts.getKernelIngress() && node.canJoinOverlays())
        .addAllUnencrypted(EncryptionMessages.plainText(view, node))
        .addAllBlocked(FirewalledPortMessages.of(view, node))
        .addAllFaults(NodeQueries.faults(view, node))
        .build();
  }

  public static Network of(ClusterView view, NetworkRecord network) {
    Network.Builder builder =
        Network.newBuilder()
            .setSpec(network.getSpec())
            .setStack(network.getStack())
            .addAllServices(network.getServicesList());
    // On a network that is confined to one node, that node's engine assigns the addresses.
    if (!network.getConfinedTo().isEmpty())
      return builder
          .setConfinedTo(view.nodeName(network.getConfinedTo()))
          .setSubnet(network.getSpec().getSubnet())
          .build();
    long free = new AddressLeases(view, network).freeCount();
    return builder.setSubnet(network.getSubnet()).setFreeAddresses((int) free).build();
  }
}
