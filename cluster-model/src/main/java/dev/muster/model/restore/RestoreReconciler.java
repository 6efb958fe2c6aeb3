package dev.muster.model.restore;

import static dev.muster.api.v1.DesiredState.DESIRED_STATE_PREPARE;
import static dev.muster.api.v1.DesiredState.DESIRED_STATE_RUN;
import static dev.muster.api.v1.DesiredState.DESIRED_STATE_STOP;
import static dev.muster.model.change.EventBuilders.nodeEvent;
import static dev.muster.model.change.EventBuilders.taskEvent;

import dev.muster.api.v1.ExecStart;
import dev.muster.model.command.MaintenanceChanges;
import dev.muster.model.placement.DataClaims;
import dev.muster.model.placement.NetworkMembership;
import dev.muster.model.run.PreStartRuns;
import dev.muster.model.spec.TaskTemplates;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.model.volume.MovedClaims;
import dev.muster.protocol.v1.Assignments;
import dev.muster.protocol.v1.NetworkAssignment;
import dev.muster.protocol.v1.NodeInventory;
import dev.muster.protocol.v1.Position;
import dev.muster.protocol.v1.TaskAssignment;
import dev.muster.protocol.v1.Template;
import dev.muster.store.v1.ClusterRecord;
import dev.muster.store.v1.NetworkRecord;
import dev.muster.store.v1.NodeRecord;
import dev.muster.store.v1.Stray;
import dev.muster.store.v1.TaskRecord;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Reconciles a restored ledger with what one node runs. Tasks that started after the backup are
 * adopted, so that they keep running. Tasks that ended after it are marked as stopped, so that they
 * do not start again beside their successors.
 */
public final class RestoreReconciler {
  private static final Pattern TASK_NAME = Pattern.compile("/?(.+)\\.\\d+\\.[^.]+");

  private final Proposal proposal;
  private final String nodeId;
  private final Assignments assignments;
  private final List<Stray> containers;

  private RestoreReconciler(Proposal proposal, String nodeId, NodeInventory inventory) {
    this.proposal = proposal;
    this.nodeId = nodeId;
    assignments = inventory.getAssignments();
    containers = inventory.getContainersList();
  }

  /** Whether the node may run tasks that the restored ledger does not know. */
  public static boolean isNeeded(ClusterView view, String nodeId, Position position) {
    ClusterRecord cluster = view.find(RecordKind.CLUSTER, "").orElseThrow();
    // A node that joined after the backup has no record. Only its position's generation shows that
    // it predates the restore.
    boolean behind =
        position.getGeneration() > 0 && position.getGeneration() < cluster.getGeneration();
    return cluster.getAwaitedNodesList().contains(nodeId)
        || (behind && view.node(nodeId).isEmpty() && !cluster.getNewNodesList().contains(nodeId));
  }

  /** Merges the node's inventory into the proposal, which must contain the node's record. */
  public static void reconcile(Proposal proposal, String nodeId, NodeInventory inventory) {
    new RestoreReconciler(proposal, nodeId, inventory).reconcile();
    FormerGateways.add(proposal, inventory.getGatewaysList());
  }

  private void reconcile() {
    ClusterRecord cluster = proposal.get(RecordKind.CLUSTER, "");
    List<String> awaited =
        cluster.getAwaitedNodesList().stream().filter(id -> !id.equals(nodeId)).toList();
    proposal.put(
        RecordKind.CLUSTER,
        cluster.toBuilder().clearAwaitedNodes().addAllAwaitedNodes(awaited).build());
    // This comes first, since a task that the node runs is newer than any move of its slot.
    MovedClaims.recover(proposal, assignments.getMovedData());
    Set<String> present = new HashSet<>();
    if (assignments.hasPosition()) {
      for (TaskAssignment task : assignments.getTasksList()) {
        if (task.getDesired().getNumber() <= DESIRED_STATE_RUN.getNumber())
          present.add(task.getId());
        Optional<Template> run = templateOf(task).filter(Template::getRun);
        if (run.isPresent()) stopIfUnknown(task, run.get());
        else if (task.getDesired() == DESIRED_STATE_RUN) adopt(task);
      }
    } else {
      containers.forEach(container -> present.add(container.getTaskId()));
      keepUnknownContainers();
    }
    for (TaskView task : proposal.view().tasksOn(nodeId)) {
      boolean moved = proposal.get(RecordKind.TASK, task.id()).getDataMoved();
      if (!present.contains(task.id()) && task.active() && !moved) markStopped(task);
    }
  }

  private Optional<Template> templateOf(TaskAssignment assignment) {
    return assignments.getTemplatesList().stream()
        .filter(template -> template.getId().equals(assignment.getTemplateId()))
        .findAny();
  }

  private boolean startedAfterBackup(TaskAssignment assignment) {
    TaskRecord known =
        proposal.find(RecordKind.TASK, assignment.getId()).orElse(TaskRecord.getDefaultInstance());
    return known.getNodeId().isEmpty()
        || (known.getNodeId().equals(nodeId) && known.getDesired() == DESIRED_STATE_PREPARE);
  }

  /**
   * Records a run from after the backup as stopping. It may be writing data, and only a record
   * makes the next writer wait until it is seen to have stopped.
   */
  private void stopIfUnknown(TaskAssignment assignment, Template template) {
    if (assignment.getDesired() == DESIRED_STATE_PREPARE || !startedAfterBackup(assignment)) return;
    TaskRecord.Builder task =
        recordOf(assignment, template)
            .setDesired(DESIRED_STATE_STOP)
            .setReason("it began after the backup that the cluster was restored from");
    Optional<TaskRecord> known = proposal.find(RecordKind.TASK, task.getId());
    if (known.isPresent()) {
      task.setRun(known.get().getRun())
          .setTemplateSince(known.get().getTemplateSince())
          .setRestarts(known.get().getRestarts())
          .setCreateTime(known.get().getCreateTime());
    } else {
      task.getRunBuilder().setTrigger(template.getRunTrigger());
      if (template.getAttached()) task.getRunBuilder().setCommand(ExecStart.getDefaultInstance());
      PreStartRuns.failRolloutOf(proposal, new TaskView(task.build(), null));
    }
    proposal.put(RecordKind.TASK, task.build());
    if (task.getDataCount() > 0)
      proposal
          .find(RecordKind.SERVICE, task.getService())
          .map(ServiceView::new)
          .filter(service -> !DataClaims.isDisposable(service.spec()))
          .ifPresent(service -> DataClaims.confirm(proposal, service, task.build()));
    proposal.record(taskEvent(proposal.view(), task.build(), "stopping", task.getReason()));
  }

  private TaskRecord.Builder recordOf(TaskAssignment assignment, Template template) {
    return TaskRecord.newBuilder()
        .setId(assignment.getId())
        .setService(template.getService())
        .setSlot(assignment.getSlot())
        .setTemplate(RevisionRecovery.templateNumber(template))
        .setCreateTime(proposal.timestamp())
        .setDesiredTime(proposal.timestamp())
        .setNodeId(nodeId)
        .addAllHostPorts(template.getHostPortsList())
        .addAllData(TaskTemplates.writableSources(template.getTask()))
        .setReservations(template.getTask().getReservations())
        .putAllAddresses(assignment.getAddressesMap())
        .setBindings(assignment.getBindings());
  }

  private void adopt(TaskAssignment assignment) {
    Optional<Template> found = templateOf(assignment);
    if (!startedAfterBackup(assignment)
        || found.isEmpty()
        || changedSinceRestore(found.get().getService())) return;
    Template template = found.get();
    var services = new RevisionRecovery(proposal, assignments);
    ServiceView service = services.recoverService(template, assignment.getSlot());
    boolean placedBefore =
        proposal
            .find(RecordKind.TASK, assignment.getId())
            .filter(known -> !known.getNodeId().isEmpty())
            .isPresent();
    TaskRecord task =
        recordOf(assignment, template)
            .setRestarts(service.record().getRestarts())
            .setDesired(DESIRED_STATE_RUN)
            .build();
    proposal.put(RecordKind.TASK, task);
    // Only a node whose maintenance had ended can have been given a task that the backup lacks.
    if (!placedBefore && proposal.get(RecordKind.NODE, nodeId).hasMaintenance())
      MaintenanceChanges.end(proposal, nodeId, "it ended after the backup");
    DataClaims.confirm(proposal, service, task);
    for (NetworkAssignment network : assignments.getNetworksList()) {
      if (TaskTemplates.networks(template.getTask()).contains(network.getSpec().getName()))
        joinNetwork(network, service.name());
    }
    proposal.record(taskEvent(proposal.view(), task, "kept", "it was started after the backup"));
  }

  /**
   * Adds the node and the service to the network. Where the node's assignment and the backup
   * disagree, the assignment is newer and wins.
   */
  private void joinNetwork(NetworkAssignment given, String service) {
    String name = given.getSpec().getName();
    Optional<NetworkRecord> known = proposal.find(RecordKind.NETWORK, name);
    boolean member = !given.getGateway().isEmpty();
    NetworkRecord.Builder network;
    if (known.isPresent() && (!member || known.get().getVni() == given.getVni())) {
      network = known.get().toBuilder();
    } else {
      network =
          NetworkRecord.newBuilder()
              .setSpec(given.getSpec())
              .setStack(given.getStack())
              .setSubnet(given.getSubnet())
              .setVni(given.getVni())
              .setMtu(given.getMtu())
              .setCreateTime(proposal.timestamp());
      if (known.isPresent()) network.addAllServices(known.get().getServicesList());
      else network.addAllServices(NetworkMembership.users(proposal.view(), name));
    }
    if (member) network.putGateways(nodeId, given.getGateway());
    else network.setConfinedTo(nodeId);
    if (!network.getServicesList().contains(service)) network.addServices(service);
    assignments.getDirectoryList().stream()
        .filter(entry -> entry.getService().equals(service))
        .flatMap(entry -> entry.getPresencesList().stream())
        .filter(
            presence -> presence.getNetwork().equals(name) && !presence.getVirtualIp().isEmpty())
        .forEach(presence -> network.putVirtualIps(service, presence.getVirtualIp()));
    proposal.put(RecordKind.NETWORK, network.build());
  }

  /**
   * Protects from cleanup the containers that the ledger does not know. The node has lost its
   * assignments, so only the containers' names tell which service they belong to.
   */
  private void keepUnknownContainers() {
    List<Stray> unknown =
        containers.stream()
            .filter(container -> proposal.find(RecordKind.TASK, container.getTaskId()).isEmpty())
            .toList();
    NodeRecord node = proposal.get(RecordKind.NODE, nodeId);
    List<String> ids = unknown.stream().map(Stray::getId).toList();
    proposal.put(
        RecordKind.NODE, node.toBuilder().clearKeptContainers().addAllKeptContainers(ids).build());
    for (Stray container : unknown) {
      Matcher name = TASK_NAME.matcher(container.getName());
      if (name.matches() && !changedSinceRestore(name.group(1)))
        new RevisionRecovery(proposal, assignments).markRecovered(name.group(1));
      proposal.record(
          nodeEvent(node.getName(), "kept", container.getName() + " was started after the backup"));
    }
  }

  /**
   * Whether a user has changed the service since the restore. If so, its unknown tasks are not
   * adopted, and the reaper removes their containers as strays.
   */
  private boolean changedSinceRestore(String service) {
    return proposal.get(RecordKind.CLUSTER, "").getChangedServicesList().contains(service);
  }

  private void markStopped(TaskView task) {
    // The task may have written data before it ended, whatever its last status says.
    if (task.desired() == DESIRED_STATE_RUN
        && proposal.find(RecordKind.SERVICE, task.service()).isPresent())
      DataClaims.confirm(proposal, proposal.service(task.service()), task.record());
    String reason = "it ended after the backup";
    proposal.put(
        RecordKind.TASK,
        task.withDesired(DESIRED_STATE_STOP, reason, proposal.timestamp()).build());
  }
}
