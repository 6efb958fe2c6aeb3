package dev.muster.model.status;

import dev.muster.api.v1.Goal;
import dev.muster.model.status.GoalStatus.State;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.ServiceView;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.RevisionRecord;
import java.time.Duration;
import java.time.Instant;

/**
 * The status of a service's last change, for clients that poll and so have no {@link
 * RolloutWaiter}.
 *
 * @param message what the change is waiting for, or what went wrong
 */
public record LastChangeStatus(Phase phase, String message) {
  /** In the order that a change passes through them. The last three are alternative endings. */
  public enum Phase {
    WORKING,
    /** Everything is in place, and the tasks are in their monitor period. */
    WATCHING,
    /** The change has failed and is being rolled back. */
    UNDOING,
    DONE,
    UNDONE,
    FAILED
  }

  public static LastChangeStatus of(ClusterView view, ServiceView service, Instant now) {
    RevisionRecord current = service.current();
    Instant changed = changeTime(service);
    Goal goal = goal(service).setSince(ProtoTimes.timestamp(changed)).build();
    GoalStatus result = GoalEvaluator.evaluate(view, goal, now).result();
    Duration age = Duration.between(changed, now);
    String failure =
        service.rollingBack() && !current.hasAmendTime() ? current.getRollback().getFailure() : "";
    String rolledBackMessage =
        failure + "; rolled back to revision " + current.getRollback().getRestores();

    if (result.state() == State.DONE)
      return failure.isEmpty()
          ? new LastChangeStatus(Phase.DONE, "")
          : new LastChangeStatus(Phase.UNDONE, rolledBackMessage);
    if (hasFailed(view, service, result, age, now)) {
      String before = failure.isEmpty() ? "" : failure + "; the rollback has not succeeded: ";
      return new LastChangeStatus(Phase.FAILED, before + result.message());
    }
    if (!failure.isEmpty()) return new LastChangeStatus(Phase.UNDOING, failure);
    Instant monitorEnd = now.plus(ProtoTimes.duration(service.policy().getMonitor()));
    GoalStatus later =
        GoalEvaluator.evaluate(view, goal.toBuilder().clearRevision().build(), monitorEnd).result();
    return later.state() == State.DONE
        ? new LastChangeStatus(Phase.WATCHING, result.message())
        : new LastChangeStatus(Phase.WORKING, later.message());
  }

  /** When a user or a rollback last changed the service's spec. */
  public static Instant changeTime(ServiceView service) {
    RevisionRecord current = service.current();
    return ProtoTimes.later(
        ProtoTimes.instant(current.getCreateTime()), ProtoTimes.instant(current.getAmendTime()));
  }

  public boolean succeeded() {
    return phase == Phase.DONE;
  }

  private static boolean hasFailed(
      ClusterView view, ServiceView service, GoalStatus result, Duration age, Instant now) {
    return switch (result.state()) {
      case DONE, WORKING -> false;
      case FAILED, UNKNOWN -> true;
      case FAILING -> age.compareTo(RolloutWaiter.FAILURE_GRACE_PERIOD) >= 0;
      case BLOCKED, QUEUED -> age.compareTo(RolloutWaiter.DEFAULT_TIMEOUT) >= 0;
      // The service may crash only because another service of its stack is not up yet.
      case CRASHING ->
          age.compareTo(RolloutWaiter.DEFAULT_TIMEOUT) >= 0
              || view.services().stream()
                  .filter(
                      other ->
                          !other.removed()
                              && !other.stack().isEmpty()
                              && other.stack().equals(service.stack()))
                  .map(
                      other ->
                          GoalEvaluator.evaluate(view, goal(other).build(), now).result().state())
                  .noneMatch(state -> state == State.WORKING);
    };
  }

  private static Goal.Builder goal(ServiceView service) {
    return Goal.newBuilder().setService(service.name()).setRevision(service.current().getNumber());
  }
}
