package dev.muster.model.view;

import static dev.muster.api.v1.RolloutState.ROLLOUT_STATE_PAUSED;

import dev.muster.api.v1.ServiceSpec;
import dev.muster.api.v1.UpdatePolicy;
import dev.muster.model.spec.ServiceSpecs;
import dev.muster.rules.PublishedPorts;
import dev.muster.store.v1.RevisionRecord;
import dev.muster.store.v1.RolloutRecord;
import dev.muster.store.v1.ServiceRecord;
import java.util.List;
import java.util.Optional;

/** A service's record, and what follows from its revisions. */
public record ServiceView(ServiceRecord record) {
  private static final int JOB_FAILURES_TOLERATED = 4;

  public String name() {
    return record.getName();
  }

  public String stack() {
    return record.getStack();
  }

  public boolean removed() {
    return record.getRemoved();
  }

  public RevisionRecord current() {
    return record.getRevisions(record.getRevisionsCount() - 1);
  }

  public ServiceSpec spec() {
    return current().getSpec();
  }

  /** Whether every node listens for it. */
  public boolean published() {
    return current().getPortsList().stream().anyMatch(port -> !PublishedPorts.hostMode(port));
  }

  /** How many tasks should run, unless it is global. */
  public int replicas() {
    return removed() ? 0 : ServiceSpecs.replicas(current().getSpec());
  }

  /** Whether its tasks were last told to change by a rollback, and not by a deploy or a restart. */
  public boolean rollingBack() {
    return current().hasRollback() && current().getRestarts() == record.getRestarts();
  }

  /** Whether its current revision still waits for its dependencies, or was cancelled meanwhile. */
  public boolean heldBack() {
    return current().getAwaitedTemplatesCount() > 0 || !current().getCancellation().isEmpty();
  }

  /** The policy that governs the change to its current revision. */
  public UpdatePolicy policy() {
    return rollingBack()
        ? current().getRollback().getPolicy()
        : ServiceSpecs.updatePolicy(current().getSpec());
  }

  /** Whether the rollout leads to its present tasks. Any new revision lifts a pause. */
  public boolean describedBy(RolloutRecord rollout) {
    return rollout.getTemplate() == current().getTemplate()
        && rollout.getRestarts() == record.getRestarts()
        && (rollout.getState() != ROLLOUT_STATE_PAUSED
            || rollout.getRevision() == current().getNumber());
  }

  /**
   * A job may run for long before each failure, so all its attempts count, and not only quick ones.
   */
  public boolean jobKeepsFailing(TaskView task) {
    return ServiceSpecs.job(spec())
        && task.blocker()
            .filter(trouble -> trouble.getProblem().getCount() > JOB_FAILURES_TOLERATED)
            .isPresent();
  }

  public boolean upToDate(TaskView task) {
    return task.record().getTemplate() == current().getTemplate()
        && task.record().getRestarts() == record.getRestarts();
  }

  /**
   * The newest revision that makes this template's containers. It is kept while a task needs it.
   */
  public Optional<RevisionRecord> revisionOf(long template) {
    return record.getRevisionsList().stream()
        .filter(revision -> revision.getTemplate() == template)
        .reduce((older, newer) -> newer);
  }

  /** The revisions that it can return to, oldest first and the current one last. */
  public List<RevisionRecord> history() {
    return record.getRevisionsList().stream()
        .filter(revision -> revision.getNumber() >= record.getFirstRevision())
        .toList();
  }
}
