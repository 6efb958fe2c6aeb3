package dev.muster.model.query;

import static dev.muster.api.v1.TaskState.TASK_STATE_STOPPING;

import com.google.protobuf.Timestamp;
import dev.muster.api.v1.Task;
import dev.muster.api.v1.TaskState;
import dev.muster.model.run.PreStartRuns;
import dev.muster.model.status.ServiceProblems;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.ServiceView;
import dev.muster.model.view.TaskView;
import dev.muster.rules.ProtoTimes;
import dev.muster.store.v1.RevisionRecord;
import dev.muster.store.v1.TaskStatus;
import java.time.Instant;
import java.util.Map;

/** Builds the API's task message. It shows no state that the node's engine has not confirmed. */
public final class ApiTaskMapper {
  private ApiTaskMapper() {}

  public static Task of(ClusterView view, ServiceView service, TaskView task) {
    TaskStatus status = task.status();
    RevisionRecord revision = service.revisionOf(task.template()).orElse(service.current());
    TaskState state = task.shownState(view);
    var problems = new ServiceProblems(view, service);
    Task.Builder shown =
        Task.newBuilder()
            .setId(task.id())
            .setName(task.name())
            .setService(service.name())
            .setSlot(task.slot())
            .setNode(view.nodeName(task.nodeId()))
            .setRevision(shownRevision(service, task, revision))
            .setImage(PreStartRuns.imageOf(revision, task.record()))
            .setDesired(task.desired())
            .setState(state)
            .setStateTime(since(view, task, state))
            .setReason(problems.reason(task))
            .setAttempts(status.getAttempts())
            .setContainerId(status.getContainerId())
            .addAllPorts(status.getPortsList())
            .putAllAddresses(task.finished() ? Map.of() : task.record().getAddressesMap())
            .setCreateTime(task.record().getCreateTime());
    problems.blocker(task).ifPresent(shown::setProblem);
    if (status.hasPull()) shown.setPull(status.getPull());
    if (state == TASK_STATE_STOPPING && status.getState() == state && status.hasDue())
      shown.setKillTime(status.getDue());
    return shown.build();
  }

  /** A later rollback may bring its template back, which a task that had ended never ran under. */
  private static long shownRevision(ServiceView service, TaskView task, RevisionRecord newest) {
    if (task.wanted() || newest.getTemplate() != task.template()) return newest.getNumber();
    Instant end = ProtoTimes.instant(task.record().getDesiredTime());
    return service.record().getRevisionsList().stream()
        .filter(revision -> revision.getTemplate() == task.template())
        .filter(revision -> !ProtoTimes.instant(revision.getCreateTime()).isAfter(end))
        .mapToLong(RevisionRecord::getNumber)
        .max()
        .orElse(task.template());
  }

  private static Timestamp since(ClusterView view, TaskView task, TaskState shown) {
    if (shown == task.state()) return task.status().getSince();
    return view.node(task.nodeId())
        .filter(NodeView::down)
        .map(node -> node.record().getDownTime())
        .orElse(task.record().getDesiredTime());
  }
}
