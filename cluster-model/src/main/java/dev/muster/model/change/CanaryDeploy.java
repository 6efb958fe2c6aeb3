package dev.muster.model.change;

import static dev.muster.api.v1.DeployOutcome.DEPLOY_OUTCOME_FAILED;
import static dev.muster.api.v1.DeployOutcome.DEPLOY_OUTCOME_UNSPECIFIED;
import static dev.muster.api.v1.RolloutState.ROLLOUT_STATE_COMPLETED;
import static dev.muster.api.v1.RolloutState.ROLLOUT_STATE_PAUSED;

import dev.muster.api.v1.Goal;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.ServiceView;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.DeployRecord;
import dev.muster.store.v1.RollbackRecord;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** How the deploy that brought a canary stands, which decides whether time alone may promote it. */
record CanaryDeploy(ClusterView view, ServiceView service) {
  /** A deploy gets its outcome only once all its services are at rest, so this looks ahead. */
  boolean failed() {
    return record().filter(deploy -> deploy.getOutcome() == DEPLOY_OUTCOME_FAILED).isPresent()
        || openGoals().anyMatch(this::hasFailed);
  }

  /** Whether later deploys have pushed it out of the history, so that it may have failed. */
  boolean forgotten() {
    List<DeployRecord> kept = history();
    if (kept.isEmpty() || kept.get(0).getNumber() == 1) return false;
    Instant created = ProtoTimes.instant(service.current().getCreateTime());
    return ProtoTimes.instant(kept.get(0).getTime()).isAfter(created)
        && kept.stream().noneMatch(this::requestsCanary);
  }

  /** Another service of the deploy, which may yet make it fail. */
  Optional<String> unfinishedService() {
    return openGoals()
        .flatMap(goal -> view.liveService(goal.getService()).stream())
        .filter(other -> !other.name().equals(service.name()) && !other.stopped())
        .filter(other -> !hasRolledOut(other))
        .map(ServiceView::name)
        .findFirst();
  }

  private boolean hasRolledOut(ServiceView other) {
    boolean atRest =
        other
            .rollout(view)
            .filter(its -> its.getState() == ROLLOUT_STATE_COMPLETED || its.hasCanaryTime())
            .isPresent();
    return atRest
        && view.replicasOf(other.name()).stream()
            .noneMatch(task -> task.wanted() && task.blocker().isPresent());
  }

  private boolean hasFailed(Goal goal) {
    ServiceView other = view.liveService(goal.getService()).orElse(null);
    if (other == null) return false;
    RollbackRecord rollback = other.current().getRollback();
    return (!rollback.getFailure().isEmpty() && rollback.getFromRevision() >= goal.getRevision())
        || other.rollout(view).filter(its -> its.getState() == ROLLOUT_STATE_PAUSED).isPresent();
  }

  private Stream<Goal> openGoals() {
    return record().filter(deploy -> deploy.getOutcome() == DEPLOY_OUTCOME_UNSPECIFIED).stream()
        .flatMap(deploy -> deploy.getGoalsList().stream());
  }

  /** The last deploy that asked for the canary's template. */
  private Optional<DeployRecord> record() {
    return history().stream()
        .filter(deploy -> !deploy.getRollback() && requestsCanary(deploy))
        .reduce((older, newer) -> newer);
  }

  private boolean requestsCanary(DeployRecord deploy) {
    return deploy.getServicesList().stream()
        .filter(deployed -> deployed.getRequested() && deployed.getId().equals(service.id()))
        .anyMatch(deployed -> deployed.getRevision() >= service.current().getTemplateSince());
  }

  private List<DeployRecord> history() {
    return DeployHistory.of(view, service.stack()).deploys();
  }
}
