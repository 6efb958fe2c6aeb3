package dev.muster.model.command;

import static dev.muster.api.v1.ChangeKind.CHANGE_KIND_CREATED;
import static dev.muster.api.v1.ChangeKind.CHANGE_KIND_REMOVED;
import static dev.muster.api.v1.ChangeKind.CHANGE_KIND_STARTED;
import static dev.muster.api.v1.ChangeKind.CHANGE_KIND_STOPPED;
import static dev.muster.api.v1.ChangeKind.CHANGE_KIND_UNCHANGED;
import static dev.muster.api.v1.ChangeKind.CHANGE_KIND_UPDATED;
import static dev.muster.api.v1.EventKind.EVENT_KIND_ROLLOUT;
import static dev.muster.api.v1.EventKind.EVENT_KIND_SERVICE;

import dev.muster.api.v1.ChangeKind;
import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.Goal;
import dev.muster.api.v1.ServiceChange;
import dev.muster.api.v1.WaitRequest;
import dev.muster.model.change.Canary;
import dev.muster.model.change.EventBuilders;
import dev.muster.model.placement.ServiceSlots;
import dev.muster.model.restore.ChangesSinceRestore;
import dev.muster.model.run.PreStartRuns;
import dev.muster.model.run.ServiceSchedule;
import dev.muster.model.spec.ServiceSpecs;
import dev.muster.model.spec.SpecDiff;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.model.volume.VolumeMoves;
import dev.muster.store.v1.RevisionRecord;
import java.util.ArrayList;
import java.util.List;

/**
 * Records each change to a service in three places: in the response to the caller, as an event, and
 * as a goal that the caller can wait for.
 */
final class ServiceChangeRecorder {
  private final Proposal proposal;
  private final ChangeResponse.Builder response = ChangeResponse.newBuilder();

  ServiceChangeRecorder(Proposal proposal) {
    this.proposal = proposal;
  }

  void warn(String warning) {
    response.addWarnings(warning);
  }

  void unchanged(ServiceView service) {
    proposal.relyOn(RecordKind.SERVICE, service.name());
    addChange(service, CHANGE_KIND_UNCHANGED);
  }

  void created(ServiceView service) {
    ServiceChange.Builder change = addChange(service, CHANGE_KIND_CREATED);
    PreStartRuns.announce(proposal.view(), service).ifPresent(change::addDetails);
    recordEvent(service, "created", service.spec().getTemplate().getImage());
  }

  /** Records an update, with a line for each difference between the two states of the service. */
  void updated(ServiceView old, ServiceView next, String action) {
    RevisionRecord before = old.current();
    RevisionRecord after = next.current();
    List<String> details = new ArrayList<>(SpecDiff.between(before, after));
    boolean stopsFirst = ServiceSpecs.stopsBeforeMoving(next.spec());
    if (details.isEmpty() && ServiceSpecs.stopsBeforeMoving(old.spec()) != stopsFirst)
      details.add("a task that moves " + (stopsFirst ? "stops" : "starts") + " first");
    boolean restarted = old.record().getRestarts() != next.record().getRestarts();
    if (restarted) details.add("restart");
    if (details.isEmpty() && !before.getCancellation().isEmpty())
      details.add("its cancelled rollout is resumed");
    if (details.isEmpty() && PreStartRuns.hasFailed(proposal.view(), old))
      details.add("its failed pre_start is tried again");
    if (before.getTemplate() != after.getTemplate())
      PreStartRuns.announce(proposal.view(), next).ifPresent(details::add);
    if (after.hasRollback() && after.getNumber() != before.getNumber())
      details.add(0, "back to revision " + after.getRollback().getToRevision());
    if (before.getTemplate() != after.getTemplate() && Canary.holdsBack(proposal.view(), next))
      details.add(
          Canary.announce(next.spec(), ServiceSlots.of(proposal.view(), next).wanted().size()));
    // A schedule's runs that are under way are left alone.
    boolean onlyRuns =
        ServiceSchedule.of(proposal.view(), old).isPresent()
            && ServiceSchedule.of(proposal.view(), next).isPresent();
    addChange(next, CHANGE_KIND_UPDATED)
        .addAllDetails(details)
        .setRestarts(!onlyRuns && (restarted || before.getTemplate() != after.getTemplate()));
    recordEvent(next, action, String.join("; ", details));
  }

  /**
   * Records that tasks move while the spec stays the same. The goal names no revision, so it does
   * not depend on a rollout's outcome.
   */
  void moved(ServiceView service, String action, List<String> details) {
    addChange(service, CHANGE_KIND_UPDATED).addAllDetails(details).setRestarts(true);
    WaitRequest.Builder wait = response.getWaitBuilder();
    wait.getGoalsBuilder(wait.getGoalsCount() - 1).clearRevision();
    recordEvent(service, action, String.join("; ", details));
  }

  /**
   * Records a restart that follows from another service's, as part of any change it has already.
   */
  void restartedAfter(ServiceView service, String dependency) {
    amendChange(service).addDetails("restart, after " + dependency).setRestarts(true);
    recordEvent(service, "restarted", "after " + dependency);
  }

  /** Records the service's new state, as part of any change it has already. */
  void stoppedOrStarted(ServiceView service) {
    ServiceChange.Builder change = amendChange(service);
    if (change.getDetailsCount() > 0) change.addDetails("start");
    else change.setKind(service.stopped() ? CHANGE_KIND_STOPPED : CHANGE_KIND_STARTED);
    for (Goal.Builder goal : response.getWaitBuilder().getGoalsBuilderList()) {
      if (goal.getService().equals(service.name())) goal.setStopped(service.stopped());
    }
    recordEvent(service, service.stopped() ? "stopped" : "started", "");
  }

  private ServiceChange.Builder amendChange(ServiceView service) {
    return response.getChangesBuilderList().stream()
        .filter(change -> change.getService().equals(service.name()))
        .findFirst()
        .orElseGet(() -> addChange(service, CHANGE_KIND_UPDATED))
        .setKind(CHANGE_KIND_UPDATED);
  }

  void promoted(ServiceView service) {
    String revision = "revision " + service.revision();
    addChange(service, CHANGE_KIND_UPDATED).addDetails(revision + " is promoted").setRestarts(true);
    proposal.record(EventBuilders.about(service, EVENT_KIND_ROLLOUT, "promoted", revision));
  }

  void networkRemoved(String name) {
    response.getWaitBuilder().addGoalsBuilder().setRemoved(true).addNetworks(name);
  }

  void removed(ServiceView service) {
    response.addChangesBuilder().setService(service.name()).setKind(CHANGE_KIND_REMOVED);
    Goal.Builder goal = addGoal(service).setRemoved(true);
    service.record().getRevisionsList().stream()
        .flatMap(revision -> ServiceSpecs.networks(revision.getSpec()).stream())
        .distinct()
        .filter(name -> proposal.find(RecordKind.NETWORK, name).isPresent())
        .forEach(goal::addNetworks);
    if (!service.removed()) recordEvent(service, "removed", "");
  }

  ChangeResponse response() {
    ChangeResponse.Builder whole = response.clone();
    for (ServiceChange change : response.getChangesList()) {
      if (change.getKind() != CHANGE_KIND_UPDATED) continue;
      ServiceView service = proposal.service(change.getService());
      if (service.stopped()) whole.addWarnings(service.stoppedMessage());
    }
    return whole.build();
  }

  private ServiceChange.Builder addChange(ServiceView service, ChangeKind kind) {
    if (kind != CHANGE_KIND_UNCHANGED) {
      VolumeValidator.warnings(proposal, service).forEach(this::warn);
      VolumeMoves.warnings(proposal.view(), service).forEach(this::warn);
      ServiceSchedule.warnings(proposal.view(), service).forEach(this::warn);
    }
    long revision = service.revision();
    addGoal(service).setRevision(revision);
    return response
        .addChangesBuilder()
        .setService(service.name())
        .setKind(kind)
        .setRevision(revision);
  }

  private Goal.Builder addGoal(ServiceView service) {
    ChangesSinceRestore.recordServiceChanged(proposal, service.name());
    return response
        .getWaitBuilder()
        .setStack(service.stack())
        .addGoalsBuilder()
        .setSince(proposal.timestamp())
        .setStopped(service.stopped())
        .setService(service.name());
  }

  private void recordEvent(ServiceView service, String action, String message) {
    proposal.record(EventBuilders.about(service, EVENT_KIND_SERVICE, action, message));
  }
}
