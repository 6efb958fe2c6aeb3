package dev.muster.model.command;

import static java.util.stream.Collectors.toSet;

import dev.muster.model.change.Revisions;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.DeployRecord;
import dev.muster.store.v1.DeployedChange;
import dev.muster.store.v1.NetworkRecord;
import dev.muster.store.v1.RevisionRecord;
import dev.muster.store.v1.RollbackRecord;
import dev.muster.store.v1.ServiceRecord;
import dev.muster.store.v1.StackRecord;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Records what each deploy changed, for {@link StackRollback}. */
public final class DeployHistoryRecorder {
  private static final int DEPLOYS_KEPT = 10;
  // Pruned services are stored in full, and each deploy rewrites the stack's whole record.
  private static final int MAX_BYTES = 1 << 20;
  // The longest gap between two calls of one `docker stack deploy`. The connection alone does not
  // identify a deploy, since a tool may keep it open for days.
  private static final Duration MAX_CALL_GAP = Duration.ofMinutes(1);

  private DeployHistoryRecorder() {}

  /**
   * Records the proposal's changes to these services, which belong to one stack.
   *
   * @param connection identifies a Docker API connection, whose calls are grouped into one deploy;
   *     empty for a deploy through Muster's API
   */
  public static void record(Proposal proposal, String connection, List<String> services) {
    // Docker clients scale with the same call that they deploy with, so scaling alone is no deploy.
    boolean withScaling = connection.isEmpty();
    List<DeployedChange> changes =
        services.stream().flatMap(name -> change(proposal, name, withScaling).stream()).toList();
    if (changes.isEmpty()) return;
    String name = proposal.get(RecordKind.SERVICE, services.get(0)).getStack();
    if (name.isEmpty()) return;
    StackRecord.Builder stack =
        proposal
            .find(RecordKind.STACK, name)
            .map(StackRecord::toBuilder)
            .orElseGet(() -> StackRecord.newBuilder().setName(name));
    int last = stack.getDeploysCount() - 1;
    // A retry of a failed deploy adds nothing to the record of the first try.
    if (last >= 0
        && changes.stream().allMatch(change -> isRetry(proposal, stack.getDeploys(last), change)))
      return;
    DeployRecord.Builder deploy =
        last >= 0 && continuesDeploy(proposal, stack.getDeploys(last), connection, services)
            ? stack.getDeploysBuilder(last)
            : stack.addDeploysBuilder().setConnection(connection);
    deploy.setTime(proposal.timestamp()).addAllChanges(changes);
    while (stack.getDeploysCount() > DEPLOYS_KEPT
        || (stack.getDeploysCount() > 1 && stack.build().getSerializedSize() > MAX_BYTES))
      stack.removeDeploys(0);
    proposal.put(RecordKind.STACK, stack.build());
  }

  /** Deletes the history of stacks that have no services left. */
  static void sweep(Proposal proposal) {
    Set<String> stacks = liveStacks(proposal.view());
    for (StackRecord stack : proposal.view().all(RecordKind.STACK)) {
      if (!stacks.contains(stack.getName())) proposal.delete(RecordKind.STACK, stack.getName());
    }
  }

  /** Every service's revisions, and those of pruned services that a rollback could bring back. */
  public static Stream<RevisionRecord> allRevisions(ClusterView view) {
    Set<String> stacks = liveStacks(view);
    Stream<RevisionRecord> pruned =
        view.all(RecordKind.STACK).stream()
            .filter(stack -> stacks.contains(stack.getName()))
            .flatMap(stack -> stack.getDeploysList().stream())
            .flatMap(deploy -> deploy.getChangesList().stream())
            .filter(DeployedChange::hasRemoved)
            .map(DeployedChange::getRemoved);
    return Stream.concat(
        view.all(RecordKind.SERVICE).stream()
            .flatMap(service -> service.getRevisionsList().stream()),
        pruned);
  }

  private static Set<String> liveStacks(ClusterView view) {
    return view.all(RecordKind.SERVICE).stream().map(ServiceRecord::getStack).collect(toSet());
  }

  /** Whether the change repeats a revision of the earlier deploy that was rolled back. */
  private static boolean isRetry(Proposal proposal, DeployRecord earlier, DeployedChange change) {
    String name = change.getService();
    Optional<ServiceView> before = proposal.view().service(name);
    if (before.isEmpty()
        || change.hasRemoved()
        || change.hasOldReplicas()
        || earlier.getChangesList().stream().noneMatch(old -> old.getService().equals(name)))
      return false;
    RollbackRecord rollback = before.get().current().getRollback();
    RevisionRecord now = proposal.service(name).current();
    return !rollback.getFailure().isEmpty()
        && before.get().history().stream()
            .filter(revision -> revision.getNumber() == rollback.getFromRevision())
            .anyMatch(failed -> Revisions.equivalent(failed, now));
  }

  private static boolean continuesDeploy(
      Proposal proposal, DeployRecord deploy, String connection, List<String> services) {
    return !connection.isEmpty()
        && connection.equals(deploy.getConnection())
        && proposal.now().isBefore(ProtoTimes.instant(deploy.getTime()).plus(MAX_CALL_GAP))
        && deploy.getChangesList().stream()
            .noneMatch(change -> services.contains(change.getService()));
  }

  private static Optional<DeployedChange> change(
      Proposal proposal, String name, boolean withScaling) {
    var after = proposal.service(name);
    DeployedChange.Builder change =
        DeployedChange.newBuilder().setService(name).setServiceId(after.id());
    Optional<ServiceView> live = proposal.view().liveService(name);
    if (live.isEmpty()) return after.removed() ? Optional.empty() : Optional.of(change.build());
    ServiceView before = live.get();
    change.setOldRevision(before.revision());
    if (after.removed()) {
      before.networks().stream()
          .flatMap(network -> proposal.view().find(RecordKind.NETWORK, network).stream())
          .filter(network -> network.getStack().equals(before.stack()))
          .map(NetworkRecord::getSpec)
          .forEach(change::addNetworks);
      change.putAllHostPaths(before.record().getHostPathsMap());
      return Optional.of(change.setRemoved(Revisions.withOutcome(proposal.view(), before)).build());
    }
    boolean scaled = before.replicas() != after.replicas();
    if (scaled) change.setOldReplicas(before.replicas());
    boolean revised = before.revision() != after.revision();
    return revised || (scaled && withScaling) ? Optional.of(change.build()) : Optional.empty();
  }
}
