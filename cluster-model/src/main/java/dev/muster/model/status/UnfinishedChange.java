package dev.muster.model.status;

import static dev.muster.api.v1.Cause.CAUSE_NOT_DONE;

import com.google.protobuf.Timestamp;
import dev.muster.api.v1.Goal;
import dev.muster.api.v1.Problem;
import dev.muster.api.v1.ServiceProblem;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.ServiceView;
import dev.muster.rules.ProtoTimes;
import java.time.Instant;
import java.util.Optional;

/**
 * Presents what a wait for the service is still waiting for as a problem, so that {@code muster
 * why} can explain every timeout.
 */
public final class UnfinishedChange {
  private UnfinishedChange() {}

  public static Optional<ServiceProblem> of(ClusterView view, ServiceView service, Instant now) {
    Timestamp changed = ProtoTimes.timestamp(LastChangeStatus.changeTime(service));
    Goal goal =
        Goal.newBuilder()
            .setService(service.name())
            .setRevision(service.current().getNumber())
            .setRemoved(service.removed())
            .setSince(changed)
            .build();
    GoalStatus result = GoalEvaluator.evaluate(view, goal, now).result();
    if (result.state() == GoalStatus.State.DONE) return Optional.empty();
    Problem problem =
        Problem.newBuilder().setCause(CAUSE_NOT_DONE).setMessage(result.message()).build();
    return Optional.of(
        ServiceProblems.describe(service.name(), problem)
            .setCurrent(true)
            .setRevision(goal.getRevision())
            .setImage(service.spec().getTemplate().getImage())
            .build());
  }
}
