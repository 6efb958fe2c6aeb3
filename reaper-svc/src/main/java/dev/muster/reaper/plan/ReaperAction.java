package dev.muster.reaper.plan;

import java.util.Locale;

/** All that the reaper does. Each is an event's action and a metric's tag. */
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
}
