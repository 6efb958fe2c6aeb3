package dev.muster.model.status;

import dev.muster.api.v1.Goal;
import dev.muster.model.status.GoalStatus.Standing;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.ServiceView;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.RevisionRecord;
import java.time.Duration;
import java.time.Instant;

/**
 * The status of a service's last change, for clients that poll and so have no {@link RolloutWaiter}.
 *
 * @param words what the change is waiting for, or what went wrong
 */
public record LastChangeStatus(Phase phase, String words) {
  /**
   * In the order that a change passes through them. The last three are alternative endings.
   */
  public enum Phase {
    WORKING,
    /**
     * Everything is in place, and the tasks are in their monitor period.
     */
    WATCHING,
    /**
     * The change has failed and is being rolled back.
     */
    UNDOING,
    DONE,
    UNDONE,
    FAILED
  }

  public static LastChangeStatus of(ClusterView view, ServiceView service, Instant now) {
    RevisionRecord current = service.current();
    Instant changed = changeTime(service);
    Goal goal = goal(service).setSince(ProtoTimes.timestamp(changed)).build();
    GoalStatus verdict = GoalEvaluator.judge(view, goal, now).verdict();
    Duration age = Duration.between(changed, now);
    String failure =
        service.rollingBack() && !current.hasAmendTime() ? current.getRollback().getFailure() : "";
    String undone = failure + "; rolled back to revision " + current.getRollback().getRestores();

    if (verdict.standing() == Standing.DONE)
      return failure.isEmpty()
          ? new LastChangeStatus(Phase.DONE, "")
          : new LastChangeStatus(Phase.UNDONE, undone);
    if (hopeless(view, service, verdict, age, now)) {
      String before = failure.isEmpty() ? "" : failure + "; the rollback has not succeeded: ";
      return new LastChangeStatus(Phase.FAILED, before + verdict.words());
    }
    if (!failure.isEmpty()) return new LastChangeStatus(Phase.UNDOING, failure);
    Instant watched = now.plus(ProtoTimes.duration(service.policy().getMonitor()));
    GoalStatus later =
        GoalEvaluator.judge(view, goal.toBuilder().clearRevision().build(), watched).verdict();
    return later.standing() == Standing.DONE
        ? new LastChangeStatus(Phase.WATCHING, verdict.words())
        : new LastChangeStatus(Phase.WORKING, later.words());
  }

  /**
   * When a user or a rollback last changed the service's spec.
   */
  public static Instant changeTime(ServiceView service) {
    RevisionRecord current = service.current();
    return ProtoTimes.later(
        ProtoTimes.instant(current.getCreateTime()), ProtoTimes.instant(current.getAmendTime()));
  }

  public boolean succeeded() {
    return phase == Phase.DONE;
  }

  private static boolean hopeless(
      ClusterView view, ServiceView service, GoalStatus verdict, Duration age, Instant now) {
    return switch (verdict.standing()) {
      case DONE, WORKING -> false;
      case FAILED, UNKNOWN -> true;
      case FAILING -> age.compareTo(RolloutWaiter.SECOND_THOUGHTS) >= 0;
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
                          GoalEvaluator.judge(view, goal(other).build(), now).verdict().standing())
                  .noneMatch(standing -> standing == Standing.WORKING);
    };
  }

  private static Goal.Builder goal(ServiceView service) {
    return Goal.newBuilder().setService(service.name()).setRevision(service.current().getNumber());
  }
}
