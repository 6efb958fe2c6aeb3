package dev.muster.model.assignment;

import static dev.muster.api.v1.DesiredState.DESIRED_STATE_STOP;
import static dev.muster.api.v1.Encryption.ENCRYPTION_OFF;
import static dev.muster.api.v1.HandoverStage.HANDOVER_STAGE_TAKING_PORTS;
import static dev.muster.model.assignment.AssignmentInputKey.ANY_CONTACT;
import static dev.muster.rules.AgentProtocol.Feature.ENCRYPTION;

import dev.muster.api.v1.DesiredState;
import dev.muster.model.assignment.AssignmentInputKey.Kind;
import dev.muster.model.placement.Handovers;
import dev.muster.model.spec.PortSources;
import dev.muster.model.spec.TaskTemplates;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.model.volume.MovedClaims;
import dev.muster.protocol.v1.Assignments;
import dev.muster.protocol.v1.DirectoryEntry;
import dev.muster.protocol.v1.Endpoint;
import dev.muster.protocol.v1.Position;
import dev.muster.protocol.v1.TaskAssignment;
import dev.muster.protocol.v1.Template;
import dev.muster.rules.PublishedPorts;
import dev.muster.store.v1.ClusterRecord;
import dev.muster.store.v1.NetworkRecord;
import dev.muster.store.v1.PortLease;
import dev.muster.store.v1.TaskRecord;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/** Builds one node's assignments from the view, and collects the inputs that they depend on. */
public final class NodeAssignments {
  private final ClusterView view;
  private final ServiceDirectory directory;
  private final Assignments.Builder builder = Assignments.newBuilder();
  private final Map<String, Template> templates = new TreeMap<>();
  private final Set<AssignmentInputKey> dependencies = new HashSet<>();

  NodeAssignments(ClusterView view, ServiceDirectory directory, NodeView node) {
    this.view = view;
    this.directory = directory;
    for (TaskView task : view.tasksOn(node.id())) {
      if (task.record().hasOutcome()) builder.addEndedTasks(task.id());
      else addTask(task.record());
    }
    builder.addAllTemplates(templates.values());
    addNetworks(node);
    addDirectory(node);
    if (!node.lacks(ENCRYPTION)) addEncryption();
    builder.addAllNodes(directory.nodeAddresses()).addAllKeptImages(directory.keptImages());
    MovedClaims.keptBy(view, node.id()).ifPresent(builder::setMovedData);
    view.portLeases().forEach(lease -> addLease(node, lease));
    view.find(RecordKind.SWEEP, node.id())
        .ifPresent(sweep -> builder.addAllSweep(sweep.getStraysList()));
  }

  public static Position position(ClusterView view) {
    ClusterRecord cluster = view.find(RecordKind.CLUSTER, "").orElseThrow();
    return Position.newBuilder()
        .setClusterId(cluster.getId())
        .setGeneration(cluster.getGeneration())
        .setIndex(view.index())
        .build();
  }

  Assignments assignments() {
    return builder.build();
  }

  Set<AssignmentInputKey> dependencies() {
    return dependencies;
  }

  private void addNetworks(NodeView node) {
    Set<String> attached = new HashSet<>();
    templates
        .values()
        .forEach(template -> attached.addAll(TaskTemplates.networks(template.getTask())));
    Set<String> names = new TreeSet<>(view.networksOn(node.id()));
    names.addAll(attached);
    for (String name : names) {
      dependencies.add(Kind.NETWORK.of(name));
      NetworkRecord network = view.find(RecordKind.NETWORK, name).orElse(null);
      if (network != null
          && (attached.contains(name) || NetworkAssignments.includes(network, node.id())))
        builder.addNetworks(NetworkAssignments.assignment(view, network, node));
    }
  }

  private void addDirectory(NodeView node) {
    for (String service : directory.candidates(node.id())) {
      dependencies.add(Kind.TASKS.of(service));
      directory
          .entry(service, node.id())
          .map(entry -> node.lacks(ENCRYPTION) ? withPlainEndpoints(node, entry) : entry)
          .ifPresent(builder::addDirectory);
    }
  }

  /** An agent that knows nothing of encryption sends plain text to every endpoint that it gets. */
  private DirectoryEntry withPlainEndpoints(NodeView node, DirectoryEntry entry) {
    boolean plain = view.allowsPlainText(node.record());
    DirectoryEntry.Builder reachable = entry.toBuilder().clearEndpoints();
    for (Endpoint endpoint : entry.getEndpointsList()) {
      String peerId = endpoint.getNodeId();
      if (peerId.equals(node.id())
          || (plain && !view.hasNode(peerId, peer -> !view.allowsPlainText(peer.record()))))
        reachable.addEndpoints(endpoint);
    }
    return reachable.build();
  }

  private void addEncryption() {
    builder.setNetworkSettings(view.networkSettings());
    if (view.networkSettings().getEncryption() != ENCRYPTION_OFF)
      builder.addAllWireguardPeers(WireGuardPeers.of(view));
  }

  private void addTask(TaskRecord task) {
    Template template =
        templates.computeIfAbsent(
            AssignmentTemplates.id(task), id -> AssignmentTemplates.of(view, task));
    // A task whose spec no longer exists can only be stopped.
    DesiredState desired =
        template.getRevision() == 0
            ? Collections.max(List.of(task.getDesired(), DESIRED_STATE_STOP))
            : task.getDesired();
    String service = task.getService();
    boolean stopping = desired == DESIRED_STATE_STOP;
    dependencies.add(Kind.SPEC.of(service));
    if (stopping || AssignmentTemplates.dependsOnTasks(view, service))
      dependencies.add(Kind.TASKS.of(service));
    if (stopping) Collections.addAll(dependencies, Kind.ROUTES.of(service), ANY_CONTACT);
    TaskAssignment.Builder assignment = builder.addTasksBuilder();
    if (task.hasBindings()) assignment.setBindings(task.getBindings());
    if (task.hasQueryTime()) assignment.setQueryTime(task.getQueryTime());
    assignment
        .setId(task.getId())
        .setSlot(task.getSlot())
        .setTemplateId(template.getId())
        .putAllAddresses(task.getAddressesMap())
        .setAwaitsHostPorts(
            task.getHostPortsCount() > 0 && view.hasService(service, Handovers::awaitsHostPorts))
        .setRouted(stopping && !directory.laggingNodes(service).isEmpty())
        .setDesired(desired);
  }

  private void addLease(NodeView node, PortLease lease) {
    if (!lease.getReleaseId().isEmpty()) {
      builder.addReleasesBuilder().setId(lease.getReleaseId()).setPort(lease.getPort());
    } else if (!PublishedPorts.hostMode(lease.getPort())) {
      dependencies.add(Kind.SPEC.of(lease.getService()));
      Optional<ServiceView> service = view.service(lease.getService());
      if (service.isPresent()
          && !PortSources.mayListen(node, service.get().spec(), lease.getPort())) return;
      if (service.isPresent() && Handovers.isBefore(service.get(), HANDOVER_STAGE_TAKING_PORTS))
        return;
      builder
          .addListenersBuilder()
          .setTakeOver(service.filter(Handovers::takesPorts).isPresent())
          .setService(lease.getService())
          .setPort(lease.getPort())
          .setRevision(service.map(ServiceView::revision).orElse(0L))
          .addAllAllowedSources(
              service
                  .map(found -> PortSources.of(found.spec(), lease.getPort()))
                  .orElse(List.of()));
    }
  }
}
