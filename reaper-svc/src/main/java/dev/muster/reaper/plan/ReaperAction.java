package dev.muster.reaper.plan;

import static dev.muster.api.v1.EventKind.EVENT_KIND_REAPER;

import dev.muster.api.v1.Event;
import dev.muster.model.change.EventBuilders;
import java.util.Locale;

/** The reaper's actions. Each appears as an event's action and as a metric's tag. */
public enum ReaperAction {
  TASK_STOPPED,
  TASK_KILLED,
  TASK_SETTLED,
  TASK_WRITTEN_OFF,
  TASK_COLLECTED,
  SERVICE_COLLECTED,
  LEASE_COLLECTED,
  PORT_FREED,
  ADDRESS_FREED,
  NETWORK_COLLECTED,
  CONTAINER_SWEPT,
  NETWORK_SWEPT;

  public String word() {
    return name().toLowerCase(Locale.ROOT).replace('_', '-');
  }

  Event.Builder event(String message) {
    return EventBuilders.of(EVENT_KIND_REAPER, word(), message);
  }
}
