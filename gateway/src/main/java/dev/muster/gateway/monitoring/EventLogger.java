package dev.muster.gateway.monitoring;

import dev.muster.api.v1.Event;
import dev.muster.state.LedgerReplica;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.event.Level;

/** Writes the cluster's events to the log. Events that may need an operator are warnings. */
final class EventLogger {
  private static final Logger LOG = LoggerFactory.getLogger("dev.muster.Cluster");
  private static final Set<String> WARNING_ACTIONS =
      Set.of(
          "problem",
          "not-encrypted",
          "failed",
          "pending",
          "paused",
          "rolling-back",
          "down",
          "doubted",
          "lost",
          "engine-down",
          "volumes-left-behind",
          "task-killed",
          "task-written-off");

  private static final int PAGE_SIZE = 500;

  private final LedgerReplica replica;
  private String cursor = "";

  private EventLogger(LedgerReplica replica) {
    this.replica = replica;
  }

  /** Logs each event that is committed from now on, and passes it to the listener. */
  static void start(LedgerReplica replica, Consumer<Event> listener) {
    var logger = new EventLogger(replica);
    logger.drain(past -> {});
    Consumer<Event> onEvent =
        event -> {
          // Only the leader logs. Every manager gets each event, and old events again after a
          // restart.
          if (!replica.membership().status().isLeader()) return;
          write(event);
          listener.accept(event);
        };
    replica.watch(changes -> logger.drain(onEvent));
  }

  private void drain(Consumer<Event> listener) {
    List<Event> page;
    do {
      // If the cursor's event is no longer kept, continue from the oldest event that is.
      page =
          replica
              .events(cursor, PAGE_SIZE)
              .or(() -> replica.events("", PAGE_SIZE))
              .orElse(List.of());
      for (Event event : page) {
        cursor = event.getId();
        listener.accept(event);
      }
    } while (page.size() == PAGE_SIZE);
  }

  private static void write(Event event) {
    String kind = event.getKind().name().replace("EVENT_KIND_", "").toLowerCase(Locale.ROOT);
    LOG.atLevel(WARNING_ACTIONS.contains(event.getAction()) ? Level.WARN : Level.INFO)
        .addKeyValue("stack", event.getStack())
        .addKeyValue("service", event.getService())
        .addKeyValue("task", event.getTask())
        .addKeyValue("node", event.getNode())
        .addKeyValue("port", event.getPort())
        .addKeyValue("actor", event.getActor())
        .log(
            "{} {}{}",
            kind,
            event.getAction(),
            event.getMessage().isEmpty() ? "" : ": " + event.getMessage());
  }
}
