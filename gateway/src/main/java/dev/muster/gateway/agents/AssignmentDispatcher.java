package dev.muster.gateway.agents;

import dev.muster.model.assignment.AssignmentInvalidator;
import dev.muster.model.assignment.ServiceDirectory;
import dev.muster.model.view.ChangeSet;
import dev.muster.model.view.ClusterView;
import io.vertx.core.Vertx;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Sends new assignments to the nodes that a change affects. It sends at once when idle, and merges changes when busy.
 */
final class AssignmentDispatcher {
  private static final Logger LOG = LoggerFactory.getLogger(AssignmentDispatcher.class);
  // After working this long, the dispatcher yields to heartbeats and API calls.
  private static final Duration SLICE = Duration.ofMillis(5);

  // While changes keep coming, a long queue is slowed down so that each message covers more
  // changes.
  private static final Duration REST_FOR_EACH_DUE = Duration.ofNanos(50_000);

  private final Vertx vertx;
  private final ClusterView view;
  private final Map<String, AgentSession> sessions;
  private final AssignmentInvalidator audience;
  private boolean scheduled;
  private boolean stirred;

  /**
   * The caller owns the map of sessions; the dispatcher only reads it.
   */
  AssignmentDispatcher(Vertx vertx, ClusterView view, Map<String, AgentSession> sessions) {
    this.vertx = vertx;
    this.view = view;
    this.sessions = sessions;
    audience = new AssignmentInvalidator(view);
  }

  void begin(AgentSession session) {
    send(session, new ServiceDirectory(view));
  }

  void end(AgentSession session) {
    audience.leave(session.nodeId());
  }

  void changed(ChangeSet touched) {
    stirred |= !touched.records().isEmpty();
    audience.changed(touched);
    schedule();
  }

  private void schedule() {
    if (scheduled) return;
    scheduled = true;
    vertx.runOnContext(turn -> work());
  }

  private void work() {
    scheduled = false;
    var directory = new ServiceDirectory(view);
    long start = System.nanoTime();
    for (Optional<String> id = audience.next(); id.isPresent(); id = audience.next()) {
      AgentSession session = sessions.get(id.get());
      if (session != null) send(session, directory);
      if (System.nanoTime() - start > SLICE.toNanos()) {
        Duration rest = REST_FOR_EACH_DUE.multipliedBy(stirred ? audience.patientBacklog() : 0);
        stirred = false;
        // Use a timer, because the event loop runs queued tasks before its I/O.
        scheduled = true;
        vertx.setTimer(1 + rest.toMillis(), fired -> work());
        return;
      }
    }
  }

  /**
   * Skips an agent whose write queue is full; it gets the latest assignments after draining.
   */
  private void send(AgentSession session, ServiceDirectory directory) {
    if (session.isClosed()) return;
    if (session.backedUp()) {
      session.whenDrained(
          () -> {
            audience.wake(session.nodeId());
            schedule();
          });
      return;
    }
    try {
      view.node(session.nodeId())
          .ifPresent(node -> session.assign(audience.orders(directory, node)));
    } catch (RuntimeException e) {
      // No later change may trigger a retry, so close: a new session gets the full assignments.
      LOG.error("Cannot send {} its orders", view.nodeName(session.nodeId()), e);
      session.close();
    }
  }
}
