package dev.muster.model.command;

import static dev.muster.api.v1.DeployOutcome.DEPLOY_OUTCOME_UNSPECIFIED;
import static dev.muster.api.v1.EventKind.EVENT_KIND_DEPLOY;
import static java.util.stream.Collectors.toSet;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.Goal;
import dev.muster.api.v1.WaitRequest;
import dev.muster.model.change.DeployHistory;
import dev.muster.model.change.EventBuilders;
import dev.muster.model.change.Revisions;
import dev.muster.model.spec.ServiceSpecs;
import dev.muster.model.spec.SpecDiff;
import dev.muster.model.status.DeployOutcomeRecorder;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.DeployRecord;
import dev.muster.store.v1.DeployedChange;
import dev.muster.store.v1.DeployedService;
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

/** Adds each deploy and rollback to its stack's history, which {@link DeployHistory} reads. */
public final class DeployHistoryRecorder {
  private static final int DEPLOYS_KEPT = 30;
  private static final int DETAILS_KEPT = 10;
  // Pruned services are stored in full, and each deploy rewrites the stack's whole record.
  private static final int MAX_BYTES = 1 << 20;
  // The longest gap between two calls of one `docker stack deploy`. The connection alone does not
  // identify a deploy, since a tool may keep it open for days.
  private static final Duration MAX_CALL_GAP = Duration.ofMinutes(1);

  private static final String IMPORT = "import";

  private DeployHistoryRecorder() {}

  /**
   * Records the change that one call of Docker's API has made to a service.
   *
   * @param connection identifies the call's connection, whose calls are grouped into one deploy
   */
  public static void record(Proposal proposal, String connection, String service) {
    ServiceView after = proposal.service(service);
    Goal.Builder goal = Goal.newBuilder().setService(service).setSince(proposal.timestamp());
    if (after.removed()) goal.setRemoved(true);
    else goal.setRevision(after.revision()).setStopped(after.stopped());
    var deploy = DeployRecord.newBuilder().addGoals(goal);
    // An import is one entry however long it takes. To undo it would remove services that Swarm no
    // longer has.
    if (after.record().hasHandover()) deploy.setAction(IMPORT).setConnection(IMPORT);
    else deploy.setAction("docker").setUndoable(true).setConnection(connection);
    append(proposal, after.stack(), deploy);
  }

  /**
   * Records a change through Muster's API, and returns its response with the change's number.
   *
   * @param undoable whether the stack's next rollback undoes this change
   */
  static ChangeResponse record(
      Proposal proposal, String action, boolean undoable, ChangeResponse response) {
    var deploy =
        DeployRecord.newBuilder().setAction(action).setUndoable(undoable).setRollback(!undoable);
    WaitRequest wait = response.getWait();
    long number = append(proposal, wait.getStack(), deploy.addAllGoals(wait.getGoalsList()));
    return response.toBuilder().setDeploy(number).build();
  }

  /** Completes the deploy from its goals. Returns its number, or zero if it changes nothing. */
  @CanIgnoreReturnValue
  private static long append(Proposal proposal, String name, DeployRecord.Builder deploy) {
    List<String> services = deploy.getGoalsList().stream().map(Goal::getService).toList();
    services.forEach(service -> acceptRollback(proposal, service));
    if (name.isEmpty()) return 0;
    DeployRecord previous = last(history(proposal, name));
    boolean continues = continuesDeploy(proposal, previous, deploy.getConnection(), services);
    // Docker clients scale with the same call that they deploy with, so scaling alone is no deploy.
    boolean withScaling = deploy.getConnection().isEmpty() || continues;
    List<DeployedChange> changes =
        services.stream().flatMap(each -> change(proposal, each, withScaling).stream()).toList();
    if (changes.isEmpty()) return 0;

    if (!continues) DeployOutcomeRecorder.settleBeforeChange(proposal, history(proposal, name));
    StackRecord.Builder stack = history(proposal, name).toBuilder();
    // Undoing a failed deploy undoes its retries too.
    DeployRecord tried = last(stack.getDeploysList().stream().filter(DeployRecord::getUndoable));
    if (changes.stream().allMatch(change -> isRetry(proposal, tried, change)))
      deploy.setUndoable(false);
    DeployRecord.Builder entry =
        continues
            ? stack.getDeploysBuilder(stack.getDeploysCount() - 1)
            : begin(proposal, stack, deploy);
    entry
        .mergeFrom(deploy.build())
        .clearOutcome()
        .clearMessage()
        .setTime(proposal.timestamp())
        .addAllChanges(changes)
        .clearServices()
        .addAllServices(snapshot(proposal, name, entry.getGoalsList()));
    long number = entry.getNumber();
    while (stack.getDeploysCount() > DEPLOYS_KEPT
        || (stack.getDeploysCount() > 1 && stack.build().getSerializedSize() > MAX_BYTES))
      stack.removeDeploys(0);
    proposal.put(RecordKind.STACK, stack.build());
    return number;
  }

  /**
   * To ask for what an automatic rollback has brought back changes nothing, and so is no deploy. It
   * still settles the failure.
   */
  private static void acceptRollback(Proposal proposal, String name) {
    ServiceView before = proposal.view().liveService(name).orElse(null);
    if (before == null || before.current().getRollback().getFailure().isEmpty()) return;
    ServiceView after = proposal.service(name);
    if (after.revision() == before.revision() && after.replicas() == before.replicas())
      proposal.put(
          RecordKind.SERVICE,
          after.record().toBuilder().setAcceptedRevision(after.revision()).build());
  }

  private static DeployRecord.Builder begin(
      Proposal proposal, StackRecord.Builder stack, DeployRecord.Builder deploy) {
    long number = last(stack.build()).getNumber() + 1;
    for (DeployRecord.Builder earlier : stack.getDeploysBuilderList()) {
      if (earlier.getOutcome() != DEPLOY_OUTCOME_UNSPECIFIED) earlier.clearGoals();
    }
    String message = "deploy " + number + " (" + deploy.getAction() + ")";
    proposal.record(
        EventBuilders.of(EVENT_KIND_DEPLOY, "began", message).setStack(stack.getName()));
    return stack.addDeploysBuilder().setNumber(number).setActor(proposal.actor());
  }

  private static StackRecord history(Proposal proposal, String stack) {
    return proposal
        .find(RecordKind.STACK, stack)
        .orElseGet(() -> StackRecord.newBuilder().setName(stack).build());
  }

  private static DeployRecord last(StackRecord stack) {
    return last(stack.getDeploysList().stream());
  }

  private static DeployRecord last(Stream<DeployRecord> deploys) {
    return deploys.reduce(DeployRecord.getDefaultInstance(), (older, newer) -> newer);
  }

  private static List<DeployedService> snapshot(Proposal proposal, String stack, List<Goal> goals) {
    Set<String> requested = goals.stream().map(Goal::getService).collect(toSet());
    return proposal.all(RecordKind.SERVICE).stream()
        .filter(service -> service.getStack().equals(stack) && !service.getRemoved())
        .map(ServiceView::new)
        .map(
            service ->
                DeployedService.newBuilder()
                    .setName(service.name())
                    .setId(service.id())
                    .setRevision(service.revision())
                    .setReplicas(service.replicas())
                    .setRequested(requested.contains(service.name()))
                    .build())
        .toList();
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
            .flatMap(DeployHistory::keptRevisions);
    return Stream.concat(
        view.all(RecordKind.SERVICE).stream()
            .flatMap(service -> service.getRevisionsList().stream()),
        pruned);
  }

  private static Set<String> liveStacks(ClusterView view) {
    return view.all(RecordKind.SERVICE).stream().map(ServiceRecord::getStack).collect(toSet());
  }

  /**
   * Whether the change repeats a revision of the earlier deploy that was rolled back or cancelled.
   */
  private static boolean isRetry(Proposal proposal, DeployRecord earlier, DeployedChange change) {
    String name = change.getService();
    Optional<ServiceView> before = proposal.view().service(name);
    if (before.isEmpty() || change.hasRemoved() || change.hasOldReplicas()) return false;
    // To resume or start a service leaves nothing to undo.
    if (before.get().revision() == proposal.service(name).revision()) return true;
    if (earlier.getChangesList().stream().noneMatch(old -> old.getService().equals(name)))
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
        && (deploy.getAction().equals(IMPORT)
            || proposal.now().isBefore(ProtoTimes.instant(deploy.getTime()).plus(MAX_CALL_GAP)))
        && deploy.getChangesList().stream()
            .noneMatch(change -> services.contains(change.getService()));
  }

  private static Optional<DeployedChange> change(
      Proposal proposal, String name, boolean withScaling) {
    var after = proposal.service(name);
    DeployedChange.Builder change =
        DeployedChange.newBuilder().setService(name).setServiceId(after.id());
    Optional<ServiceView> live = proposal.view().liveService(name);
    if (live.isEmpty()) {
      change.addDetails("created from " + after.spec().getTemplate().getImage());
      return after.removed() ? Optional.empty() : Optional.of(change.build());
    }
    ServiceView before = live.get();
    change.setOldRevision(before.revision());
    if (after.removed()) return Optional.of(withRemoved(proposal.view(), before, change));
    boolean scaled = before.replicas() != after.replicas();
    if (scaled) change.setOldReplicas(before.replicas());
    boolean revised = before.revision() != after.revision();
    boolean resumed =
        !before.current().getCancellation().isEmpty()
            && after.current().getCancellation().isEmpty();
    boolean started = before.stopped() && !after.stopped();
    if (!revised && !resumed && !started && !(scaled && withScaling)) return Optional.empty();
    List<String> details = SpecDiff.between(before.current(), after.current());
    details.stream().limit(DETAILS_KEPT).forEach(change::addDetails);
    if (details.size() > DETAILS_KEPT)
      change.addDetails("and " + (details.size() - DETAILS_KEPT) + " more");
    if (started) change.addDetails("started");
    else if (details.isEmpty()) change.addDetails(resumed ? "resumed" : "updated");
    return Optional.of(change.build());
  }

  /** Adds all that a rollback needs to bring the service back, since its own record goes. */
  private static DeployedChange withRemoved(
      ClusterView view, ServiceView service, DeployedChange.Builder change) {
    Set<Long> named =
        DeployHistory.of(view, service.stack()).deploys().stream()
            .flatMap(deploy -> deploy.getServicesList().stream())
            .filter(deployed -> deployed.getId().equals(service.id()))
            .map(DeployedService::getRevision)
            .collect(toSet());
    service.history().stream()
        .filter(old -> named.contains(old.getNumber()) && old.getNumber() != service.revision())
        .forEach(change::addEarlier);
    change.setRemoved(Revisions.withOutcome(view, service));
    change.addAllNetworks(
        DeployHistory.keptRevisions(change.build())
            .flatMap(revision -> ServiceSpecs.networks(revision.getSpec()).stream())
            .distinct()
            .flatMap(network -> view.find(RecordKind.NETWORK, network).stream())
            .filter(network -> network.getStack().equals(service.stack()))
            .map(NetworkRecord::getSpec)
            .toList());
    return change.putAllHostPaths(service.record().getHostPathsMap()).addDetails("removed").build();
  }
}
