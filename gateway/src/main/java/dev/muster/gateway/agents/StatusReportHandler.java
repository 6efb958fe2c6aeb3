package dev.muster.gateway.agents;

import dev.muster.api.v1.Event;
import dev.muster.model.assignment.NodeReportEvents;
import dev.muster.model.command.NodeContactChanges;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.NodeView;
import dev.muster.model.view.TaskView;
import dev.muster.protocol.v1.Hello;
import dev.muster.protocol.v1.Report;
import dev.muster.rules.ProtoTimes;
import dev.muster.rules.TimeShift;
import dev.muster.state.LedgerReplica;
import dev.muster.state.commit.CommitQueue;
import dev.muster.state.commit.EventCommitter;
import dev.muster.store.v1.NodeStatus;
import dev.muster.store.v1.TaskStatus;
import dev.muster.time.SteadyClock;
import io.vertx.core.Future;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * Applies one agent's reports to the view, and commits the events that they imply. A node may
 * report only on itself and its own tasks.
 */
final class StatusReportHandler {
  private final LedgerReplica replica;
  private final EventCommitter eventCommitter;
  private final CommitQueue commits;
  private final String nodeId;
  // Both by the steady clock.
  private final Instant termStart;
  private final Instant sessionStart = SteadyClock.now();
  private final NodeClockOffset clockOffset = new NodeClockOffset();
  private NodeStatus latest;
  private Future<Void> published = Future.succeededFuture();

  StatusReportHandler(
      LedgerReplica replica,
      EventCommitter eventCommitter,
      CommitQueue commits,
      String nodeId,
      Instant termStart) {
    this.commits = commits;
    this.replica = replica;
    this.eventCommitter = eventCommitter;
    this.nodeId = nodeId;
    this.termStart = termStart;
    latest =
        replica.view().node(nodeId).map(NodeView::status).orElse(NodeStatus.getDefaultInstance());
  }

  void onHello(Hello hello) {
    if (hello.hasSendTime()) clockOffset.record(hello.getSendTime(), SteadyClock.now());
  }

  void handle(Report report) {
    ClusterView view = replica.view();
    if (report.hasSendTime()) clockOffset.record(report.getSendTime(), SteadyClock.now());
    // The view must have followed the clock before it is asked for its jumps.
    var unused = replica.now();
    TimeShift shift = clockOffset.toHostTime(view.clockJumps());
    List<TaskStatus> changed = new ArrayList<>();
    List<Event.Builder> events = new ArrayList<>();
    for (TaskStatus sent : report.getTasksList()) {
      TaskStatus status = shift.apply(sent);
      Optional<TaskView> task =
          view.task(status.getTaskId())
              .filter(found -> found.nodeId().equals(nodeId) && !found.record().hasOutcome());
      if (task.isEmpty()) continue;
      TaskStatus known = task.get().report();
      if (known != null && !TaskView.supersedes(status, known)) continue;
      changed.add(status);
      // A newly started gateway receives every status again. Old statuses cause no events.
      if (known != null || ProtoTimes.instant(status.getSince()).isAfter(hostTime(termStart)))
        events.addAll(NodeReportEvents.ofTask(view, task.get(), status));
    }
    eventCommitter.record(events);
    if (!changed.isEmpty()) replica.report(changed, Optional.empty());
    if (!report.hasNode()) return;
    NodeStatus.Builder node = report.getNode().toBuilder().setNodeId(nodeId);
    if (node.hasEngineProblem()) node.setEngineProblem(shift.apply(node.getEngineProblem()));
    handle(node.build());
  }

  private Instant hostTime(Instant steady) {
    return steady.plus(replica.view().clockJumps());
  }

  /** Commits the events first, so a port's release is logged before the reaper frees its lease. */
  private void handle(NodeStatus status) {
    Future<Void> eventsCommitted =
        eventCommitter.record(NodeReportEvents.ofNode(replica.view(), latest, status));
    latest = status;
    published =
        published
            .compose(earlier -> eventsCommitted)
            .compose(done -> commitFacts(status))
            .transform(kept -> Future.<Void>succeededFuture())
            .onSuccess(done -> publish(status));
  }

  /** Commits the node's facts if they changed. After a failure, the node's next report retries. */
  private Future<?> commitFacts(NodeStatus status) {
    var facts = status.getFacts();
    boolean changed =
        replica.view().node(nodeId).filter(node -> !node.facts().equals(facts)).isPresent();
    if (!status.hasFacts() || !changed) return Future.succeededFuture();
    return commits.submitInternal(proposal -> NodeContactChanges.facts(proposal, nodeId, facts));
  }

  private void publish(NodeStatus status) {
    Instant now = replica.now();
    Instant connectTime = hostTime(sessionStart);
    Instant known =
        ProtoTimes.instant(
            replica.view().node(nodeId).map(NodeView::status).orElse(status).getConnectTime());
    // A time in the future is not a later session's, but that of a leader whose clock was ahead.
    if (known.isAfter(connectTime) && known.isBefore(now.plus(SteadyClock.TOLERANCE))) return;
    replica.report(
        List.of(),
        Optional.of(status.toBuilder().setConnectTime(ProtoTimes.timestamp(connectTime)).build()));
  }
}
