package dev.muster.model.change;

import static dev.muster.api.v1.Cause.CAUSE_DEPENDENCY;
import static dev.muster.api.v1.DesiredState.DESIRED_STATE_RUN;
import static dev.muster.api.v1.EventKind.EVENT_KIND_ROLLOUT;
import static dev.muster.model.view.RecordKind.ROLLOUT;
import static dev.muster.model.view.RecordKind.SERVICE;

import dev.muster.api.v1.Dependency;
import dev.muster.model.run.ServiceSchedule;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.DerivedCache;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.store.v1.RevisionRecord;
import dev.muster.store.v1.RolloutRecord;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/**
 * Keeps a service's new revision from starting before the dependencies that were deployed with it.
 * A deploy records the dependencies' templates in the revision, and the scheduler clears them once
 * they are up. If the deploy fails first, the revision is cancelled.
 */
public final class DependencyGate {
  private record AwaitingSchedulesKey() implements DerivedCache.CacheKey<List<String>> {}

  private DependencyGate() {}

  /**
   * Records which dependency templates a service must wait for, if the proposal gives it new tasks.
   * The proposal must already contain the service.
   *
   * @param withDependencies whether the dependencies are in the same deploy. If not, a service that
   *     is already waiting keeps its earlier templates
   */
  public static void bind(Proposal proposal, String name, boolean withDependencies) {
    var service = proposal.service(name);
    Optional<ServiceView> before = proposal.view().liveService(name);
    boolean wasHeldBack = before.filter(ServiceView::heldBack).isPresent();
    boolean newTasks = before.filter(old -> old.template() == service.template()).isEmpty();
    if (!wasHeldBack && !newTasks) return;
    RevisionRecord.Builder revision =
        service.current().toBuilder().clearAwaitedTemplates().clearCancellation();
    if (awaitsFirstRollout(proposal.view(), service)) {
      if (wasHeldBack && !withDependencies) {
        RevisionRecord old = before.orElseThrow().current();
        revision
            .putAllAwaitedTemplates(old.getAwaitedTemplatesMap())
            .setCancellation(old.getCancellation());
      } else {
        for (Dependency dependency : service.spec().getDependenciesList()) {
          String other = dependency.getService();
          if (dependency.getOptional()) continue;
          proposal
              .find(SERVICE, other)
              .filter(found -> !found.getRemoved())
              .ifPresent(
                  found -> revision.putAwaitedTemplates(other, new ServiceView(found).template()));
        }
      }
    }
    // DependantCanceller reads this as the time of the deploy.
    if (!revision.build().equals(service.current()) && !newTasks)
      revision.setAmendTime(proposal.timestamp());
    Revisions.amend(proposal, service, revision);
  }

  /** Whether the dependency was removed, or no longer has the template that the service awaits. */
  public static boolean superseded(ClusterView view, ServiceView service, String dependency) {
    long awaited = service.current().getAwaitedTemplatesOrDefault(dependency, 0);
    return awaited != 0
        && !view.hasService(dependency, other -> !other.removed() && other.template() == awaited);
  }

  /**
   * Describes the dependency that blocks the service's new tasks. Empty if none does, or if the
   * revision can no longer be cancelled.
   */
  public static Optional<String> awaited(ClusterView view, ServiceView service) {
    if (service.removed()
        || !service.current().getCancellation().isEmpty()
        || !awaitsFirstRollout(view, service)) return Optional.empty();
    // Between its runs, a scheduled service has no task to be held.
    if (ServiceSchedule.of(view, service).isPresent()) {
      Set<String> names = new TreeSet<>(service.current().getAwaitedTemplatesMap().keySet());
      return names.isEmpty() || service.stopped()
          ? Optional.empty()
          : Optional.of("waiting for " + String.join(", ", names));
    }
    return view.replicasOf(service.name()).stream()
        .filter(task -> service.upToDate(task) && task.record().getHeldBy() == CAUSE_DEPENDENCY)
        .map(task -> task.record().getReason())
        .findFirst();
  }

  /** The services with a schedule whose revision waits for its dependencies. */
  public static List<String> awaitingSchedules(ClusterView view) {
    return view.cachedForKind(
        SERVICE,
        new AwaitingSchedulesKey(),
        () ->
            view.liveServices()
                .filter(service -> service.heldBack() && !service.stopped())
                .filter(service -> service.current().getCancellation().isEmpty())
                .filter(service -> ServiceSchedule.isRequested(service.spec()))
                .map(ServiceView::name)
                .toList());
  }

  /**
   * Cancels a revision that is waiting for its dependencies. A service that still runs its last
   * good revision is rolled back to it, so that it can be scaled and healed. Any other service
   * keeps its tasks and starts no new ones.
   */
  public static void cancel(Proposal proposal, ServiceView service, String reason) {
    ClusterView view = proposal.view();
    String cancellation = "revision " + service.revision() + " was cancelled " + reason;
    proposal.relyOn(ROLLOUT, service.name());
    proposal.record(EventBuilders.about(service, EVENT_KIND_ROLLOUT, "cancelled", cancellation));
    Optional<RevisionRecord> lastGood =
        view.find(ROLLOUT, service.name())
            .flatMap(rollout -> Rollbacks.lastGood(service, rollout))
            .filter(revision -> runsOnly(view.replicasOf(service.name()), revision.getTemplate()));
    String note = "";
    try {
      if (lastGood.isPresent()) {
        Rollbacks.apply(proposal, service, lastGood.get(), cancellation);
        return;
      }
    } catch (PortOrNetworkUnavailableException unavailable) {
      note = "; cannot roll back: " + unavailable.getMessage();
    }
    Revisions.amend(
        proposal, service, service.current().toBuilder().setCancellation(cancellation + note));
  }

  private static boolean runsOnly(List<TaskView> tasks, long template) {
    return tasks.stream()
        .allMatch(task -> task.desired() != DESIRED_STATE_RUN || task.template() == template);
  }

  /** Whether the current revision is no rollback, and its template has yet to be rolled out. */
  private static boolean awaitsFirstRollout(ClusterView view, ServiceView service) {
    long lastGood =
        view.find(ROLLOUT, service.name()).map(RolloutRecord::getGoodTemplate).orElse(0L);
    return !service.current().hasRollback() && lastGood != service.template();
  }
}
