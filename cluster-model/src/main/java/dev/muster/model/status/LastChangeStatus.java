package dev.muster.model.status;

import dev.muster.model.status.ServiceCondition.State;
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
    /** The same, but a failure would roll the change back. */
    WATCHING_FOR_ROLLBACK,
    /** A canary runs, and only a user can let the change go on. */
    AWAITING_PROMOTION,
    /** The change has failed and is being rolled back. */
    UNDOING,
    DONE,
    UNDONE,
    FAILED
  }

  public static LastChangeStatus of(ClusterView view, ServiceView service, Instant now) {
    RevisionRecord current = service.current();
    Instant changed = service.changeTime();
    var status = ServiceStatus.of(view, service);
    ServiceCondition result = status.condition(current.getNumber(), changed, now);
    Duration age = Duration.between(changed, now);
    String failure =
        service.rollingBack() && !current.hasAmendTime() ? current.getRollback().getFailure() : "";
    String rolledBackMessage =
        failure + "; rolled back to revision " + current.getRollback().getToRevision();

    if (result.state() == State.DONE)
      return failure.isEmpty()
          ? new LastChangeStatus(Phase.DONE, "")
          : new LastChangeStatus(Phase.UNDONE, rolledBackMessage);
    if (result.state() == State.CANARY) {
      boolean timed = result.reason() == ServiceCondition.Reason.AWAITING_PROMOTE_TIME;
      return new LastChangeStatus(
          timed ? Phase.WORKING : Phase.AWAITING_PROMOTION, result.message());
    }
    if (hasFailed(view, service, result, age, now)) {
      String before = failure.isEmpty() ? "" : failure + "; the rollback has not succeeded: ";
      return new LastChangeStatus(Phase.FAILED, before + result.message());
    }
    if (!failure.isEmpty()) return new LastChangeStatus(Phase.UNDOING, failure);
    Instant monitorEnd = now.plus(ProtoTimes.duration(service.policy().getMonitor()));
    ServiceCondition later = status.condition(/* revision= */ 0, changed, monitorEnd);
    if (later.state() != State.DONE) return new LastChangeStatus(Phase.WORKING, later.message());
    Phase watching = service.mayRollBack(view) ? Phase.WATCHING_FOR_ROLLBACK : Phase.WATCHING;
    return new LastChangeStatus(watching, result.message());
  }

  /** Whether a rollout that ended at this time is over for good, whatever goes wrong now. */
  public static boolean isPast(ClusterView view, ServiceView service, Instant end, Instant now) {
    return now.isAfter(end.plus(FailureThresholds.BLAME_WINDOW))
        && view.replicasOf(service.name()).stream()
            .noneMatch(task -> task.leaving() && !service.upToDate(task));
  }

  public boolean succeeded() {
    return phase == Phase.DONE;
  }

  private static boolean hasFailed(
      ClusterView view, ServiceView service, ServiceCondition result, Duration age, Instant now) {
    boolean overdue = age.compareTo(FailureThresholds.DEFAULT_TIMEOUT) >= 0;
    return switch (result.state()) {
      case DONE, WORKING, CANARY -> false;
      case FAILED, UNKNOWN -> true;
      case FAILING -> age.compareTo(FailureThresholds.GRACE_PERIOD) >= 0;
      case BLOCKED, QUEUED -> overdue && !hasProgressed(view, service, now);
      // The service may crash only because another service of its stack is not up yet.
      case CRASHING -> overdue || !anyWorking(view, service.stack(), now);
    };
  }

  /** As for a wait, the timeout counts from the last progress, since a rollout may take longer. */
  private static boolean hasProgressed(ClusterView view, ServiceView service, Instant now) {
    Instant since = now.minus(FailureThresholds.DEFAULT_TIMEOUT);
    return view.replicasOf(service.name()).stream()
        .filter(service::upToDate)
        .anyMatch(task -> ProtoTimes.instant(task.status().getFirstRunningTime()).isAfter(since));
  }

  private static boolean anyWorking(ClusterView view, String stack, Instant now) {
    return !stack.isEmpty()
        && view.liveServices()
            .filter(service -> service.stack().equals(stack))
            .map(
                each -> ServiceStatus.of(view, each).condition(each.revision(), Instant.EPOCH, now))
            .anyMatch(condition -> condition.state() == State.WORKING);
  }
}
