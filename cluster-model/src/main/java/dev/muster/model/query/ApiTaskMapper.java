package dev.muster.model.query;

import static dev.muster.api.v1.DesiredState.DESIRED_STATE_PREPARE;
import static dev.muster.api.v1.TaskState.TASK_STATE_LOST;
import static dev.muster.api.v1.TaskState.TASK_STATE_STOPPED;
import static dev.muster.api.v1.TaskState.TASK_STATE_STOPPING;

import com.google.protobuf.Timestamp;
import dev.muster.api.v1.Problem;
import dev.muster.api.v1.Task;
import dev.muster.api.v1.TaskState;
import dev.muster.model.status.CauseMessages;
import dev.muster.model.status.ServiceProblems;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.store.v1.RevisionRecord;
import dev.muster.store.v1.TaskStatus;
import java.util.Map;
import java.util.Optional;

/** Builds the API's task message. It shows no state that the node's engine has not confirmed. */
public final class ApiTaskMapper {
  private ApiTaskMapper() {}

  public static Task of(ClusterView view, ServiceView service, TaskView task) {
    TaskStatus status = task.status();
    RevisionRecord revision =
        service.revisionOf(task.record().getTemplate()).orElse(service.current());
    TaskState state = state(view, task);
    Optional<Problem> blocker = new ServiceProblems(view, service).blocker(task);
    Task.Builder shown =
        Task.newBuilder()
            .setId(task.id())
            .setName(task.name())
            .setService(service.name())
            .setSlot(task.slot())
            .setNode(view.nodeName(task.nodeId()))
            .setRevision(revision.getNumber())
            .setImage(revision.getSpec().getTemplate().getImage())
            .setDesired(task.desired())
            .setState(state)
            .setStateTime(since(view, task, state))
            .setReason(blocker.map(CauseMessages::describe).orElseGet(() -> reason(task)))
            .setAttempts(status.getAttempts())
            .setContainerId(status.getContainerId())
            .addAllPorts(status.getPortsList())
            .putAllAddresses(task.finished() ? Map.of() : task.record().getAddressesMap())
            .setCreateTime(task.record().getCreateTime());
    blocker.ifPresent(shown::setProblem);
    if (status.hasPull()) shown.setPull(status.getPull());
    if (state == TASK_STATE_STOPPING && status.getState() == state && status.hasDue())
      shown.setKillTime(status.getDue());
    return shown.build();
  }

  /**
   * The state that users see. Until a task is known to have finished, it is lost if its node is
   * down, and otherwise stopping if it was told to stop.
   */
  public static TaskState state(ClusterView view, TaskView task) {
    if (task.finished()) return task.placed() ? task.state() : TASK_STATE_STOPPED;
    if (view.node(task.nodeId()).filter(NodeView::down).isPresent()) return TASK_STATE_LOST;
    return task.wanted() ? task.state() : TASK_STATE_STOPPING;
  }

  /** Whether the task is wanted and running, on a node that is ready. */
  public static boolean serving(ClusterView view, TaskView task) {
    return task.wanted()
        && task.running()
        && view.node(task.nodeId()).filter(NodeView::ready).isPresent();
  }

  private static Timestamp since(ClusterView view, TaskView task, TaskState shown) {
    if (shown == task.state()) return task.status().getSince();
    return view.node(task.nodeId())
        .filter(NodeView::down)
        .map(node -> node.record().getDownTime())
        .orElse(task.record().getOrderTime());
  }

  private static String reason(TaskView task) {
    if (!task.record().getReason().isEmpty()) return task.record().getReason();
    return switch (task.state()) {
      case TASK_STATE_ASSIGNED -> "waiting for its node to report";
      case TASK_STATE_PULLING -> "pulling its image";
      case TASK_STATE_PREPARED ->
          task.desired() == DESIRED_STATE_PREPARE
              ? "waiting for its turn in the rollout"
              : "about to start";
      case TASK_STATE_STARTING ->
          task.status().hasDue() ? "waiting for its health check" : "starting its container";
      case TASK_STATE_WAITING ->
          task.status().getContainerId().isEmpty()
              ? "about to start again"
              : "removing its last container";
      case TASK_STATE_STOPPING -> "stopping its container";
      case TASK_STATE_COMPLETED -> "exited with code 0";
      case TASK_STATE_PENDING,
          TASK_STATE_RUNNING,
          TASK_STATE_STOPPED,
          TASK_STATE_FAILED,
          TASK_STATE_LOST,
          TASK_STATE_UNSPECIFIED,
          UNRECOGNIZED ->
          "";
    };
  }
}
