package dev.muster.gateway.monitoring;

import dev.muster.api.v1.Event;
import java.util.Locale;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.event.Level;

/** Writes the cluster's events to the log. Events that may need an operator are warnings. */
final class EventLogger {
  private static final Logger LOG = LoggerFactory.getLogger("dev.muster.Cluster");
  private static final Set<String> WARNING_ACTIONS =
      Set.of(
          "problem",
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

  private EventLogger() {}

  static void write(Event event) {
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
