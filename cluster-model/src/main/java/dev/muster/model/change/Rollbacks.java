package dev.muster.model.change;

import static dev.muster.api.v1.TaskState.TASK_STATE_COMPLETED;
import static java.util.stream.Collectors.toSet;

import dev.muster.api.v1.ServiceSpec;
import dev.muster.model.placement.NetworkMembership;
import dev.muster.model.spec.ServiceSpecs;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.store.v1.RevisionRecord;
import dev.muster.store.v1.RollbackRecord;
import dev.muster.store.v1.RolloutRecord;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Chooses the revision that a service rolls back to, and writes the rollback as a new revision. */
public final class Rollbacks {
  private Rollbacks() {}

  /**
   * The revisions that did not fail, oldest first. A rollback without a revision number chooses
   * among these.
   */
  public static Stream<RevisionRecord> candidates(ServiceView service) {
    Set<Long> rolledBack =
        service.history().stream()
            .map(RevisionRecord::getRollback)
            .filter(rollback -> !rollback.getFailure().isEmpty())
            .map(RollbackRecord::getFromRevision)
            .collect(toSet());
    return service.history().stream()
        .filter(
            revision ->
                !revision.getSkippedByRollback() && !rolledBack.contains(revision.getNumber()));
  }

  /** The newest rollback candidate that differs from the current revision. */
  public static Optional<RevisionRecord> previous(ServiceView service) {
    return candidates(service)
        .filter(revision -> !Revisions.equivalent(service.current(), revision))
        .reduce((older, newer) -> newer);
  }

  /** The last revision that was fully rolled out, which is the target of an automatic rollback. */
  public static Optional<RevisionRecord> lastGood(ServiceView service, RolloutRecord rollout) {
    return service.revisionOf(rollout.getGoodTemplate()).filter(service.history()::contains);
  }

  /**
   * Appends a copy of an earlier revision, with that revision's image and the current number of
   * replicas. Writes nothing if it throws.
   *
   * @param failure the reason for an automatic rollback; empty if a user asked for it
   */
  public static ServiceView apply(
      Proposal proposal, ServiceView service, RevisionRecord target, String failure)
      throws PortOrNetworkUnavailableException {
    requireNetworks(proposal, target.getSpec(), Set.of());
    RevisionRecord.Builder draft = draft(proposal.view(), service, target);
    draft.getRollbackBuilder().setFailure(failure);
    var wanted = Map.of(service.name(), ServiceSpecs.ports(target.getSpec()));
    // A port conflict would leave partial writes, so try in a throwaway proposal first.
    new PortAllocator(new Proposal(proposal.view(), proposal.now())).assign(wanted);
    draft.addAllPorts(
        new PortAllocator(proposal).assign(wanted).getOrDefault(service.name(), List.of()));
    return Revisions.append(proposal, service.record(), draft);
  }

  /** Drafts the revision that returns the service to the target. The caller assigns the ports. */
  public static RevisionRecord.Builder draft(
      ClusterView view, ServiceView service, RevisionRecord target) {
    RevisionRecord abandoned = service.current();
    RevisionRecord.Builder draft =
        draft(target)
            .setSpec(Revisions.withReplicas(target.getSpec(), service.replicas()))
            .clearCompletedSlots()
            .putAllCompletedSlots(completedSlots(view, service, target.getTemplate()));
    draft.getRollbackBuilder().setFromRevision(abandoned.getNumber());
    // Prefer the abandoned revision's rollback_config: users usually add it together with the
    // change that it is meant to undo.
    if (abandoned.getSpec().hasRollbackPolicy() || !target.getSpec().hasRollbackPolicy())
      draft.getRollbackBuilder().setPolicy(ServiceSpecs.rollbackPolicy(abandoned.getSpec()));
    return draft;
  }

  /** Drafts a rollback from the target alone, as for a service that has been removed. */
  public static RevisionRecord.Builder draft(RevisionRecord target) {
    RevisionRecord.Builder draft =
        RevisionRecord.newBuilder()
            .setSpec(target.getSpec())
            .setRecovered(target.getRecovered())
            .setImage(target.getImage())
            .addAllImageHolders(target.getImageHoldersList())
            .putAllHookImages(target.getHookImagesMap())
            .putAllContents(target.getContentsMap())
            .putAllCompletedSlots(target.getCompletedSlotsMap())
            .setRollback(
                RollbackRecord.newBuilder()
                    .setToRevision(target.getNumber())
                    .setPolicy(ServiceSpecs.rollbackPolicy(target.getSpec())));
    if (target.hasVolumeGrants()) draft.setVolumeGrants(target.getVolumeGrants());
    return target.hasSent() ? draft.setSent(target.getSent()) : draft;
  }

  /**
   * Throws if a network of the spec no longer exists. That can happen because an old revision does
   * not keep another stack's network from being removed.
   *
   * @param created the networks that the same change creates
   */
  public static void requireNetworks(Proposal proposal, ServiceSpec spec, Set<String> created)
      throws PortOrNetworkUnavailableException {
    for (String network : ServiceSpecs.networks(spec)) {
      proposal.relyOn(RecordKind.NETWORK, network);
      boolean exists =
          created.contains(network)
              || NetworkMembership.exists(proposal, network)
              || proposal.view().nodes().stream()
                  .anyMatch(node -> node.status().getForeignNetworksList().contains(network));
      if (!exists)
        throw new PortOrNetworkUnavailableException(
            "its network %s has been removed. Make it again with `muster network create %s`, or deploy the stack that had it"
                .formatted(network, network));
    }
  }

  /** Maps each slot whose task of this template ran to completion to the node that it ran on. */
  static Map<Integer, String> completedSlots(ClusterView view, ServiceView service, long template) {
    Map<Integer, String> nodes = new TreeMap<>();
    service.history().stream()
        .filter(revision -> revision.getTemplate() == template)
        .reduce((older, newer) -> newer)
        .ifPresent(revision -> nodes.putAll(revision.getCompletedSlotsMap()));
    // A slot's newest task decides: a server that once exited with 0 may be running again.
    for (TaskView task :
        view.replicasOf(service.name()).stream().sorted(TaskView.OLDEST_FIRST).toList()) {
      if (task.template() != template) continue;
      if (task.state() == TASK_STATE_COMPLETED) nodes.put(task.slot(), task.nodeId());
      else if (task.status().getAttempts() > 0) nodes.remove(task.slot());
    }
    return nodes;
  }
}
