package dev.muster.model.change;

import static dev.muster.api.v1.RolloutState.ROLLOUT_STATE_PAUSED;
import static java.util.stream.Collectors.toSet;

import dev.muster.api.v1.ServiceSpec;
import dev.muster.model.spec.HookImages;
import dev.muster.model.spec.PinnedImages;
import dev.muster.model.spec.ServiceSpecs;
import dev.muster.model.status.ServiceStatus;
import dev.muster.model.status.TaskFailureCheck;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.model.view.ServiceView;
import dev.muster.store.v1.RevisionRecord;
import dev.muster.store.v1.RevisionRecordOrBuilder;
import dev.muster.store.v1.RolloutRecord;
import dev.muster.store.v1.ServiceRecord;
import java.util.Collections;
import java.util.HashSet;
import java.util.Set;

/** Appends, amends and compares a service's revisions, and trims its history. */
public final class Revisions {
  private static final int REVISIONS_KEPT = 10;

  private Revisions() {}

  /** Whether two revisions are equivalent, ignoring the number of replicas. */
  public static boolean equivalent(RevisionRecordOrBuilder one, RevisionRecordOrBuilder other) {
    return one.getRecovered() == other.getRecovered()
        && ServiceSpecs.sameRevision(one.getSpec(), other.getSpec())
        && sameImageAndContents(one, other);
  }

  /**
   * Makes the draft the service's current revision. If an earlier revision made the same
   * containers, the draft reuses its template, so that matching tasks are not replaced.
   *
   * @param service may have no revision yet
   */
  public static ServiceView append(
      Proposal proposal, ServiceRecord service, RevisionRecord.Builder draft) {
    long number =
        service.getRevisionsList().stream().mapToLong(RevisionRecord::getNumber).max().orElse(0)
            + 1;
    draft
        .setNumber(number)
        .setTemplate(number)
        .setRestarts(service.getRestarts())
        .clearAmendTime()
        .clearSkippedByRollback()
        .setCreateTime(proposal.timestamp());
    if (!draft.hasRollback()) draft.clearCompletedSlots();
    for (RevisionRecord earlier : new ServiceView(service).history()) {
      if (ServiceSpecs.sameContainers(earlier.getSpec(), draft.getSpec())
          && sameImageAndContents(earlier, draft)) {
        draft.setTemplate(earlier.getTemplate());
      }
    }
    draft.setTemplateSince(number);
    ServiceRecord.Builder appended = service.toBuilder();
    if (service.getRevisionsCount() > 0) {
      var before = new ServiceView(service);
      if (before.template() == draft.getTemplate())
        draft.setTemplateSince(before.current().getTemplateSince());
      appended.setRevisions(service.getRevisionsCount() - 1, withOutcome(proposal.view(), before));
    }
    ServiceRecord next =
        trimHistory(proposal.view(), new ServiceView(appended.addRevisions(draft).build()));
    proposal.put(RecordKind.SERVICE, next);
    return new ServiceView(next);
  }

  /**
   * Returns the current revision with its outcome filled in for later rollbacks: whether it failed,
   * and which slots ran to completion.
   */
  public static RevisionRecord withOutcome(ClusterView view, ServiceView service) {
    RevisionRecord current = service.current();
    boolean failed =
        service.rollout(view).filter(rollout -> hasFailed(view, service, rollout)).isPresent();
    boolean neverStarted =
        service.stopped() && !current.hasRollback() && service.rollout(view).isEmpty();
    return current.toBuilder()
        .setSkippedByRollback(
            failed || neverStarted || service.heldBack() || Canary.holdsBack(view, service))
        .clearCompletedSlots()
        .putAllCompletedSlots(Rollbacks.completedSlots(view, service, current.getTemplate()))
        .build();
  }

  private static boolean hasFailed(ClusterView view, ServiceView service, RolloutRecord rollout) {
    if (rollout.getState() == ROLLOUT_STATE_PAUSED) return true;
    if (rollout.getGoodTemplate() == service.template()) return false;
    TaskFailureCheck health = ServiceStatus.of(view, service).taskHealth();
    return view.replicasOf(service.name()).stream()
        .filter(service::upToDate)
        .anyMatch(health::hasFailed);
  }

  /**
   * Changes the number of replicas in the current revision, so that scaling never pushes a rollback
   * target out of the history.
   */
  public static ServiceView scale(Proposal proposal, ServiceView service, int replicas) {
    RevisionRecord.Builder scaled =
        service.current().toBuilder().setSpec(withReplicas(service.spec(), replicas));
    return amend(proposal, service, scaled.setAmendTime(proposal.timestamp()));
  }

  /** Changes the current revision in place. */
  public static ServiceView amend(
      Proposal proposal, ServiceView service, RevisionRecord.Builder amended) {
    ServiceRecord.Builder next = service.record().toBuilder();
    next.setRevisions(next.getRevisionsCount() - 1, amended);
    proposal.put(RecordKind.SERVICE, next.build());
    return new ServiceView(next.build());
  }

  private static boolean sameImageAndContents(
      RevisionRecordOrBuilder one, RevisionRecordOrBuilder other) {
    return PinnedImages.same(one.getImage(), other.getImage())
        && HookImages.changes(one, other).isEmpty()
        && one.getContentsMap().equals(other.getContentsMap());
  }

  public static ServiceSpec withReplicas(ServiceSpec spec, int replicas) {
    return ServiceSpecs.replicas(spec) == replicas || ServiceSpecs.isGlobal(spec)
        ? spec
        : spec.toBuilder().setReplicas(replicas).build();
  }

  /** Drops old revisions, except those that tasks were made from, or may be made from again. */
  private static ServiceRecord trimHistory(ClusterView view, ServiceView service) {
    Set<Long> templates = new HashSet<>();
    view.tasksOf(service.name()).forEach(task -> templates.add(task.template()));
    view.find(RecordKind.ROLLOUT, service.name())
        .ifPresent(
            rollout ->
                Collections.addAll(
                    templates, rollout.getGoodTemplate(), rollout.getStableTemplate()));
    Set<Long> needed =
        templates.stream()
            .flatMap(template -> service.revisionOf(template).stream())
            .map(RevisionRecord::getNumber)
            .collect(toSet());
    long oldest =
        Math.max(service.record().getFirstRevision(), service.revision() - REVISIONS_KEPT + 1);
    ServiceRecord.Builder kept = service.record().toBuilder().clearRevisions();
    for (RevisionRecord revision : service.record().getRevisionsList()) {
      if (revision.getNumber() >= oldest || needed.contains(revision.getNumber()))
        kept.addRevisions(revision);
    }
    return kept.build();
  }

  /** The service as if this template were current. For decisions about tasks; never store it. */
  public static ServiceView asOf(ServiceView service, long template, long restarts) {
    RevisionRecord revision = service.revisionOf(template).orElse(service.current());
    ServiceSpec spec = withReplicas(revision.getSpec(), service.replicas());
    return new ServiceView(
        service.record().toBuilder()
            .setRestarts(restarts)
            .addRevisions(revision.toBuilder().setSpec(spec).clearRollback())
            .build());
  }
}
