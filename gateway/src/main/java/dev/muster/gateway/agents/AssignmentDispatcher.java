package dev.muster.gateway.agents;

import dev.muster.model.assignment.AssignmentInvalidator;
import dev.muster.model.assignment.ServiceDirectory;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.ViewChanges;
import io.vertx.core.Vertx;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Sends new assignments to the nodes that a change affects. It sends at once when idle, and merges
 * changes when busy.
 */
final class AssignmentDispatcher {
  private static final Logger LOG = LoggerFactory.getLogger(AssignmentDispatcher.class);
  // After working this long, the dispatcher yields to heartbeats and API calls.
  private static final Duration TIME_SLICE = Duration.ofMillis(5);

  // While changes keep coming, a long queue is slowed down so that each message covers more
  // changes.
  private static final Duration DELAY_PER_QUEUED_NODE = Duration.ofNanos(50_000);

  private final Vertx vertx;
  private final ClusterView view;
  private final Map<String, AgentSession> sessions;
  private final AssignmentInvalidator invalidator;
  private boolean scheduled;
  private boolean recordsChanged;

  /** The caller owns the map of sessions; the dispatcher only reads it. */
  AssignmentDispatcher(Vertx vertx, ClusterView view, Map<String, AgentSession> sessions) {
    this.vertx = vertx;
    this.view = view;
    this.sessions = sessions;
    invalidator = new AssignmentInvalidator(view);
  }

  void onSessionOpened(AgentSession session) {
    send(session, new ServiceDirectory(view));
  }

  void onSessionClosed(AgentSession session) {
    invalidator.removeNode(session.nodeId());
  }

  void onChange(ViewChanges changes) {
    recordsChanged |= !changes.records().isEmpty();
    invalidator.onChanged(changes);
    schedule();
  }

  private void schedule() {
    if (scheduled) return;
    scheduled = true;
    vertx.runOnContext(turn -> dispatch());
  }

  private void dispatch() {
    scheduled = false;
    var directory = new ServiceDirectory(view);
    long start = System.nanoTime();
    for (Optional<String> id = invalidator.next(); id.isPresent(); id = invalidator.next()) {
      AgentSession session = sessions.get(id.get());
      if (session != null) send(session, directory);
      if (System.nanoTime() - start > TIME_SLICE.toNanos()) {
        Duration delay =
            DELAY_PER_QUEUED_NODE.multipliedBy(recordsChanged ? invalidator.nonUrgentBacklog() : 0);
        recordsChanged = false;
        // Use a timer, because the event loop runs queued tasks before its I/O.
        scheduled = true;
        vertx.setTimer(1 + delay.toMillis(), fired -> dispatch());
        return;
      }
    }
  }

  /** Skips an agent whose write queue is full; it gets the latest assignments after draining. */
  private void send(AgentSession session, ServiceDirectory directory) {
    if (session.isClosed()) return;
    if (session.writeQueueFull()) {
      session.whenDrained(
          () -> {
            invalidator.invalidate(session.nodeId());
            schedule();
          });
      return;
    }
    try {
      view.node(session.nodeId())
          .ifPresent(node -> session.sendAssignments(invalidator.assignments(directory, node)));
    } catch (RuntimeException e) {
      // No later change may trigger a retry, so close: a new session gets the full assignments.
      LOG.error("Cannot send {} its assignments", view.nodeName(session.nodeId()), e);
      session.close();
    }
  }
}
