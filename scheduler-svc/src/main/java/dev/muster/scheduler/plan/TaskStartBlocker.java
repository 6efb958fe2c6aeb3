package dev.muster.scheduler.plan;

import static dev.muster.api.v1.Cause.CAUSE_CANCELLED;
import static dev.muster.api.v1.Cause.CAUSE_DATA_ELSEWHERE;
import static dev.muster.api.v1.Cause.CAUSE_UNSPECIFIED;
import static dev.muster.api.v1.DesiredState.DESIRED_STATE_KILL;

import dev.muster.api.v1.Cause;
import dev.muster.model.placement.DataClaims;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.rules.ObjectNames;
import dev.muster.store.v1.TaskRecord;
import java.util.Optional;

/**
 * Why a task that has a node may not run yet.
 *
 * @param cause unspecified if the wait will end by itself
 * @param awaits the id of the task that must stop first, or empty
 */
record TaskStartBlocker(Cause cause, String message, String awaits) {
  static final TaskStartBlocker AWAITING_TURN = new TaskStartBlocker(CAUSE_UNSPECIFIED, "", "");
  static final TaskStartBlocker AWAITING_IMPORT =
      new TaskStartBlocker(CAUSE_UNSPECIFIED, "waiting for `muster import swarm` to start it", "");

  static Optional<TaskStartBlocker> ifCancelled(ServiceView service) {
    return Optional.of(service.current().getCancellation())
        .filter(cancellation -> !cancellation.isEmpty())
        .map(cancellation -> new TaskStartBlocker(CAUSE_CANCELLED, cancellation, ""));
  }

  static TaskStartBlocker untilStopped(TaskRecord other) {
    String name = ObjectNames.task(other.getService(), other.getSlot(), other.getId());
    return new TaskStartBlocker(
        CAUSE_UNSPECIFIED, "waiting for " + name + " to stop", other.getId());
  }

  /** Waits for the data's previous writer. If that is unreachable, only a user can end the wait. */
  static TaskStartBlocker forWriter(ClusterView view, TaskView writer, TaskRecord next) {
    boolean unreachable =
        writer.desired() == DESIRED_STATE_KILL
            || view.hasNode(writer.nodeId(), NodeView::cannotStopTasks);
    if (!unreachable) return untilStopped(writer.record());
    String node = view.nodeName(writer.nodeId());
    String command = DataClaims.abandonCommand(next.getService(), next.getSlot());
    String message =
        "%s may still be writing on %s. To start a second writer all the same: %s"
            .formatted(writer.name(), node, command);
    return new TaskStartBlocker(CAUSE_DATA_ELSEWHERE, message, writer.id());
  }
}
