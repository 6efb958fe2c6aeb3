package dev.muster.model.restore;

import static dev.muster.api.v1.EndpointMode.ENDPOINT_MODE_DNSRR;
import static dev.muster.api.v1.EventKind.EVENT_KIND_PORT;

import com.google.common.primitives.Longs;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.muster.api.v1.FileMount;
import dev.muster.api.v1.Port;
import dev.muster.api.v1.ServiceMode;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.model.change.EventBuilders;
import dev.muster.model.change.PortAllocator;
import dev.muster.model.change.PortOrNetworkUnavailableException;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.protocol.v1.Assignments;
import dev.muster.protocol.v1.Template;
import dev.muster.rules.ObjectNames;
import dev.muster.store.v1.RevisionRecord;
import dev.muster.store.v1.ServiceRecord;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Adds revisions to a restored ledger for tasks that started after the backup. Such a revision is
 * marked as recovered, and the scheduler leaves its service alone until a user deploys or removes
 * the service.
 *
 * @param assignments the node's assignments from before the restore
 */
record RevisionRecovery(Proposal proposal, Assignments assignments) {
  static long templateNumber(Template template) {
    String id = template.getId();
    return Objects.requireNonNullElse(
        Longs.tryParse(id.substring(id.lastIndexOf('.') + 1)), template.getRevision());
  }

  /**
   * Returns the template's service. Creates the service or appends a recovered revision if the
   * ledger does not account for a task of this template in this slot.
   */
  ServiceView recoverService(Template template, int slot) {
    Optional<ServiceView> known =
        proposal
            .find(RecordKind.SERVICE, template.getService())
            .filter(record -> record.getId().equals(template.getServiceId()))
            .map(ServiceView::new);
    Optional<RevisionRecord> revision =
        known.flatMap(service -> service.revisionOf(templateNumber(template)));
    if (known.isPresent() && !known.get().removed() && revision.isPresent()) {
      ServiceView service = known.get();
      boolean fits = !service.stopped() && (template.getGlobal() || slot <= service.replicas());
      // The task has only moved, or the service already has a recovered revision.
      if (fits
          && (service.current().getRecovered() || service.template() == templateNumber(template)))
        return service;
    }
    RevisionRecord.Builder draft =
        revision.map(RevisionRecord::toBuilder).orElseGet(() -> rebuildRevision(template));
    if (!template.getGlobal())
      draft
          .getSpecBuilder()
          .setReplicas(Math.max(slot, known.map(ServiceView::replicas).orElse(0)));
    return append(known.map(ServiceView::record).orElseGet(() -> newService(template)), draft);
  }

  /** Marks the service as recovered, if it exists, so that the scheduler leaves it alone. */
  void markRecovered(String name) {
    Optional<ServiceView> service = proposal.find(RecordKind.SERVICE, name).map(ServiceView::new);
    if (service.isPresent() && !service.get().removed() && !service.get().current().getRecovered())
      append(service.get().record(), service.get().current().toBuilder());
  }

  @CanIgnoreReturnValue
  private ServiceView append(ServiceRecord service, RevisionRecord.Builder draft) {
    ServiceRecord.Builder next = service.toBuilder().setRemoved(false).setStopped(false);
    int last = next.getRevisionsCount() - 1;
    if (last >= 0
        && next.getRevisions(last).getRecovered()
        && next.getRevisions(last).getTemplate() == draft.getTemplate()) next.removeRevisions(last);
    // Templates are numbered after revisions, so skip ahead: no later revision may reuse this
    // template's number.
    long highest =
        next.getRevisionsList().stream().mapToLong(RevisionRecord::getNumber).max().orElse(0);
    draft
        .setNumber(Math.max(highest + 1, draft.getTemplate()))
        .setRecovered(true)
        .clearRollback()
        .setCreateTime(proposal.timestamp());
    try {
      new PortAllocator(proposal).assign(Map.of(service.getName(), draft.getPortsList()));
    } catch (PortOrNetworkUnavailableException conflict) {
      draft.clearPorts();
      proposal.record(
          EventBuilders.of(EVENT_KIND_PORT, "problem", String.valueOf(conflict.getMessage()))
              .setStack(service.getStack())
              .setService(service.getName()));
    }
    proposal.put(RecordKind.SERVICE, next.addRevisions(draft).build());
    return new ServiceView(next.build());
  }

  private ServiceRecord newService(Template template) {
    return ServiceRecord.newBuilder()
        .setId(template.getServiceId())
        .setName(template.getService())
        .setStack(template.getStack())
        .setCreateTime(proposal.timestamp())
        .build();
  }

  private RevisionRecord.Builder rebuildRevision(Template template) {
    List<Port> ports =
        Stream.concat(template.getRoutesList().stream(), template.getHostPortsList().stream())
            .toList();
    boolean balanced =
        assignments.getDirectoryList().stream()
            .filter(entry -> entry.getService().equals(template.getService()))
            .flatMap(entry -> entry.getPresencesList().stream())
            .noneMatch(presence -> presence.getVirtualIp().isEmpty());
    RevisionRecord.Builder revision =
        RevisionRecord.newBuilder()
            .setTemplate(templateNumber(template))
            .setImage(template.getImage())
            .addAllPorts(ports);
    ServiceSpec.Builder spec =
        revision
            .getSpecBuilder()
            .setName(template.getService())
            .setTemplate(template.getTask())
            .putAllLabels(template.getServiceLabelsMap())
            .setRestartPolicy(template.getRestartPolicy())
            .addAllPorts(ports);
    if (template.getGlobal()) spec.setMode(ServiceMode.SERVICE_MODE_GLOBAL);
    if (!balanced) spec.setEndpointMode(ENDPOINT_MODE_DNSRR);
    List<FileMount> files = template.getTask().getFilesList();
    for (int i = 0; i < Math.min(files.size(), template.getContentsCount()); i++)
      revision.putContents(
          ObjectNames.file(files.get(i).getKind(), files.get(i).getName()),
          template.getContents(i));
    return revision;
  }
}
