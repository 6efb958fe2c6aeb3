package dev.muster.model.query;

import static java.util.Comparator.comparing;

import dev.muster.api.v1.Service;
import dev.muster.model.placement.NetworkMembership;
import dev.muster.model.status.ServiceStatus;
import dev.muster.model.status.ServiceStatus.ReplicaCounts;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.store.v1.NetworkRecord;
import dev.muster.store.v1.RevisionRecord;
import java.util.List;

/** Builds the API's service message from the view. */
final class ApiServiceMapper {
  private ApiServiceMapper() {}

  static Service toSummary(ClusterView view, ServiceView service) {
    RevisionRecord current = service.current();
    var status = ServiceStatus.of(view, service);
    ReplicaCounts replicas = status.replicas();
    Service.Builder builder = Service.newBuilder();
    for (NetworkRecord network : NetworkMembership.withVirtualIp(view, service))
      builder.putAddresses(
          network.getSpec().getName(), network.getVirtualIpsOrThrow(service.name()));
    return builder
        .setId(service.record().getId())
        .setName(service.name())
        .setStack(service.stack())
        .setSpec(current.getSpec())
        .setRevision(current.getNumber())
        .setImage(current.getImage())
        .addAllPorts(current.getPortsList())
        .setWanted(replicas.wanted())
        .setCompleted(replicas.completed())
        .setRunning(replicas.running())
        .setOutdated(replicas.outdated())
        .addAllRunningImages(images(service, status.serving()))
        .setReason(status.summary())
        .setRemoving(service.removed())
        .setRollout(status.rollout())
        .setAttempts(status.attempts())
        .setCreateTime(service.record().getCreateTime())
        .build();
  }

  static Service toDetail(ClusterView view, ServiceView service) {
    Service.Builder builder = toSummary(view, service).toBuilder();
    for (RevisionRecord revision : service.history()) {
      builder
          .addRevisionsBuilder()
          .setNumber(revision.getNumber())
          .setImage(revision.getSpec().getTemplate().getImage())
          .setPinned(revision.getImage())
          .setCreateTime(revision.getCreateTime())
          .setRestores(revision.getRollback().getRestores());
    }
    return builder.build();
  }

  private static List<String> images(ServiceView service, List<TaskView> serving) {
    return serving.stream()
        .map(task -> task.record().getTemplate())
        .distinct()
        .flatMap(template -> service.revisionOf(template).stream())
        .sorted(comparing(RevisionRecord::getNumber))
        .map(revision -> revision.getSpec().getTemplate().getImage())
        .distinct()
        .toList();
  }
}
