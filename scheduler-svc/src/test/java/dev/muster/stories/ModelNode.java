package dev.muster.stories;

import static dev.muster.api.v1.MountType.MOUNT_TYPE_VOLUME;
import static dev.muster.store.v1.StrayKind.STRAY_KIND_CONTAINER;
import static java.util.stream.Collectors.toMap;

import dev.muster.api.v1.Mount;
import dev.muster.api.v1.Problem;
import dev.muster.protocol.v1.Assignments;
import dev.muster.protocol.v1.Listener;
import dev.muster.protocol.v1.TaskAssignment;
import dev.muster.protocol.v1.Template;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.Attachment;
import dev.muster.store.v1.NodeStatus;
import dev.muster.store.v1.Stray;
import dev.muster.store.v1.TaskStatus;
import dev.muster.store.v1.VolumeDriver;
import dev.muster.store.v1.VolumeTombstone;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/** An agent and its engine, as the agent protocol describes them. */
final class ModelNode {
  final String id;
  final Map<String, ModelTask> tasks = new TreeMap<>();
  final Set<Stray> strays = new LinkedHashSet<>();
  final Set<String> volumes = new TreeSet<>();
  final List<VolumeTombstone> tombstones = new ArrayList<>();
  final Map<String, VolumeDriver> volumeDrivers = new TreeMap<>();
  Assignments assignments = Assignments.getDefaultInstance();
  Instant connectTime = Instant.EPOCH;
  Optional<Problem> engineProblem = Optional.empty();
  final List<Attachment> attachments = new ArrayList<>();
  boolean cutOff;
  boolean hung;
  int diskPercent = 50;

  ModelNode(String id) {
    this.id = id;
  }

  void receive(Assignments next) {
    assignments = next;
    Map<String, Template> templates =
        next.getTemplatesList().stream().collect(toMap(Template::getId, template -> template));
    Set<String> assigned = new HashSet<>();
    for (TaskAssignment assignment : next.getTasksList()) {
      Template template = templates.get(assignment.getTemplateId());
      ModelTask task =
          tasks.computeIfAbsent(assignment.getId(), taskId -> new ModelTask(assignment, template));
      task.assignment = assignment;
      task.template = template;
      assigned.add(assignment.getId());
    }
    containers().stream()
        .map(task -> task.assignment.getId())
        .filter(task -> !assigned.contains(task))
        .forEach(this::plantStray);
    tasks.keySet().retainAll(assigned);
    if (!hung) next.getSweepList().forEach(strays::remove);
  }

  void plantStray(String taskId) {
    strays.add(
        Stray.newBuilder()
            .setKind(STRAY_KIND_CONTAINER)
            .setId(taskId)
            .setName(taskId)
            .setTaskId(taskId)
            .build());
  }

  List<ModelTask> containers() {
    return tasks.values().stream().filter(task -> task.hasContainer).toList();
  }

  List<TaskStatus> taskStatuses() {
    return tasks.values().stream()
        .filter(task -> task.status.getSequence() > 0)
        .map(ModelNode::withUnnamedVolumes)
        .toList();
  }

  private static TaskStatus withUnnamedVolumes(ModelTask task) {
    TaskStatus.Builder status = task.status.clone();
    String slot = task.template.getService() + "." + task.assignment.getSlot();
    for (Mount mount : task.template.getTask().getMountsList()) {
      if (status.getAttempts() > 0
          && mount.getType() == MOUNT_TYPE_VOLUME
          && mount.getSource().isEmpty())
        status.putUnnamedVolumes(mount.getTarget(), slot + mount.getTarget().replace('/', '.'));
    }
    return status.build();
  }

  NodeStatus status() {
    NodeStatus.Builder status =
        NodeStatus.newBuilder()
            .setNodeId(id)
            .setConnectTime(ProtoTimes.timestamp(connectTime))
            .addAllStrays(strays);
    status.addAllVolumes(volumes).putAllVolumeDrivers(volumeDrivers).addAllTombstones(tombstones);
    status.getAttachmentsBuilder().addAllAttachments(attachments);
    status.setEngineDiskPercent(diskPercent).setHomeDiskPercent(diskPercent);
    engineProblem.ifPresent(status::setEngineProblem);
    assignments
        .getDirectoryList()
        .forEach(entry -> status.putRouted(entry.getService(), entry.getFingerprint()));
    assignments.getReleasesList().forEach(release -> status.addReleased(release.getId()));
    assignments
        .getNetworksList()
        .forEach(network -> status.addNetworks(network.getSpec().getName()));
    for (Listener listener : assignments.getListenersList()) {
      status
          .addListenersBuilder()
          .setService(listener.getService())
          .setPort(listener.getPort())
          .setRevision(listener.getRevision())
          .setListening(true);
    }
    return status.build();
  }
}
