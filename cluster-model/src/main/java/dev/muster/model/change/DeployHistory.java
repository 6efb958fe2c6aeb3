package dev.muster.model.change;

import dev.muster.model.ApiException;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.store.v1.DeployRecord;
import dev.muster.store.v1.DeployedChange;
import dev.muster.store.v1.DeployedService;
import dev.muster.store.v1.RevisionRecord;
import dev.muster.store.v1.StackRecord;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Reads one stack's history. A deploy only names its services' revisions. Those lie in the
 * services' own records, or in the record of the deploy that removed the service, and may have been
 * dropped.
 */
public record DeployHistory(ClusterView view, StackRecord record) {
  public static DeployHistory of(ClusterView view, String stack) {
    return new DeployHistory(
        view,
        view.find(RecordKind.STACK, stack)
            .orElseGet(() -> StackRecord.newBuilder().setName(stack).build()));
  }

  /** Oldest first. */
  public List<DeployRecord> deploys() {
    return record.getDeploysList();
  }

  /** Refuses a number that is not in the history, and says which are. */
  public DeployRecord deploy(long number) {
    for (DeployRecord deploy : deploys()) {
      if (deploy.getNumber() == number) return deploy;
    }
    String kept =
        deploys().isEmpty()
            ? "none is on record"
            : "its history goes from %d to %d"
                .formatted(
                    deploys().get(0).getNumber(), deploys().get(deploys().size() - 1).getNumber());
    throw ApiException.refused(
        "%s has no deploy %s; %s".formatted(record.getName(), Long.toUnsignedString(number), kept));
  }

  /** The revision that a deploy left the service with, and that deploy's number of replicas. */
  public Optional<RevisionRecord> revision(DeployedService deployed) {
    Stream<RevisionRecord> kept =
        removal(deployed)
            .map(DeployHistory::keptRevisions)
            .orElseGet(() -> present(deployed).stream().flatMap(one -> one.history().stream()));
    return kept.filter(revision -> revision.getNumber() == deployed.getRevision())
        .findFirst()
        .map(
            revision ->
                revision.toBuilder()
                    .setSpec(Revisions.withReplicas(revision.getSpec(), deployed.getReplicas()))
                    .build());
  }

  /** The live service, unless it has since been removed or moved to another stack. */
  public Optional<ServiceView> present(DeployedService deployed) {
    return view.liveService(deployed.getName())
        .filter(service -> service.id().equals(deployed.getId()))
        .filter(service -> service.stack().equals(record.getName()));
  }

  /** The change of a later deploy that removed the service. */
  public Optional<DeployedChange> removal(DeployedService deployed) {
    if (present(deployed).isPresent()) return Optional.empty();
    return deploys().stream()
        .flatMap(deploy -> deploy.getChangesList().stream())
        .filter(change -> change.hasRemoved() && change.getServiceId().equals(deployed.getId()))
        .findFirst();
  }

  /** Why a rollback cannot return to the deploy, for each service that prevents it. */
  public List<String> obstacles(DeployRecord deploy) {
    return deploy.getServicesList().stream()
        .flatMap(service -> obstacle(service).stream())
        .toList();
  }

  /** The revisions that a removal keeps. */
  public static Stream<RevisionRecord> keptRevisions(DeployedChange removal) {
    return Stream.concat(removal.getEarlierList().stream(), Stream.of(removal.getRemoved()));
  }

  public static String describe(DeployedService deployed) {
    return "revision " + deployed.getRevision() + " of " + deployed.getName();
  }

  private Optional<String> obstacle(DeployedService deployed) {
    RevisionRecord target = revision(deployed).orElse(null);
    if (target == null) return Optional.of(describe(deployed) + " is no longer kept");
    // A rollback does not wait for dependencies, so it could start code whose migration never ran.
    Optional<ServiceView> service = present(deployed);
    boolean live =
        service
            .map(
                now -> Rollbacks.candidates(now).anyMatch(one -> Revisions.equivalent(one, target)))
            .orElse(!target.getSkippedByRollback());
    return live ? Optional.empty() : Optional.of(describe(deployed) + " failed or never went live");
  }
}
